package forge

import (
	"net/url"
	"strings"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/giturl"
)

// An Address locates a repository on a forge.
type Address struct {
	// Site is the scheme and host of the web site, as far as the Git URL tells.
	Site url.URL
	// Path is what follows the host in the Git URL, without ".git" or outer slashes.
	Path string
	// API is the plan's apiURL, and nil if the provider is to derive it.
	API *url.URL
}

// NewAddress takes the parts of a Git URL and the plan's apiURL, which may be empty.
// The site of a repository that is reached over SSH is taken to be HTTPS on the same host.
func NewAddress(scheme, host, port, path, apiURL string) (Address, error) {
	a := Address{Path: strings.TrimSuffix(strings.Trim(path, "/"), ".git")}
	if host = strings.ToLower(host); strings.Contains(host, ":") {
		host = "[" + host + "]"
	}
	a.Site = url.URL{Scheme: "https", Host: host}
	if scheme == "http" || scheme == "https" {
		a.Site.Scheme = scheme
		if port != "" && port != giturl.DefaultPort(scheme) {
			a.Site.Host += ":" + port
		}
	}
	if !strings.Contains(a.Path, "/") {
		return Address{}, fault.New(fault.InvalidPlan, "the repository's URL must end in <owner>/<name>, not in %q", a.Path)
	}
	if apiURL == "" {
		if host == "" {
			return Address{}, fault.New(fault.InvalidPlan, "apiURL is required, since the repository's URL has no host")
		}
		return a, nil
	}
	api, err := url.Parse(strings.TrimRight(strings.TrimSpace(apiURL), "/"))
	if err != nil || api.Scheme != "https" && api.Scheme != "http" || api.Host == "" || api.User != nil || api.RawQuery != "" || api.Fragment != "" {
		return Address{}, fault.New(fault.InvalidPlan, "apiURL must be an http(s) URL without credentials or a query")
	}
	a.API = api
	return a, nil
}

// Split reads the path as <prefix>/<owner>/<name>. The prefix is empty unless the forge is under a sub-path.
func (a Address) Split() (prefix, owner, name string) {
	segments := strings.Split(a.Path, "/")
	n := len(segments)
	return strings.Join(segments[:n-2], "/"), segments[n-2], segments[n-1]
}
