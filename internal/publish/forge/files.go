package forge

import (
	"net/url"
	"strings"

	"renderplan.dev/renderplan/internal/base/giturl"
)

// publicProviders has the provider of each public forge.
var publicProviders = map[string]string{"github.com": "github", "gitlab.com": "gitlab", "codeberg.org": "gitea", "gitea.com": "gitea"}

var filesPaths = map[string]string{"github": "blob", "gitlab": "-/blob", "gitea": "src/commit"}

// FilesURL returns the address under which a forge's web site shows the files of a commit.
// provider and apiURL may be empty. The result is empty if the kind of forge is not known.
func FilesURL(repository giturl.URL, provider, apiURL, commit string) string {
	if provider == "" {
		provider = publicProviders[repository.Host]
	}
	a, err := NewAddress(repository.Scheme, repository.Host, repository.Port, repository.Path, apiURL)
	if err != nil || repository.Host == "" || filesPaths[provider] == "" {
		return ""
	}
	site := a.Site
	// An SSH URL says nothing of the site's port and sub-path, but an API that is a part of the site does.
	if a.API != nil && repository.Scheme == "ssh" {
		if prefix, _, within := strings.Cut(a.API.Path, "/api/v"); within {
			site = url.URL{Scheme: a.API.Scheme, Host: a.API.Host, Path: prefix}
		}
	}
	return site.JoinPath(a.Path, filesPaths[provider], commit).String()
}
