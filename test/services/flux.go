package services

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// FluxControllers returns a directory that holds source-controller, kustomize-controller and, in
// crds/, their CRDs. They are built once for each state of tools/flux, which takes several minutes.
func FluxControllers(t testing.TB) string {
	t.Helper()
	dir, err := fluxControllers()
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func fluxControllers() (string, error) {
	root, err := run(exec.Command("go", "list", "-m", "-f", "{{.Dir}}"))
	if err != nil {
		return "", err
	}
	module := filepath.Join(root, "tools", "flux")
	pinned, err := os.ReadFile(filepath.Join(module, "go.mod"))
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256(pinned)
	return installOnce(fmt.Sprintf("flux-controllers-%x", sum[:6]), func(dir string) error {
		build := exec.Command("go", "-C", module, "build", "-o", dir+string(filepath.Separator), "tool")
		build.Env = append(os.Environ(), "CGO_ENABLED=0")
		if _, err := run(build); err != nil {
			return err
		}
		sources, err := run(exec.Command("go", "-C", module, "list", "-f", "{{.Dir}}", "tool"))
		if err != nil {
			return err
		}
		for _, source := range strings.Split(sources, "\n") {
			if err := os.CopyFS(filepath.Join(dir, "crds"), os.DirFS(filepath.Join(source, "config", "crd", "bases"))); err != nil {
				return err
			}
		}
		return nil
	})
}
