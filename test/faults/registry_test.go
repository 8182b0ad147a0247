//go:build linux

package faults

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	inmemory "github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
)

const repository = "shop/rendered"

// A registry is go-containerregistry's, with a record of all that `latest` has named.
type registry struct {
	server *httptest.Server
	store  http.Handler

	mu     sync.Mutex
	latest []v1.Manifest
}

func newRegistry(t *testing.T, through *wire) *registry {
	quiet := log.New(io.Discard, "", 0)
	r := &registry{store: inmemory.New(inmemory.Logger(quiet))}
	r.server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		// With the body read, a held request can still take effect after its sender has died.
		if body, err := io.ReadAll(req.Body); err == nil {
			req.Body = io.NopCloser(bytes.NewReader(body))
			through.serve(registryStep(req), w, req, r)
		}
	}))
	r.server.Config.ErrorLog = quiet
	r.server.Start()
	t.Cleanup(func() {
		r.server.CloseClientConnections()
		r.server.Close()
	})
	return r
}

func registryStep(r *http.Request) step {
	manifest, blob := strings.Contains(r.URL.Path, "/manifests/"), strings.Contains(r.URL.Path, "/blobs/")
	switch {
	case r.Method == http.MethodGet && strings.Contains(r.URL.Path, "/manifests/sha256:"):
		return readManifest
	case r.Method == http.MethodGet && blob:
		return download
	case r.Method == http.MethodPatch && blob:
		return upload
	case r.Method == http.MethodPut && strings.HasSuffix(r.URL.Path, "/manifests/latest"):
		return tagLatest
	case r.Method == http.MethodPut && manifest:
		return tagCommit
	default:
		return askRegistry
	}
}

func (r *registry) host() string { return r.server.Listener.Addr().String() }

func (r *registry) url() string { return "oci://" + r.host() + "/" + repository }

func (r *registry) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	if registryStep(req) == tagLatest {
		r.mu.Lock()
		defer r.mu.Unlock()
		var body bytes.Buffer
		var manifest v1.Manifest
		if json.NewDecoder(io.TeeReader(req.Body, &body)).Decode(&manifest) == nil {
			r.latest = append(r.latest, manifest)
		}
		req.Body = io.NopCloser(io.MultiReader(&body, req.Body))
	}
	r.store.ServeHTTP(w, req)
}

func (r *registry) tagged() []v1.Manifest {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.latest)
}

func (r *registry) files(t *testing.T, manifest v1.Manifest) map[string]string {
	t.Helper()
	blob := httptest.NewRecorder()
	r.store.ServeHTTP(blob, httptest.NewRequest(http.MethodGet, "/v2/"+repository+"/blobs/"+manifest.Layers[0].Digest.String(), nil))
	unzipped, err := gzip.NewReader(blob.Body)
	must(t, err)
	files := map[string]string{}
	for archive := tar.NewReader(unzipped); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		must(t, err)
		if header.Typeflag == tar.TypeReg {
			text, err := io.ReadAll(archive)
			must(t, err)
			files[header.Name] = string(text)
		}
	}
}

func revisionOf(manifest v1.Manifest) string {
	return manifest.Annotations["org.opencontainers.image.revision"]
}
