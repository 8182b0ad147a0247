package expand

import (
	"cmp"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
)

// A gitURL is a remote base, split as kustomize splits it.
type gitURL struct {
	repo, dir, ref string
	// marked is set if the URL says where the repository ends, or names a ref.
	marked bool
}

var (
	schemePattern = regexp.MustCompile(`(?i)^(ssh|https?|file)://`)
	userPattern   = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9-]*@`)
	gitHubPattern = regexp.MustCompile(`(?i)^github\.com[/:]`)
)

// parseGitURL accepts exactly what kustomize would try to clone.
func parseGitURL(entry string) (u gitURL, ok bool) {
	entry, query, _ := strings.Cut(entry, "?")
	if values, err := url.ParseQuery(query); err == nil {
		u.ref = cmp.Or(values.Get("ref"), values.Get("version"))
	}
	if len(entry) >= 5 && strings.EqualFold(entry[:5], "git::") {
		entry = entry[5:]
	}
	host, rest, ok := splitHost(entry)
	if !ok {
		return gitURL{}, false
	}
	repo, dir, marked := splitAtMarker(rest)
	if !marked && host != "file://" {
		segments := strings.SplitN(rest, "/", 3)
		if len(segments) < 2 {
			return gitURL{}, false
		}
		repo, dir = segments[0]+"/"+segments[1], strings.Join(segments[2:], "")
	}
	u.repo, u.dir, u.marked = host+repo, path.Clean(strings.TrimLeft(dir, "/")), marked || u.ref != ""
	return u, repo != "" && !strings.HasPrefix(u.dir+"/", "../")
}

// splitHost cuts after the separator that follows the host.
func splitHost(entry string) (host, rest string, ok bool) {
	scheme := strings.ToLower(schemePattern.FindString(entry))
	rest = entry[len(scheme):]
	if scheme == "file://" {
		return scheme, rest, true
	}
	user := userPattern.FindString(rest)
	rest = rest[len(user):]
	gitHub := gitHubPattern.MatchString(rest)
	separators := "/"
	if scheme == "" {
		if user == "" && !gitHub {
			return "", "", false
		}
		if !strings.HasPrefix(rest, ":") {
			separators = "/:"
		}
	}
	end := strings.IndexAny(rest, separators) + 1
	host, rest = rest[:end], rest[end:]
	switch {
	case gitHub && (scheme == "ssh://" || user != ""):
		return user + "github.com:", rest, true
	case gitHub:
		return "https://github.com/", rest, true
	default:
		return scheme + user + host, rest, host != ""
	}
}

// splitAtMarker cuts after Azure's _git/NAME, else at //, else after .git.
func splitAtMarker(rest string) (repo, dir string, found bool) {
	if before, after, ok := strings.Cut(rest, "_git/"); ok {
		name, dir, _ := strings.Cut(after, "/")
		return before + "_git/" + name, dir, true
	}
	if repo, dir, ok := strings.Cut(rest, "//"); ok {
		return repo, dir, true
	}
	if repo, dir, ok := strings.Cut(rest, ".git"); ok {
		return repo + ".git", dir, true
	}
	return rest, "", false
}

// isWebURL reports whether kustomize would load the path over HTTP.
func isWebURL(entry string) bool {
	u, err := url.Parse(entry)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https")
}

// hasManifestSuffix reports whether a URL's path ends as a manifest's name does.
func hasManifestSuffix(entry string) bool {
	name, _, _ := strings.Cut(entry, "?")
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name)))
}

var (
	passwordPattern = regexp.MustCompile(`(?i)(https?://|://[^/@]*:)[^/]*@`)
	refPattern      = regexp.MustCompile(`[?&]((?:ref|version)=[^&]*)`)
)

// redact removes what may be a credential from a URL: the user's part, and the query but for the ref.
func redact(entry string) string {
	bare, _, _ := strings.Cut(entry, "?")
	bare = passwordPattern.ReplaceAllStringFunc(bare, func(match string) string {
		return match[:strings.Index(match, "://")+len("://")]
	})
	if ref := refPattern.FindStringSubmatch(entry); ref != nil {
		return bare + "?" + ref[1]
	}
	return bare
}
