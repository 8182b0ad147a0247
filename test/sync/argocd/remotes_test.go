package argocd

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"renderplan.dev/renderplan/test/services"
)

func helm(t *testing.T, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), services.Path(t, services.Helm), args...)
	cmd.Env = []string{"HOME=" + t.TempDir()}
	if printed, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("helm %s: %v\n%s", args[0], err, printed)
	}
}

// serveCharts packages the chart in each directory into a repository on loopback.
func serveCharts(t *testing.T, dirs ...string) (url string) {
	t.Helper()
	index := t.TempDir()
	helm(t, append([]string{"package", "--destination", index}, dirs...)...)
	helm(t, "repo", "index", index)
	server := httptest.NewServer(http.FileServer(http.Dir(index)))
	t.Cleanup(server.Close)
	return server.URL
}

// serveRegistry starts a registry on loopback, with dir as manifests:1.0.0 and its chart as charts/shop:1.2.3.
func serveRegistry(t *testing.T, dir string) (host string) {
	t.Helper()
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	t.Cleanup(server.Close)
	host = server.Listener.Addr().String()

	packaged := t.TempDir()
	helm(t, "package", "--destination", packaged, filepath.Join(dir, "chart"))
	helm(t, "push", filepath.Join(packaged, "shop-1.2.3.tgz"), "oci://"+host+"/charts", "--plain-http")

	var layer bytes.Buffer
	zipped := gzip.NewWriter(&layer)
	archive := tar.NewWriter(zipped)
	must(t, errors.Join(archive.AddFS(os.DirFS(dir)), archive.Close(), zipped.Close()))
	image, err := mutate.AppendLayers(mutate.MediaType(empty.Image, types.OCIManifestSchema1), static.NewLayer(layer.Bytes(), types.OCILayer))
	must(t, err)
	tag, err := name.NewTag(host + "/manifests:1.0.0")
	must(t, err)
	must(t, remote.Write(tag, image, remote.WithContext(t.Context())))
	return host
}
