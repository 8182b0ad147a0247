package remotes

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"
)

func serve(t *testing.T, handler http.Handler) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// serveFiles serves a txtar archive.
func serveFiles(t *testing.T, archive string) string {
	t.Helper()
	return serve(t, http.FileServer(http.Dir(write(t, archive))))
}

// forbidden is a server that fails the test if it gets a request.
func forbidden(t *testing.T) string {
	t.Helper()
	return serve(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("a request outside the prefixes: %s %s", r.Method, r.URL)
	}))
}

// chartHosts are an HTTP repository and an OCI registry, which the helm program fills with the same charts.
type chartHosts struct {
	dir, http, oci string
}

func newChartHosts(t *testing.T) chartHosts {
	t.Helper()
	dir := t.TempDir()
	oci := serve(t, registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	return chartHosts{dir: dir, http: serve(t, http.FileServer(http.Dir(dir))), oci: strings.Replace(oci, "http", "oci", 1) + "/charts"}
}

func (h chartHosts) release(t *testing.T, name, version string) {
	t.Helper()
	helm(t, "package", filepath.Join(write(t, chart(name, name)), name), "--version", version, "--destination", h.dir)
	helm(t, "repo", "index", h.dir)
	helm(t, "push", filepath.Join(h.dir, name+"-"+version+".tgz"), h.oci, "--plain-http")
}

// chart is the archive of a chart in dir, with a subchart, a CRD, a hook and a test.
func chart(dir, name string) string {
	return strings.NewReplacer("DIR", dir, "NAME", name).Replace(`
-- DIR/Chart.yaml --
apiVersion: v2
name: NAME
version: 0.1.0
dependencies: [{name: sidecar, version: 1.0.0, condition: sidecar.enabled}]
-- DIR/values.yaml --
replicas: 1
settings: {colour: blue, size: 21000000}
sidecar: {enabled: true}
-- DIR/values-large.yaml --
replicas: 9
-- DIR/crds/crd.yaml --
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: NAMEs.example.com}
-- DIR/templates/all.yaml --
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-NAME
  namespace: {{ .Release.Namespace }}
  labels: {version: {{ .Chart.Version | replace "+" "_" | quote }}}
spec:
  # The autoscaler takes over from here.
  replicas: {{ .Values.replicas }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-NAME
data:
  settings: {{ toJson .Values.settings | quote }}
  monitored: "{{ .Capabilities.APIVersions.Has "monitoring.coreos.com/v1" }}"
---
apiVersion: v1
kind: Pod
metadata:
  name: {{ .Release.Name }}-NAME-test
  annotations: {helm.sh/hook: test}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-NAME-migrate
  annotations: {helm.sh/hook: pre-upgrade}
-- DIR/charts/sidecar/Chart.yaml --
{apiVersion: v2, name: sidecar, version: 1.0.0}
-- DIR/charts/sidecar/templates/account.yaml --
{apiVersion: v1, kind: ServiceAccount, metadata: {name: {{ .Release.Name }}-NAME-sidecar}}
`)
}
