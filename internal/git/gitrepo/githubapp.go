package gitrepo

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/bradleyfalzon/ghinstallation/v2"

	"renderplan.dev/renderplan/internal/base/credentials"
	"renderplan.dev/renderplan/internal/base/fault"
)

// A githubApp gets installation tokens, and renews them before they expire.
type githubApp struct {
	app   *ghinstallation.AppsTransport
	owner string
	id    int64 // of the installation; zero until the owner's is found

	turns        queues
	installation *ghinstallation.Transport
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
	leave, err := g.turns.enter(ctx, "")
	if err != nil {
		return "", err
	}
	defer leave()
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
	return token, err
}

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
