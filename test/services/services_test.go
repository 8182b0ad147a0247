package services

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

func emptyMachine(t *testing.T) {
	t.Helper()
	for _, name := range []string{"HOME", "XDG_CACHE_HOME", "PATH"} {
		t.Setenv(name, t.TempDir())
	}
	t.Setenv("KUBEBUILDER_ASSETS", "")
}

func placeProgram(t *testing.T, dir string, p Program) string {
	t.Helper()
	path := filepath.Join(dir, string(p))
	if err := os.WriteFile(path, nil, 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestKubebuilderAssetsAreFinal(t *testing.T) {
	emptyMachine(t)
	assets := t.TempDir()
	t.Setenv("KUBEBUILDER_ASSETS", assets)
	want := placeProgram(t, assets, Etcd)
	if got, err := Find(Etcd); got != want {
		t.Errorf("Find(Etcd) = %q, %v; want %q", got, err, want)
	}
	_, err := Find(KubeAPIServer)
	if err == nil || !strings.Contains(err.Error(), "KUBEBUILDER_ASSETS") || strings.Contains(err.Error(), "micromamba") {
		t.Errorf("Find(KubeAPIServer): %v", err)
	}
}

func TestPathServesWithoutMicromamba(t *testing.T) {
	emptyMachine(t)
	if _, err := Find(Flux); err == nil || !strings.Contains(err.Error(), "micromamba") {
		t.Errorf("a missing program: %v", err)
	}
	want := placeProgram(t, os.Getenv("PATH"), Flux)
	if got, err := Find(Flux); got != want {
		t.Errorf("Find(Flux) = %q, %v; want %q", got, err, want)
	}
	placeProgram(t, os.Getenv("PATH"), Kustomize)
	if got, err := Find(Kustomize); err == nil {
		t.Errorf("the oracle is %s, of an unknown version", got)
	}
}

func TestInstallsOnceAndRedoesAnInterruptedInstallation(t *testing.T) {
	emptyMachine(t)
	_, err := installOnce("tool", func(dir string) error {
		return errors.Join(os.Mkdir(dir, 0o700), errors.New("interrupted"))
	})
	if err == nil {
		t.Fatal("a failed installation succeeded")
	}
	var installs atomic.Int32
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() {
			if _, err := installOnce("tool", func(dir string) error {
				installs.Add(1)
				return os.Mkdir(dir, 0o700)
			}); err != nil {
				t.Error(err)
			}
		})
	}
	callers.Wait()
	if got := installs.Load(); got != 1 {
		t.Errorf("installed %d times", got)
	}
}
