package oci

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	inmemory "github.com/google/go-containerregistry/pkg/registry"

	"renderplan.dev/renderplan/internal/base/dockerconfig"
	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/publish"
)

// An interference may answer a request in the registry's place, and reports whether it did.
type interference func(w http.ResponseWriter, r *http.Request) bool

// A faultyRegistry is go-containerregistry's registry behind an interference.
type faultyRegistry struct {
	*httptest.Server
	healthy   http.Handler
	interfere atomic.Pointer[interference]
}

func startRegistry(t *testing.T, start func(*httptest.Server)) (*faultyRegistry, Config) {
	quiet := log.New(io.Discard, "", 0)
	f := &faultyRegistry{healthy: inmemory.New(inmemory.Logger(quiet))}
	f.set(nil)
	f.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if interfere := *f.interfere.Load(); interfere == nil || !interfere(w, r) {
			f.healthy.ServeHTTP(w, r)
		}
	}))
	f.Config.ErrorLog = quiet
	start(f.Server)
	t.Cleanup(f.Close)
	return f, configFor("oci://" + f.Listener.Addr().String() + "/shop/prod")
}

func (f *faultyRegistry) set(i interference) { f.interfere.Store(&i) }

// on lets answer serve the requests of a method whose path holds part.
func (f *faultyRegistry) on(method, part string, answer http.HandlerFunc) {
	f.set(func(w http.ResponseWriter, r *http.Request) bool {
		if r.Method != method || !strings.Contains(r.URL.Path, part) {
			return false
		}
		answer(w, r)
		return true
	})
}

// halve sends half of the true answer, under the true length or its own.
func (f *faultyRegistry) halve(trueLength bool) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		whole := httptest.NewRecorder()
		f.healthy.ServeHTTP(whole, r)
		maps.Copy(w.Header(), whole.Header())
		if !trueLength {
			w.Header().Del("Content-Length")
		}
		_, _ = w.Write(whole.Body.Bytes()[:whole.Body.Len()/2])
	}
}

func dockerSecret(host, user, password string) map[string][]byte {
	return map[string][]byte{dockerconfig.Key: fmt.Appendf(nil, `{"auths":{%q:{"username":%q,"password":%q}}}`, host, user, password)}
}

func TestUnchangedContentWritesNothing(t *testing.T) {
	f, config := startRegistry(t, (*httptest.Server).Start)
	must(push(t.Context(), config, commitA, render("one")))(t)
	f.set(func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Method != http.MethodGet && r.Method != http.MethodHead {
			t.Errorf("%s %s", r.Method, r.URL)
		}
		return false
	})
	must(push(t.Context(), config, commitB, render("one")))(t)
}

func TestEveryCutLeavesWholeRendersAndIsFinishedLater(t *testing.T) {
	for served := int32(0); ; served++ {
		f, config := startRegistry(t, (*httptest.Server).Start)
		old := must(push(t.Context(), config, commitA, render("one")))(t)
		ctx, endRun := context.WithCancel(t.Context())
		var requests atomic.Int32
		f.set(func(http.ResponseWriter, *http.Request) bool {
			if requests.Add(1) > served {
				endRun()
				panic(http.ErrAbortHandler)
			}
			return false
		})
		_, cutErr := push(ctx, config, commitB, render("two"))
		endRun()
		f.set(nil)
		for _, tag := range config.Tags {
			if must(read(t, config, tag))(t).Revision != old.Revision {
				wantFiles(t, config, tag, render("two"))
			}
		}
		outcome := must(push(t.Context(), config, commitB, render("two")))(t)
		for _, tag := range []string{"latest", "prod", commitB} {
			if got := must(read(t, config, tag))(t).Revision; got != outcome.Revision || got == old.Revision {
				t.Fatalf("cut after %d requests: %s is %s, want %s", served, tag, got, outcome.Revision)
			}
		}
		if cutErr == nil {
			return
		}
	}
}

func TestAStrayTagRejoinsThePublishedDigest(t *testing.T) {
	for _, stray := range []string{"latest", "prod"} {
		_, config := startRegistry(t, (*httptest.Server).Start)
		first := must(push(t.Context(), config, commitA, render("one")))(t)
		alone := config
		alone.Tags = []string{stray}
		must(push(t.Context(), alone, commitB, render("two")))(t)
		if head(t, config) == first.Head {
			t.Errorf("Head missed that %s moved", stray)
		}
		if got := must(push(t.Context(), config, commitC, render("one")))(t); !got.Changed || got.Revision != first.Revision || head(t, config) != first.Head {
			t.Errorf("with %s astray: %+v, want %+v", stray, got, first)
		}
	}
}

func TestALostRaceIsPreparedAgain(t *testing.T) {
	_, config := startRegistry(t, (*httptest.Server).Start)
	var rival publish.Outcome
	stale := errors.New("the source has moved on")
	outcome, err := must(New(config))(t).Publish(t.Context(), func(ctx context.Context, state *publish.State) (publish.Proposal, error) {
		if state.Revision != "" {
			return publish.Proposal{}, stale
		}
		rival = must(push(ctx, config, commitB, render("newer")))(t)
		return proposal(commitA, render("older")), nil
	})
	if !errors.Is(err, stale) || outcome.Retries != 1 || head(t, config) != rival.Head {
		t.Errorf("got %+v, %v", outcome, err)
	}
}

// page answers as a proxy would.
func page(status int, contentType string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		w.WriteHeader(status)
		_, _ = io.WriteString(w, "<html><body>Sorry</body></html>")
	}
}

func TestAProxysPageIsNoFirstPublication(t *testing.T) {
	f, config := startRegistry(t, (*httptest.Server).Start)
	must(push(t.Context(), config, commitA, render("one")))(t)
	for status, want := range map[int]string{http.StatusNotFound: "without a registry's error code", http.StatusOK: "a web page"} {
		f.set(func(w http.ResponseWriter, r *http.Request) bool {
			if r.Method == http.MethodPut || !strings.Contains(r.URL.Path, "/manifests/") {
				return false
			}
			page(status, "text/html; charset=utf-8")(w, r)
			return true
		})
		_, err := push(t.Context(), config, commitB, render("two"))
		f.set(nil)
		wantFault(t, err, fault.RegistryFailed, want)
		wantFiles(t, config, "", render("one"))
	}
}

func TestFailuresNameTheirCauseAndChangeNothing(t *testing.T) {
	f, config := startRegistry(t, (*httptest.Server).Start)
	const password = "hunter2-hunter2"
	config.Secret = dockerSecret(f.Listener.Addr().String(), "user", password)
	first := must(push(t.Context(), config, commitA, render("one")))(t)
	cut := func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }
	refuse := func(status int, code string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			w.WriteHeader(status)
			_, _ = fmt.Fprintf(w, `{"errors":[{"code":%q,"message":"not with %s"}]}`, code, password)
		}
	}
	noTokenService := func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("WWW-Authenticate", `Bearer realm="`+f.URL+`/token"`)
		w.WriteHeader(http.StatusUnauthorized)
	}
	for name, c := range map[string]struct {
		method, part string
		answer       http.HandlerFunc
		reason       fault.Reason
		text         string
	}{
		"cut download":          {"GET", "/blobs/", cut, fault.RegistryFailed, "downloading the published files"},
		"cut upload":            {"PATCH", "/blobs/", cut, fault.RegistryFailed, "uploading the files"},
		"truncated layer":       {"GET", "/blobs/", f.halve(true), fault.RegistryFailed, "before the answer was whole"},
		"shortened layer":       {"GET", "/blobs/", f.halve(false), fault.RegistryFailed, "checksum"},
		"truncated manifest":    {"GET", "/manifests/", f.halve(true), fault.RegistryFailed, "before the answer was whole"},
		"shortened manifest":    {"GET", "/manifests/", f.halve(false), fault.RegistryFailed, "does not match"},
		"a page for a blob":     {"GET", "/blobs/", page(404, "text/html"), fault.RegistryFailed, "without a registry's error code"},
		"a page for a push":     {"PUT", "/manifests/", page(200, "text/html"), fault.RegistryFailed, "a web page"},
		"a page for a look":     {"HEAD", "/blobs/", page(200, "text/html"), fault.RegistryFailed, "a web page"},
		"a push without effect": {"PUT", "/manifests/", page(200, "text/plain"), fault.RegistryFailed, "has not moved"},
		"rate limit":            {"GET", "/manifests/", refuse(429, "TOOMANYREQUESTS"), fault.RegistryFailed, "rate limit"},
		"read-only":             {"PUT", "/manifests/", refuse(403, "DENIED"), fault.AuthenticationFailed, "DENIED: not with (hidden)"},
		"no token service":      {"GET", "/v2/", noTokenService, fault.RegistryFailed, "reading latest: the registry answered 404"},
	} {
		t.Run(name, func(t *testing.T) {
			f.on(c.method, c.part, c.answer)
			_, err := push(t.Context(), config, commitB, render(name))
			f.set(nil)
			wantFault(t, err, c.reason, c.text)
			if strings.Contains(err.Error(), password) || head(t, config) != first.Head {
				t.Errorf("after %q, Head is %s", err, head(t, config))
			}
		})
	}
}

func TestAStalledRegistryEndsWithTheRun(t *testing.T) {
	f, config := startRegistry(t, (*httptest.Server).Start)
	must(push(t.Context(), config, commitA, render("one")))(t)
	for _, request := range [][2]string{{"GET", "/v2/"}, {"GET", "/blobs/"}, {"PATCH", "/blobs/"}, {"PUT", "/manifests/"}} {
		ctx, endRun := context.WithCancel(t.Context())
		f.on(request[0], request[1], func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			if request[1] == "/blobs/" && r.Method == http.MethodGet {
				_ = http.NewResponseController(w).Flush()
			}
			endRun()
			<-r.Context().Done()
		})
		_, err := push(ctx, config, commitB, render("two"))
		endRun()
		wantFault(t, err, fault.Timeout, "had not answered")
	}
}

func TestAnOutageOverPlainHTTPIsNotBlamedOnTheScheme(t *testing.T) {
	f, config := startRegistry(t, (*httptest.Server).Start)
	for cause, answer := range map[string]http.HandlerFunc{
		"503 Service Unavailable": func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) },
		"connection was closed":   func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	} {
		f.on("GET", "/v2/", answer)
		_, err := push(t.Context(), config, commitA, render("one"))
		wantFault(t, err, fault.RegistryFailed, cause)
	}

	other, _ := startRegistry(t, (*httptest.Server).Start)
	f.on("GET", "/v2/", http.RedirectHandler(other.URL+"/v2/", http.StatusFound).ServeHTTP)
	config.Policy.AllowedHosts = []string{f.Listener.Addr().String()}
	_, err := push(t.Context(), config, commitA, render("one"))
	wantFault(t, err, fault.HostNotAllowed, other.Listener.Addr().String())
}

func TestPlainHTTPNeedsInsecure(t *testing.T) {
	f, config := startRegistry(t, (*httptest.Server).Start)
	f.set(func(_ http.ResponseWriter, r *http.Request) bool {
		t.Errorf("%s went out in the clear", r.URL)
		return false
	})
	config.Insecure = false
	_, err := push(t.Context(), config, commitA, render("one"))
	wantFault(t, err, fault.RegistryFailed, "output.oci.insecure")
}

func TestPrivateAuthority(t *testing.T) {
	f, config := startRegistry(t, (*httptest.Server).StartTLS)
	config.Insecure = false
	_, err := push(t.Context(), config, commitA, render("one"))
	wantFault(t, err, fault.RegistryFailed, "add ca.crt")
	config.Secret = map[string][]byte{"ca.crt": pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: f.Certificate().Raw})}
	must(push(t.Context(), config, commitA, render("one")))(t)
	wantFiles(t, config, "", render("one"))

	plain, _ := startRegistry(t, (*httptest.Server).Start)
	f.on("GET", "/manifests/", http.RedirectHandler(plain.URL+"/?signature=1", http.StatusFound).ServeHTTP)
	_, err = read(t, config, "")
	wantFault(t, err, fault.RegistryFailed, "output.oci.insecure")
}

func TestLimitsAndAllowedHosts(t *testing.T) {
	_, config := startRegistry(t, (*httptest.Server).Start)
	must(push(t.Context(), config, commitA, render(strings.Repeat("x", 5000))))(t)
	for _, c := range []struct {
		change func(*Config)
		reason fault.Reason
		flag   string
	}{
		{func(c *Config) { c.Limits.FetchBytes = 50 }, fault.LimitExceeded, "--max-fetch-size"},
		{func(c *Config) { c.Policy.MaxBytes = 50 }, fault.LimitExceeded, "--max-fetch-size"},
		{func(c *Config) { c.Limits.OutputBytes = 4000 }, fault.LimitExceeded, "--max-output-size"},
		{func(c *Config) { c.Policy.AllowedHosts = []string{"registry.example.com"} }, fault.HostNotAllowed, "--allowed-hosts"},
	} {
		limited := config
		c.change(&limited)
		_, err := read(t, limited, "")
		wantFault(t, err, c.reason, c.flag)
	}
}
