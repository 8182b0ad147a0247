package remote

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	memory "github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	registry "github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"

	"renderplan.dev/renderplan/internal/base/fault"
)

// A chartRegistry holds charts/web, whose archives are their own versions.
type chartRegistry struct {
	url   string
	front func(http.ResponseWriter, *http.Request) (answered bool)
}

func newRegistry(t *testing.T, versions ...string) *chartRegistry {
	r, store := &chartRegistry{}, memory.New(memory.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if r.front == nil || !r.front(w, req) {
			store.ServeHTTP(w, req)
		}
	}))
	t.Cleanup(server.Close)
	r.url = "oci://" + server.Listener.Addr().String() + "/charts"
	for _, v := range versions {
		r.push(t, v, v)
	}
	return r
}

func (r *chartRegistry) push(t *testing.T, version, archive string) {
	t.Helper()
	image, err := mutate.AppendLayers(empty.Image, static.NewLayer([]byte(archive), chartLayerTypes[0]))
	if err != nil {
		t.Fatal(err)
	}
	tag, err := name.NewTag(strings.TrimPrefix(r.url, "oci://") + "/web:" + strings.ReplaceAll(version, "+", "_"))
	if err == nil {
		err = registry.Write(tag, image)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestRegistryVersions(t *testing.T) {
	r := newRegistry(t, "1.0.0", "1.1.0+build", "2.0.0-rc.1", "latest")
	f, access := newFetcher(t), allow(Grant{Prefix: r.url})
	for wanted, want := range map[string]string{"": "1.1.0+build", "1.1.0+build": "1.1.0+build", "1.0.x": "1.0.0", ">0.0.0-0": "2.0.0-rc.1"} {
		wantContent(t, f, access, chart(r.url+"/", wanted), want)
	}
	wantFault(t, f, access, chart(r.url, "3.0.0"), fault.RefNotFound, "no such chart, artifact or version")
	wantFault(t, f, allow(Grant{Prefix: r.url + "/other"}), chart(r.url, "1.0.0"), fault.RemoteNotAllowed, r.url+"/")

	pin := wantContent(t, f, access, chart(r.url, "1.0.0"), "1.0.0")
	r.push(t, "1.0.0", "pushed again")
	wantContent(t, f, access, chart(r.url, "1.0.0"), "pushed again")
	wantContent(t, newFetcher(t), Access{Grants: access.Grants, Pins: []string{pin.String()}}, chart(r.url, "1.0.0"), "1.0.0")
	byDigest := chart(r.url, "")
	byDigest.Name = "web@" + pin.Digest
	wantContent(t, f, access, byDigest, "1.0.0")
}

func TestRegistryTokenService(t *testing.T) {
	r := newRegistry(t, "1.0.0")
	tokens := newSite(t, map[string]string{"/token": `{"token": "granted"}`})
	host := strings.TrimSuffix(strings.TrimPrefix(r.url, "oci://"), "/charts")
	realm := "http://" + host + "/token"
	r.front = func(w http.ResponseWriter, req *http.Request) bool {
		switch {
		case req.URL.Path == "/token":
			tokens.Config.Handler.ServeHTTP(w, req)
		case req.Header.Get("Authorization") != "Bearer granted":
			w.Header().Set("WWW-Authenticate", `Bearer realm="`+realm+`",service="test"`)
			w.WriteHeader(http.StatusUnauthorized)
		default:
			return false
		}
		return true
	}
	f, request := newFetcher(t), chart(r.url, "1.0.0")
	config := `{"auths": {"https://` + host + `/v1/": {"username": "docker", "password": "hunter2"}}}`
	wantContent(t, f, allow(Grant{Prefix: r.url, Secret: map[string][]byte{".dockerconfigjson": []byte(config)}}), request, "1.0.0")
	tokens.wantLog(t, "GET /token docker 200")

	realm = strings.Replace(tokens.URL, "127.0.0.1", "localhost", 1) + "/token"
	wantFault(t, f, allow(as("owner", r.url)), request, fault.RemoteNotAllowed, `add {prefix: "`+realm+`"}`)
	wantContent(t, f, allow(as("owner", r.url), Grant{Prefix: realm}), request, "1.0.0")
	wantContent(t, f, allow(as("owner", r.url), as("owner", realm)), request, "1.0.0")
	tokens.wantLog(t, "GET /token - 200", "GET /token owner 200")

	tokens.user = "owner"
	wantFault(t, f, allow(as("stranger", r.url), as("stranger", realm)), request, fault.AuthenticationFailed, "secretRef")
}

func TestRegistryBlobRedirect(t *testing.T) {
	r, storage := newRegistry(t, "1.0.0"), newSite(t, map[string]string{"/blob": "1.0.0"})
	r.front = func(w http.ResponseWriter, req *http.Request) bool {
		if _, _, ok := req.BasicAuth(); !ok {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return true
		}
		blob := strings.Contains(req.URL.Path, "/blobs/")
		if blob {
			http.Redirect(w, req, storage.URL+"/blob?signature=hunter2", http.StatusTemporaryRedirect)
		}
		return blob
	}
	f, request := newFetcher(t), chart(r.url, "1.0.0")
	wantFault(t, f, allow(as("owner", r.url)), request, fault.RemoteNotAllowed, `add {prefix: "`+storage.URL+`/"}`)
	storage.wantLog(t)
	for range 2 {
		wantContent(t, f, allow(as("owner", r.url), Grant{Prefix: storage.URL}), request, "1.0.0")
	}
	storage.wantLog(t, "GET /blob - 200")
}
