package pullrequest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"golang.org/x/crypto/ssh"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/git/gitrepo"
	"renderplan.dev/renderplan/internal/publish/forge"
)

func newAccess(git *gitrepo.Client, remote gitrepo.Remote, address forge.Address, config Config) (forge.Access, error) {
	secret := config.Secret
	if secret == nil {
		secret = remote.Secret
	}
	// A Secret with nothing but a token leaves the TLS keys to the one for Git.
	forTLS := map[string][]byte{}
	maps.Copy(forTLS, remote.Secret)
	maps.Copy(forTLS, secret)
	transport, err := config.Policy.Transport(forTLS)
	if err != nil {
		return forge.Access{}, fmt.Errorf("the Secret for output.git.pullRequest: %w", err)
	}
	given, err := fromSecret(secret)
	if err != nil {
		return forge.Access{}, err
	}
	return forge.Access{Transport: transport, Credentials: func(ctx context.Context) (forge.Credentials, error) {
		if given.Token != "" {
			return given, nil
		}
		return fromGit(ctx, git, gitrepo.Remote{URL: remote.URL, Secret: secret}, address)
	}}, nil
}

// fromSecret returns no token if the Secret has none that can be used as it is.
func fromSecret(secret map[string][]byte) (forge.Credentials, error) {
	value := func(key string) string { return strings.TrimRight(string(secret[key]), "\r\n") }
	switch {
	case value("bearerToken") != "":
		return forge.Credentials{Token: value("bearerToken"), Bearer: true}, nil
	case value("githubAppID") != "":
		return forge.Credentials{}, nil
	case isEncrypted(secret["identity"]):
		return forge.Credentials{}, fault.New(fault.InvalidReference,
			"output.git.pullRequest needs an API token, and the Secret's password is the SSH key's passphrase; add the key bearerToken, or set pullRequest.secretRef")
	default:
		return forge.Credentials{Username: value("username"), Token: value("password")}, nil
	}
}

func isEncrypted(identity []byte) bool {
	_, err := ssh.ParseRawPrivateKey(identity)
	return errors.As(err, new(*ssh.PassphraseMissingError))
}

var errNoToken = fault.New(fault.InvalidReference,
	"output.git.pullRequest needs an API token; put it in the key bearerToken or password of the Git Secret, or of pullRequest.secretRef")

// fromGit finds what Git would send over HTTP: an App's token, the URL's, or the user's credential helper's.
func fromGit(ctx context.Context, git *gitrepo.Client, remote gitrepo.Remote, address forge.Address) (forge.Credentials, error) {
	// A plan's apiURL must not lead the user's own credentials to another host.
	host := address.Site.Hostname()
	if remote.Secret == nil && address.API != nil && address.API.Hostname() != host && address.API.Hostname() != "api."+host {
		return forge.Credentials{}, errNoToken
	}
	if !strings.HasPrefix(remote.URL.Scheme, "http") {
		var err error
		if remote.URL, err = gitrepo.ParseURL(address.Site.JoinPath(address.Path).String()); err != nil {
			return forge.Credentials{}, errNoToken
		}
		if len(remote.Secret["identity"]) > 0 && len(remote.Secret["githubAppID"]) == 0 {
			return forge.Credentials{}, errNoToken
		}
	}
	user, password, err := git.Credentials(ctx, remote)
	switch {
	case err != nil:
		return forge.Credentials{}, err
	case password != "":
		return forge.Credentials{Username: user, Token: password, Bearer: user == "oauth2"}, nil
	case user != "" && len(remote.Secret["username"]) == 0: // https://TOKEN@host/
		return forge.Credentials{Token: user}, nil
	default:
		return forge.Credentials{}, errNoToken
	}
}
