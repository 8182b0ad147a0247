package services

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

// Binary returns the renderplan executable: $RENDERPLAN_BINARY, or else one built from this checkout.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := binary()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

var binary = sync.OnceValues(func() (string, error) {
	if path := os.Getenv("RENDERPLAN_BINARY"); path != "" {
		return executableIn(filepath.Dir(path), Program(filepath.Base(path)))
	}
	root, err := run(exec.Command("go", "list", "-m", "-f", "{{.Dir}}"))
	if err != nil {
		return "", err
	}
	// With one path for each checkout, `go build` links only for the first test process.
	sum := sha256.Sum256([]byte(root))
	dir, unlock, err := lockCached(fmt.Sprintf("checkout-%x", sum[:6]))
	if err != nil {
		return "", err
	}
	defer unlock()
	if _, err := run(exec.Command("go", "-C", root, "build", "-o", dir+string(filepath.Separator), ".")); err != nil {
		return "", err
	}
	return executableIn(dir, "renderplan")
})
