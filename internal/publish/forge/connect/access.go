package connect

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"golang.org/x/crypto/ssh"

	"renderplan.dev/renderplan/internal/base/credentials"
	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/giturl"
	"renderplan.dev/renderplan/internal/git/gitrepo"
	"renderplan.dev/renderplan/internal/publish/forge"
)

func (c Config) access(address forge.Address) (forge.Access, error) {
	remote, secret := c.Remote, c.Secret
	if secret == nil {
		secret = remote.Secret
	}
	// A Secret with nothing but a token leaves the TLS keys to the one for Git.
	forTLS := map[string][]byte{}
	maps.Copy(forTLS, remote.Secret)
	maps.Copy(forTLS, secret)
	transport, err := c.Policy.Transport(forTLS)
	if err != nil {
		return forge.Access{}, fmt.Errorf("the Secret for %s: %w", c.Field, err)
	}
	given, err := c.fromSecret(secret)
	if err != nil {
		return forge.Access{}, err
	}
	overHTTP := gitrepo.Remote{URL: remote.URL, Secret: secret}
	if !remote.URL.IsHTTP() {
		overHTTP.URL, _ = giturl.Parse(address.Site.JoinPath(address.Path).String()) // fromGit reports the zero URL
	}
	return forge.Access{Transport: c.Git.AwaitToken(overHTTP, transport), Credentials: func(ctx context.Context) (forge.Credentials, error) {
		if given.Token != "" {
			return given, nil
		}
		return c.fromGit(ctx, overHTTP, address)
	}}, nil
}

// fromSecret returns no token if the Secret has none that can be used as it is.
func (c Config) fromSecret(secret credentials.Secret) (forge.Credentials, error) {
	switch {
	case secret.BearerToken() != "":
		return forge.Credentials{Token: secret.BearerToken(), Bearer: true}, nil
	case secret.GitHubApp().ID != "":
		return forge.Credentials{}, nil
	case isEncrypted(secret.Identity()):
		return forge.Credentials{}, fault.New(fault.InvalidReference,
			"%s needs an API token, and the Secret's password is the SSH key's passphrase; add the key bearerToken, or set %[1]s.secretRef", c.Field)
	default:
		return forge.Credentials{Username: secret.Username(), Token: secret.Password()}, nil
	}
}

func isEncrypted(identity []byte) bool {
	_, err := ssh.ParseRawPrivateKey(identity)
	return errors.As(err, new(*ssh.PassphraseMissingError))
}

// fromGit finds what Git would send over HTTP: an App's token, the URL's, or the user's credential helper's.
func (c Config) fromGit(ctx context.Context, remote gitrepo.Remote, address forge.Address) (forge.Credentials, error) {
	errNoToken := fault.New(fault.InvalidReference,
		"%s needs an API token; put it in the key bearerToken or password of the Git Secret, or of %[1]s.secretRef", c.Field)
	// A plan's apiURL must not lead the user's own credentials to another host.
	host := address.Site.Hostname()
	if remote.Secret == nil && address.API != nil && address.API.Hostname() != host && address.API.Hostname() != "api."+host {
		return forge.Credentials{}, errNoToken
	}
	secret := credentials.Secret(remote.Secret)
	if !remote.URL.IsHTTP() || !c.Remote.URL.IsHTTP() && len(secret.Identity()) > 0 && secret.GitHubApp().ID == "" {
		return forge.Credentials{}, errNoToken
	}
	user, password, err := c.Git.Credentials(ctx, remote)
	switch {
	case err != nil:
		return forge.Credentials{}, err
	case password != "":
		return forge.Credentials{Username: user, Token: password, Bearer: user == "oauth2"}, nil
	case user != "" && secret.Username() == "": // https://TOKEN@host/
		return forge.Credentials{Token: user}, nil
	default:
		return forge.Credentials{}, errNoToken
	}
}
