package services

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"testing"
)

// HTTPRouteCRD returns the file of the Gateway API's own CRD, from its Go module.
func HTTPRouteCRD(t testing.TB) string {
	t.Helper()
	download := exec.Command("go", "mod", "download", "-json", "sigs.k8s.io/gateway-api@v1.6.3")
	download.Dir = t.TempDir() // outside our module, which does not require it
	out, err := run(download)
	var module struct{ Dir string }
	if err == nil {
		err = json.Unmarshal([]byte(out), &module)
	}
	if err != nil {
		t.Fatal(err)
	}
	return filepath.Join(module.Dir, "config", "crd", "standard", "gateway.networking.k8s.io_httproutes.yaml")
}
