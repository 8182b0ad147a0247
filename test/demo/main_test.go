package main

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"renderplan.dev/renderplan/test/services"
)

func TestNewTagIsACommitOfOneLine(t *testing.T) {
	services.Path(t, services.KubeAPIServer)
	services.Path(t, services.Etcd)
	binary, scratch := services.Binary(t), t.TempDir()
	t.Setenv("TMPDIR", scratch)

	var out strings.Builder
	if err := run(t.Context(), &out, binary); err != nil {
		t.Fatalf("%v\n%s", err, &out)
	}
	t.Log(&out)

	_, commit, _ := strings.Cut(out.String(), "\ndiff --git ")
	want := []string{
		"--- a/prod/shop_deployment.apps_cart.yaml",
		"+++ b/prod/shop_deployment.apps_cart.yaml",
		"-        image: registry.example.com/shop/cart:1.4.2",
		"+        image: registry.example.com/shop/cart:1.5.0",
	}
	if diff := cmp.Diff(want, regexp.MustCompile(`(?m)^[-+].*`).FindAllString(commit, -1)); diff != "" {
		t.Errorf("the commit's changes (-want +got):\n%s", diff)
	}
	for _, line := range []string{"value: eu-west-1\n", `value: "on" # quoted, or YAML would read a boolean`, "reason: Succeeded"} {
		if !strings.Contains(out.String(), line) {
			t.Errorf("the demo does not show %q", line)
		}
	}
	if left, err := os.ReadDir(scratch); err != nil || len(left) > 0 {
		t.Errorf("the demo left %v behind (%v)", left, err)
	}
}
