package services

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Corpus returns the directory of real kustomize trees that $RENDERPLAN_CORPUS names, and
// the targets that its targets.txt lists, relative to it. The corpus is no part of the
// repository, so without the variable the test is skipped, in CI too.
func Corpus(t testing.TB) (dir string, targets []string) {
	t.Helper()
	dir = os.Getenv("RENDERPLAN_CORPUS")
	if dir == "" {
		t.Skip("SKIPPED: RENDERPLAN_CORPUS is not set")
	}
	list, err := os.ReadFile(filepath.Join(dir, "targets.txt"))
	if err != nil {
		t.Fatalf("RENDERPLAN_CORPUS must be the absolute path of a corpus: %v", err)
	}
	for line := range strings.Lines(string(list)) {
		if target := strings.TrimSpace(line); target != "" {
			targets = append(targets, target)
		}
	}
	if len(targets) == 0 {
		t.Fatalf("targets.txt in %s lists nothing", dir)
	}
	return dir, targets
}
