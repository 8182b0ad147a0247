package oci

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"

	"renderplan.dev/renderplan/internal/fault"
)

const dockerConfigKey = ".dockerconfigjson"

// A login finds the credentials for a repository. The zero AuthConfig is anonymous.
type login func(context.Context) (authn.AuthConfig, error)

func chooseLogin(config Config, repo name.Repository) (login, error) {
	if text, ok := config.Secret[dockerConfigKey]; ok {
		found, err := fromDockerConfig(text, repo)
		return func(context.Context) (authn.AuthConfig, error) { return found, nil }, err
	}
	forTLS := slices.ContainsFunc([]string{"ca.crt", "caFile", "tls.crt"}, func(key string) bool { return len(config.Secret[key]) > 0 })
	if config.Secret != nil && !forTLS {
		return nil, fault.New(fault.InvalidReference, "the Secret of output.oci has no key %s; make it with `kubectl create secret docker-registry`", dockerConfigKey)
	}
	return func(ctx context.Context) (authn.AuthConfig, error) {
		if !config.UserCredentials {
			return authn.AuthConfig{}, nil
		}
		return fromUser(ctx, repo)
	}, nil
}

func fromUser(ctx context.Context, repo name.Repository) (authn.AuthConfig, error) {
	authenticator, err := authn.Resolve(ctx, authn.DefaultKeychain, repo)
	if err != nil {
		return authn.AuthConfig{}, fault.New(fault.AuthenticationFailed, "reading your Docker config for %s: %w", repo.RegistryStr(), err)
	}
	found, err := authn.Authorization(ctx, authenticator)
	if err != nil {
		return authn.AuthConfig{}, fault.Default(fault.AuthenticationFailed, err)
	}
	return *found, nil
}

// fromDockerConfig picks the most specific entry that covers repo. It reads only
// `auths`: a Secret must not make the controller run a credential helper.
func fromDockerConfig(text []byte, repo name.Repository) (authn.AuthConfig, error) {
	var config struct {
		Auths map[string]authn.AuthConfig `json:"auths"`
	}
	if json.Unmarshal(bytes.TrimPrefix(text, []byte("\ufeff")), &config) != nil {
		// The decoder's message may quote the text.
		return authn.AuthConfig{}, fault.New(fault.InvalidReference, "%s in the Secret of output.oci is not JSON, or an `auth` in it is not the base64 of user:password", dockerConfigKey)
	}
	var best authn.AuthConfig
	bestScore := 0
	for _, key := range slices.Sorted(maps.Keys(config.Auths)) {
		if score := specificity(key, repo); score > bestScore {
			best, bestScore = config.Auths[key], score
		}
	}
	if best == (authn.AuthConfig{}) {
		return best, fault.New(fault.InvalidReference, "%s in the Secret of output.oci has no credentials for %s under `auths`", dockerConfigKey, repo.RegistryStr())
	}
	return best, nil
}

// specificity is 0 if a key of `auths` does not cover repo. A longer path wins, and then a host without a wildcard.
func specificity(key string, repo name.Repository) int {
	if _, rest, ok := strings.Cut(key, "://"); ok {
		key = rest
	}
	host, prefix, _ := strings.Cut(strings.ToLower(strings.TrimRight(key, "/")), "/")
	if prefix == "v1" || prefix == "v2" {
		prefix = ""
	}
	if host == "docker.io" {
		host = name.DefaultRegistry
	}
	if prefix != "" && !strings.HasPrefix(repo.RepositoryStr()+"/", prefix+"/") {
		return 0
	}
	if host == repo.RegistryStr() {
		return 2*len(prefix) + 2
	}
	// As in Kubernetes, a wildcard stands for one label.
	labels := strings.NewReplacer(".", "/", ":", "/")
	if matched, _ := path.Match(labels.Replace(host), labels.Replace(repo.RegistryStr())); matched && strings.Contains(host, "*") {
		return 2*len(prefix) + 1
	}
	return 0
}
