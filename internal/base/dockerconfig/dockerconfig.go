// Package dockerconfig finds a repository's credentials in a kubernetes.io/dockerconfigjson Secret.
package dockerconfig

import (
	"bytes"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"

	"renderplan.dev/renderplan/internal/base/fault"
)

// Key is the Secret's key that holds the config.
const Key = ".dockerconfigjson"

// Login picks the most specific entry that covers repo. It reads only
// `auths`: a Secret must not make the controller run a credential helper.
func Login(text []byte, repo name.Repository) (authn.AuthConfig, error) {
	var config struct {
		Auths map[string]authn.AuthConfig `json:"auths"`
	}
	if json.Unmarshal(bytes.TrimPrefix(text, []byte("\ufeff")), &config) != nil {
		// The decoder's message may quote the text.
		return authn.AuthConfig{}, fault.New(fault.InvalidReference, "the key %s is not JSON, or an `auth` in it is not the base64 of user:password", Key)
	}
	var best authn.AuthConfig
	bestScore := 0
	for _, key := range slices.Sorted(maps.Keys(config.Auths)) {
		if score := specificity(key, repo); score > bestScore {
			best, bestScore = config.Auths[key], score
		}
	}
	if best == (authn.AuthConfig{}) {
		return best, fault.New(fault.InvalidReference, "the key %s has no credentials for %s under `auths`", Key, repo.RegistryStr())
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
	if isDockerHub(host) && isDockerHub(repo.RegistryStr()) {
		host = repo.RegistryStr()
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

func isDockerHub(host string) bool {
	return host == "docker.io" || host == name.DefaultRegistry || host == "registry-1.docker.io"
}
