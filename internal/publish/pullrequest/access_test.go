package pullrequest

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"renderplan.dev/renderplan/internal/base/fault"
)

func TestGitHubApp(t *testing.T) {
	h := newHosted(t, "github")
	h.git.RequireAuth("x-access-token", h.api.Token)
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/app/installations/7/access_tokens" || !strings.HasPrefix(r.Header.Get("Authorization"), "Bearer ey") {
			http.NotFound(w, r)
			return
		}
		w.WriteHeader(http.StatusCreated)
		_, _ = fmt.Fprintf(w, `{"token": %q, "expires_at": "2999-01-01T00:00:00Z"}`, h.api.Token)
	}))
	defer issuer.Close()
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	check(t, err)
	h.branch.Remote.Secret = map[string][]byte{
		"githubAppID": []byte("1"), "githubAppInstallationID": []byte("7"), "githubAppBaseURL": []byte(issuer.URL),
		"githubAppPrivateKey": pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}),
	}
	// The API refuses the new token at first. With no base branch yet, its first request is the one that has a body.
	h.api.Intercept(2, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) })
	h.publish(t, "First", files{"a.yaml": "1"})
	h.wantOpen(t, "First")
}

func TestBearerTokenIsForTheAPIAndThePasswordForGit(t *testing.T) {
	h := newHosted(t, "github")
	h.git.RequireAuth("bot", "for Git")
	h.branch.Remote.Secret = map[string][]byte{"username": []byte("bot"), "password": []byte("for Git"), "bearerToken": []byte(h.api.Token)}
	h.publish(t, "First", files{"a.yaml": "1"})
	h.wantOpen(t, "First")
}

func TestCredentialHelper(t *testing.T) {
	h := newHosted(t, "gitlab")
	config := filepath.Join(t.TempDir(), "gitconfig")
	check(t, os.WriteFile(config, fmt.Appendf(nil, "[credential]\nhelper = \"!printf 'username=bot\\\\npassword=%s\\\\n' #\"\n", h.api.Token), 0o600))
	t.Setenv("GIT_CONFIG_GLOBAL", config)
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	h.branch.Remote.Secret, h.userCredentials = nil, true
	h.publish(t, "First", files{"a.yaml": "1"})
	h.wantOpen(t, "First")

	h.api.Requests()
	h.config.APIURL = strings.Replace(h.api.URL, "127.0.0.1", "localhost", 1)
	_, err := h.try(t, "Second", files{"a.yaml": "2"})
	wantFault(t, err, fault.InvalidReference, "needs an API token")
	if sent := h.api.Requests(); len(sent) != 0 {
		t.Errorf("another host was sent %v", sent)
	}
}

func TestNothingIsPushedWithoutAWayToTheAPI(t *testing.T) {
	h := newHosted(t, "github")
	h.repo.Commit(t, base, "Start", files{"README": "1"})
	h.config.Policy.AllowedHosts = []string{"forge.example.com"}
	_, err := h.try(t, "First", files{"a.yaml": "1"})
	wantFault(t, err, fault.HostNotAllowed, "--allowed-hosts")

	h.config = Config{Provider: "github", Secret: map[string][]byte{"token": []byte("under the wrong key")}}
	_, err = h.try(t, "First", files{"a.yaml": "1"})
	wantFault(t, err, fault.InvalidReference, "bearerToken or password")

	h.config = Config{Provider: "bitbucket"}
	_, err = h.try(t, "First", files{"a.yaml": "1"})
	wantFault(t, err, fault.InvalidPlan, "gitea, github or gitlab")
	if h.git.Counts().Pushes != 0 {
		t.Error("something was pushed")
	}
}
