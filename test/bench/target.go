package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"renderplan.dev/renderplan/test/services"
)

// inCorpus finds names under $RENDERPLAN_CORPUS. If one is absent, it prints that in the place of the case's row.
func inCorpus(title string, names ...string) (paths []string, ok bool) {
	corpus := os.Getenv("RENDERPLAN_CORPUS")
	for _, name := range names {
		name = filepath.Join(corpus, name)
		if _, err := os.Stat(name); corpus == "" || err != nil {
			row(title, "not run: set RENDERPLAN_CORPUS to a directory with %s", strings.Join(names, " and "))
			return nil, false
		}
		paths = append(paths, name)
	}
	return paths, true
}

// write makes a new directory of files.
func (b *bench) write(files map[string]string) (string, error) {
	dir, err := os.MkdirTemp(b.dir, "tree")
	for name, text := range files {
		name = filepath.Join(dir, name)
		if err == nil {
			err = os.MkdirAll(filepath.Dir(name), 0o750)
		}
		if err == nil {
			err = os.WriteFile(name, []byte(text), 0o600)
		}
	}
	return dir, err
}

// render runs a new CLI process without a cache, which prints the objects of one target in a working tree.
func (b *bench) render(dir, target string) (sample, error) {
	cmd := exec.Command(b.binary, "render", "--no-cache", "--allowed-hosts", "127.0.0.1", "--source", dir, "-f", "-")
	cmd.Stdin = strings.NewReader(planOf("http://127.0.0.1/unused", target))
	return measure(cmd)
}

// planOf is a plan with one target, whose output is a branch of its source.
func planOf(url, target string) string {
	return fmt.Sprintf(`apiVersion: renderplan.dev/v1alpha1
kind: RenderPlan
metadata: {name: bench}
spec:
  source: {url: %q}
  targets: [%s]
  build: {helm: {kubeVersion: %s}}
  output: {git: {branch: rendered}}
`, url, target, kubeVersion)
}

// beside runs `renderplan render` and `kustomize build` on one directory.
func (b *bench) beside(dir string, runs int) (ours, theirs sample, err error) {
	ours, err = median(runs, func(int) (sample, error) {
		return measure(exec.Command(b.binary, "render", "--no-cache", "--allowed-hosts", "127.0.0.1", dir))
	})
	if err == nil {
		theirs, err = median(runs, func(int) (sample, error) { return measure(exec.Command(b.kustomize, "build", dir)) })
	}
	if err == nil {
		_, err = sameObjects(ours.stdout, theirs.stdout, nil)
	}
	return ours, theirs, err
}

func compareCPU(name string, ours, theirs sample) {
	row(name, "%6.2f s of CPU, baseline %6.2f s: %5.1f times as fast", ours.cpuSeconds, theirs.cpuSeconds, theirs.cpuSeconds/ours.cpuSeconds)
}

func compareMemory(name string, ours, theirs int) {
	row(name, "%6d MiB, baseline %d MiB: %.1f times as much", ours, theirs, float64(ours)/float64(theirs))
}

func (b *bench) large() error {
	const name = "One large target (kube-prometheus)"
	paths, ok := inCorpus(name, "kube-prometheus")
	if !ok {
		return nil
	}
	ours, theirs, err := b.beside(paths[0], 7)
	if err == nil {
		compareCPU(name, ours, theirs)
		compare("  from start to end", ours, theirs)
		compareMemory("  peak memory, summed over processes", ours.peakMiB, theirs.peakMiB)
		compareMemory("  with the shared binary counted once", ours.distinctMiB, theirs.distinctMiB)
	}
	return err
}

const configMap = "---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: c%v\ndata:\n  key: value\n"

func configMaps(count int) string {
	var all strings.Builder
	for i := range count {
		fmt.Fprintf(&all, configMap, i)
	}
	return all.String()
}

// curve shows how one build grows with its objects.
func (b *bench) curve() error {
	for _, objects := range []int{100, 1000, 2000} {
		dir, err := b.write(map[string]string{"all.yaml": configMaps(objects), "kustomization.yaml": "namePrefix: a-\nresources: [all.yaml]\n"})
		if err != nil {
			return err
		}
		ours, theirs, err := b.beside(dir, 1)
		if err != nil {
			return err
		}
		compare(fmt.Sprintf("One target of %d objects", objects), ours, theirs)
	}
	return nil
}

// linear shows the same for the targets that kustomize does not build.
func (b *bench) linear() error {
	helm, err := services.Find(services.Helm)
	if err != nil {
		return err
	}
	for _, kind := range []struct{ name, target string }{{"plain", "{path: plain, plain: true}"}, {"chart", "{path: chart}"}} {
		var seconds []float64
		for _, objects := range []int{500, 5000} {
			want := sample{stdout: []byte(configMaps(objects))}
			dir, err := b.write(map[string]string{
				"plain/all.yaml":           configMaps(objects),
				"chart/Chart.yaml":         "{apiVersion: v2, name: many, version: 1.0.0}",
				"chart/templates/all.yaml": fmt.Sprintf("{{ range until %d }}\n"+configMap+"{{ end }}", objects, "{{ . }}"),
			})
			if err == nil && kind.name == "chart" {
				want, err = measure(exec.Command(helm, "template", filepath.Join(dir, "chart")))
			}
			if err != nil {
				return err
			}
			ours, err := median(5, func(int) (sample, error) { return b.render(dir, kind.target) })
			if err != nil {
				return err
			}
			if _, err := sameObjects(ours.stdout, want.stdout, nil); err != nil {
				return err
			}
			seconds = append(seconds, ours.cpuSeconds)
		}
		row(fmt.Sprintf("A %s target of 5,000 objects", kind.name), "%6.2f s of CPU, %.1f times the %.2f s of 500", seconds[1], seconds[1]/seconds[0], seconds[0])
	}
	return nil
}
