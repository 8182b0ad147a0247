package gitrepo

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/bradleyfalzon/ghinstallation/v2"

	"renderplan.dev/renderplan/internal/base/credentials"
	"renderplan.dev/renderplan/internal/base/fault"
)

// A githubApp gets installation tokens, and renews them before they expire.
type githubApp struct {
	app   *ghinstallation.AppsTransport
	owner string
	id    int64 // of the installation; zero until the owner's is found

	locks        locks
	installation *ghinstallation.Transport
	last         string // token
	issued       atomic.Pointer[time.Time]
}

func newGitHubApp(keys credentials.GitHubApp, api http.RoundTripper) (*githubApp, error) {
	appID, err := strconv.ParseInt(keys.ID, 10, 64)
	if err != nil {
		return nil, fault.New(fault.InvalidReference, "the key githubAppID is not a number")
	}
	g := &githubApp{owner: keys.InstallationOwner}
	if id := keys.InstallationID; id != "" || g.owner == "" {
		if g.id, err = strconv.ParseInt(id, 10, 64); err != nil {
			return nil, fault.New(fault.InvalidReference, "a GitHub App needs a number in githubAppInstallationID, or githubAppInstallationOwner")
		}
	}
	if g.app, err = ghinstallation.NewAppsTransport(api, appID, []byte(keys.PrivateKey)); err != nil {
		return nil, fault.New(fault.InvalidReference, "the key githubAppPrivateKey is not an RSA private key in PEM form")
	}
	g.app.BaseURL = strings.TrimRight(cmp.Or(keys.BaseURL, g.app.BaseURL), "/")
	return g, nil
}

func (g *githubApp) token(ctx context.Context) (string, error) {
	unlock, err := g.locks.lock(ctx, "")
	if err != nil {
		return "", err
	}
	defer unlock()
	if g.installation == nil {
		if g.id == 0 {
			if g.id, err = g.findInstallation(ctx); err != nil {
				return "", err
			}
		}
		g.installation = ghinstallation.NewFromAppsTransport(g.app, g.id)
	}
	token, err := g.installation.Token(ctx)
	if failed := (*ghinstallation.HTTPError)(nil); errors.As(err, &failed) && failed.Response != nil {
		_ = failed.Response.Body.Close()
		return "", fault.New(fault.AuthenticationFailed, "GitHub gave the App no token for installation %d (HTTP %d)", g.id, failed.Response.StatusCode)
	}
	if now := time.Now(); err == nil && token != g.last {
		g.last = token
		g.issued.Store(&now)
	}
	return token, err
}

// GitHub may refuse a new token for about five seconds, until it has reached every server.
const (
	tokenDelay = 8 * time.Second
	tokenPause = 250 * time.Millisecond
)

// isNew reports whether the token may not be live yet. It is false on nil.
func (g *githubApp) isNew() bool {
	return g != nil && g.issued.Load() != nil && time.Since(*g.issued.Load()) < tokenDelay
}

// await sends a request, and repeats it while it is refused and the token is new. g may be nil.
func (g *githubApp) await(next http.RoundTripper, req *http.Request) (*http.Response, error) {
	for pause := tokenPause; ; pause = min(2*pause, 2*time.Second) {
		resp, err := next.RoundTrip(req)
		if err != nil || !g.isNew() || req.Body != nil && req.GetBody == nil || resp.Header.Get("Retry-After") != "" ||
			!slices.Contains([]int{http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound}, resp.StatusCode) {
			return resp, err
		}
		_ = resp.Body.Close()
		select {
		case <-time.After(pause):
		case <-req.Context().Done():
			return nil, req.Context().Err()
		}
		if req = req.Clone(req.Context()); req.GetBody != nil {
			if req.Body, err = req.GetBody(); err != nil {
				return nil, err
			}
		}
	}
}

// AwaitToken returns a transport for requests with the token from Credentials. It waits for a GitHub App's new token to go live.
func (c *Client) AwaitToken(remote Remote, next http.RoundTripper) http.RoundTripper {
	if credentials.Secret(remote.Secret).GitHubApp().ID == "" {
		return next
	}
	return roundTripper(func(req *http.Request) (*http.Response, error) {
		t, err := c.httpTransport(remote)
		if err != nil {
			return nil, err
		}
		return t.credentials.app.await(next, req)
	})
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

func (g *githubApp) findInstallation(ctx context.Context) (int64, error) {
	status := 0
	for _, kind := range []string{"orgs", "users"} {
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, g.app.BaseURL+"/"+kind+"/"+url.PathEscape(g.owner)+"/installation", nil)
		if err != nil {
			return 0, fault.New(fault.InvalidReference, "the key githubAppBaseURL is not a URL")
		}
		resp, err := g.app.RoundTrip(req)
		if err != nil {
			return 0, err
		}
		var installation struct{ ID int64 }
		err = json.NewDecoder(resp.Body).Decode(&installation)
		_ = resp.Body.Close()
		if status = resp.StatusCode; status == http.StatusOK {
			return installation.ID, err
		}
	}
	return 0, fault.New(fault.AuthenticationFailed, "GitHub shows the App no installation for %s (HTTP %d)", g.owner, status)
}
