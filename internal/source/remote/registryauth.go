package remote

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"

	"renderplan.dev/renderplan/internal/base/credentials"
	"renderplan.dev/renderplan/internal/base/dockerconfig"
	"renderplan.dev/renderplan/internal/base/fault"
)

// A registryGuard is the transport for one repository in a registry. An oci://
// prefix covers that repository's API and a token service on the same host.
// Any other URL needs an http or https prefix.
type registryGuard struct {
	*Session
	grant      *grant
	repository name.Repository
	plainHTTP  bool

	realm   atomic.Pointer[string] // the token service that the registry last named
	refusal atomic.Pointer[error]
}

var realmPattern = regexp.MustCompile(`(?i)realm="?([^",]+)`)

func (g *registryGuard) RoundTrip(req *http.Request) (*http.Response, error) {
	onRegistry := strings.EqualFold(req.URL.Host, g.repository.RegistryStr())
	if onRegistry && req.URL.Scheme == "http" && !g.plainHTTP && req.Response == nil {
		return nil, errors.New("plain HTTP needs an http:// prefix for the registry in build.remotes")
	}
	own := onRegistry && (req.URL.Scheme == "https" || g.plainHTTP) && (g.isAPI(req.URL) || g.isRealm(req.URL))
	if !own {
		resp, err := g.elsewhere(req)
		if reason := fault.ReasonOf(err); reason == fault.RemoteNotAllowed || reason == fault.HostNotAllowed {
			g.refusal.Store(&err)
		}
		return resp, err
	}
	resp, err := g.send(req.Clone(req.Context()), g.grant)
	if err != nil {
		return nil, err
	}
	if match := realmPattern.FindStringSubmatch(resp.Header.Get("WWW-Authenticate")); match != nil {
		if realm, err := url.Parse(match[1]); err == nil {
			g.realm.Store(new(shown(realm)))
		}
	}
	return resp, nil
}

func (g *registryGuard) isAPI(u *url.URL) bool {
	l, err := locate(u)
	rest, under := strings.CutPrefix(strings.Join(l.segments, "/"), "v2/"+g.repository.RepositoryStr()+"/")
	kind, last, _ := strings.Cut(rest, "/")
	return u.Path == "/v2/" || err == nil && under && slices.Contains([]string{"manifests", "blobs", "tags"}, kind) && !strings.Contains(last, "/")
}

func (g *registryGuard) isRealm(u *url.URL) bool {
	realm := g.realm.Load()
	return realm != nil && *realm == shown(u)
}

// elsewhere sends a request that the oci:// prefix does not cover. A token
// service gets the registry's login only if its prefix has the same Secret.
func (g *registryGuard) elsewhere(req *http.Request) (*http.Response, error) {
	if !g.isRealm(req.URL) {
		return guard{g.Session}.RoundTrip(req)
	}
	found, err := g.grants.find(req.URL, location.String)
	if err != nil {
		return nil, fmt.Errorf("the registry's token service: %w", err)
	}
	req = req.Clone(req.Context())
	if !maps.EqualFunc(found.secret, g.grant.secret, bytes.Equal) {
		req.Header.Del("Authorization")
		authorize(req, found.secret)
	}
	return g.send(req, found)
}

// allowsPlainHTTP reports whether a registry is on this machine, or the plan lists an http:// prefix for its host.
func (s *Session) allowsPlainHTTP(u *url.URL) bool {
	if u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback() {
		return true
	}
	plain, err := locate(&url.URL{Scheme: "http", Host: u.Host})
	return err == nil && slices.ContainsFunc(s.grants.listed, func(g *grant) bool { return plain.under(g.prefix) })
}

// registryLogin reads a Docker config Secret, or the keys that other remotes take.
func (s *Session) registryLogin(repository name.Repository, secret credentials.Secret) (authn.Authenticator, error) {
	if config, ok := secret[dockerconfig.Key]; ok {
		login, err := dockerconfig.Login(config, repository)
		// An identity token would travel in a request's body, where the guard cannot withhold it.
		login.IdentityToken = ""
		return authn.FromConfig(login), err
	}
	login := authn.AuthConfig{Username: secret.Username(), Password: secret.Password(), RegistryToken: secret.BearerToken()}
	switch {
	case login != authn.AuthConfig{}:
		return authn.FromConfig(login), nil
	case secret == nil && s.opts.UserCredentials:
		return authn.DefaultKeychain.Resolve(repository)
	default:
		return authn.Anonymous, nil
	}
}
