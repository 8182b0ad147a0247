package scenarios

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"renderplan.dev/renderplan/test/services"
)

// TestGettingStarted runs every shell block of that page in order, in one shell, as a reader would.
func TestGettingStarted(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../docs/getting-started.md")
	if err != nil {
		t.Fatal(err)
	}
	var script string
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllSubmatch(page, -1) {
		script += string(block[1])
	}
	home := t.TempDir()
	if err := os.Symlink(services.Binary(t), filepath.Join(home, "renderplan")); err != nil {
		t.Fatal(err)
	}
	shell := exec.Command("bash", "-euc", script)
	shell.Dir = "../.."
	shell.Env = []string{
		"HOME=" + home, "TMPDIR=" + home, "PATH=" + home + ":" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=Reader", "GIT_AUTHOR_EMAIL=reader@example.com", "GIT_COMMITTER_NAME=Reader", "GIT_COMMITTER_EMAIL=reader@example.com",
	}
	out, err := shell.CombinedOutput()
	if err != nil {
		t.Fatalf("%v:\n%s", err, out)
	}
	const change = "-        image: registry.example.com/shop/cart:1.4.2\n+        image: registry.example.com/shop/cart:1.5.0\n"
	rest := string(out)
	for _, want := range []string{
		"- path: overlays/*", "overlays/prod/shop_deployment.apps_cart.yaml", "Published main@sha1:",
		change, "Published main@sha1:", "Promote cart 1.5.0 to production", change, "Verified: ",
	} {
		var found bool
		if _, rest, found = strings.Cut(rest, want); !found {
			t.Fatalf("%q is missing, or out of order:\n%s", want, out)
		}
	}
	if strings.Contains(string(out), "warning") {
		t.Errorf("a reader meets a warning:\n%s", out)
	}
}
