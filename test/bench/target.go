package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// beside times `renderplan render` and `kustomize build` on one directory.
func (b *bench) beside(name, dir string, runs int) error {
	ours, err := median(runs, func(int) (sample, error) { return measure(exec.Command(b.binary, "render", "--no-cache", dir)) })
	if err != nil {
		return err
	}
	theirs, err := median(runs, func(int) (sample, error) { return measure(exec.Command(b.kustomize, "build", dir)) })
	if err == nil {
		compare(name, ours, theirs)
	}
	return err
}

func (b *bench) large() error {
	const name = "One large target (kube-prometheus)"
	corpus := os.Getenv("RENDERPLAN_CORPUS")
	if corpus == "" {
		row(name, "not run: set RENDERPLAN_CORPUS to a directory with a clone of kube-prometheus")
		return nil
	}
	return b.beside(name, filepath.Join(corpus, "kube-prometheus"), 7)
}

// curve shows how one build grows with its objects.
func (b *bench) curve() error {
	for _, objects := range []int{100, 1000, 2000} {
		dir, err := os.MkdirTemp(b.dir, "curve")
		if err != nil {
			return err
		}
		var all strings.Builder
		for i := range objects {
			fmt.Fprintf(&all, "---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: c%d\ndata:\n  key: value\n", i)
		}
		for name, text := range map[string]string{"all.yaml": all.String(), "kustomization.yaml": "namePrefix: a-\nresources: [all.yaml]\n"} {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
				return err
			}
		}
		if err := b.beside(fmt.Sprintf("One target of %d objects", objects), dir, 1); err != nil {
			return err
		}
	}
	return nil
}
