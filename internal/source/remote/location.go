package remote

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/giturl"
	"renderplan.dev/renderplan/internal/base/phrase"
)

// A location is a URL in the form in which prefixes are compared.
type location struct {
	scheme, host string
	port         string   // "" for the scheme's default
	segments     []string // decoded; none is empty, "." or ".."
}

func defaultPort(scheme string) string {
	return giturl.DefaultPort(strings.Replace(scheme, "oci", "https", 1))
}

// climbPattern finds what some server would read as a step up, inside one segment.
var climbPattern = regexp.MustCompile(`(?i)(^|[/\\]|%2f|%5c)(\.|%2e){2}($|[/\\;]|%2f|%5c)`)

// parseURL also takes the forms without a scheme: git@host:path, git@host/path and github.com/path.
func parseURL(raw string) (*url.URL, error) {
	u, err := url.Parse(giturl.WithScheme(raw))
	if err != nil {
		return nil, errors.New("it is not a valid URL") // The parser's message would repeat a password.
	}
	if defaultPort(u.Scheme) == "" && u.Scheme != "file" || u.Opaque != "" {
		return nil, errors.New("it must start with https://, http://, oci://, ssh:// or file://, or have the form git@host:path")
	}
	if u.Hostname() == "" && u.Scheme != "file" {
		return nil, errors.New("it has no host")
	}
	return u, nil
}

// locate normalises a URL. It refuses a path that servers disagree on, which could seem to lie under a prefix and not do so.
func locate(u *url.URL) (location, error) {
	l := location{scheme: u.Scheme, host: strings.ToLower(u.Hostname()), port: strings.TrimLeft(u.Port(), "0")}
	if l.port == defaultPort(l.scheme) {
		l.port = ""
	}
	for escaped := range strings.SplitSeq(u.EscapedPath(), "/") {
		segment, err := url.PathUnescape(escaped)
		if err != nil || climbPattern.MatchString(segment) {
			return location{}, errors.New(`its path has a ".." segment, plain or encoded`)
		}
		if segment != "" && segment != "." {
			l.segments = append(l.segments, segment)
		}
	}
	return l, nil
}

// withoutDots resolves a URL's literal dot segments, so that what is sent is what was checked.
func withoutDots(u *url.URL) *url.URL {
	return u.ResolveReference(u)
}

func (l location) sameHost(other location) bool { return l.host == other.host && l.port == other.port }

// under compares whole segments. A repository is the same with and without .git.
func (l location) under(prefix location) bool {
	n := len(prefix.segments)
	if l.scheme != prefix.scheme || !l.sameHost(prefix) || len(l.segments) < n {
		return false
	}
	return n == 0 || slices.Equal(l.segments[:n-1], prefix.segments[:n-1]) &&
		strings.TrimSuffix(l.segments[n-1], ".git") == strings.TrimSuffix(prefix.segments[n-1], ".git")
}

func (l location) String() string {
	u := url.URL{Scheme: l.scheme, Host: l.host, Path: "/" + strings.Join(l.segments, "/")}
	if l.port != "" || strings.Contains(l.host, ":") {
		u.Host = net.JoinHostPort(l.host, cmp.Or(l.port, defaultPort(l.scheme)))
	}
	u.RawPath = "/" + strings.Join(phrase.Each(l.segments, url.PathEscape), "/")
	return u.String()
}

// parent is the prefix for a file and its neighbours.
func (l location) parent() string {
	l.segments = l.segments[:max(len(l.segments)-1, 0)]
	return strings.TrimSuffix(l.String(), "/") + "/"
}

// shown is a URL without its user and query, where credentials may be.
func shown(u *url.URL) string {
	bare := url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path, RawPath: u.RawPath}
	return bare.String()
}

// CheckPrefix validates an entry of build.remotes.
func CheckPrefix(prefix string) error {
	_, err := parsePrefix(prefix)
	return err
}

func parsePrefix(prefix string) (l location, err error) {
	u, err := parseURL(strings.TrimSpace(prefix))
	if err == nil {
		_, password := u.User.Password()
		switch {
		case password || u.User != nil && u.Scheme != "ssh":
			err = errors.New("it holds credentials; put them in a Secret and name that in secretRef")
		case u.RawQuery != "" || u.Fragment != "":
			err = errors.New("it has a query or a fragment; a prefix covers every ref")
		case strings.Contains(prefix, "*"):
			err = errors.New("it has a wildcard; a prefix covers everything below it")
		case strings.Contains(u.Path, "//"):
			err = errors.New("it names a directory with //; a prefix covers whole repositories")
		default:
			l, err = locate(withoutDots(u))
		}
	}
	if err != nil {
		return l, fault.New(fault.InvalidPlan, "not a valid prefix: %w", err)
	}
	return l, nil
}
