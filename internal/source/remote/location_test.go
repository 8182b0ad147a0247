package remote

import (
	"path"
	"strings"
	"testing"
)

func covers(t *testing.T, prefix, raw string) bool {
	t.Helper()
	all, err := newGrants(Access{Grants: []Grant{{Prefix: prefix}}})
	if err != nil {
		t.Fatalf("%s: %v", prefix, err)
	}
	u, err := parseURL(raw)
	if err == nil {
		_, err = all.find(withoutDots(u), location.String)
	}
	return err == nil
}

func TestPrefixes(t *testing.T) {
	for prefix, urls := range map[string]map[string]bool{
		"https://git.example.com/platform/": {
			"https://git.example.com/platform":                true,
			"https://git.example.com/platform/base.git":       true,
			"HTTPS://user:pw@GIT.example.com:443/platform/a":  true,
			"https://git.example.com/other/../platform/./a":   true,
			"https://git.example.com/%70latform/a%2Fb?ref=..": true,
			"https://git.example.com/platform-private/a":      false,
			"https://git.example.com/Platform/a":              false,
			"https://git.example.com.example.org/platform/a":  false,
			"https://git.example.com@example.org/platform/a":  false,
			"https://git.example.com:8443/platform/a":         false,
			"http://git.example.com/platform/a":               false,
			"git@git.example.com:platform/a":                  false,
			"https://git.example.com/platform/../other":       false,
			"https://git.example.com/platform/%2e%2E/other":   false,
			"https://git.example.com/platform/..%2Fother":     false,
			"https://git.example.com/platform/%252e%252e/a":   false,
			"https://git.example.com/platform/..;/other":      false,
			`https://git.example.com/platform/..\other`:       false,
			"https://git.example.com/platform%2Fa":            false,
		},
		"https://h.example.com/org/repo.git": {"https://h.example.com/org/repo": true, "https://h.example.com/org/repository": false, "https://h.example.com/org": false},
		"git@h.example.com:org":              {"ssh://deploy@h.example.com:22/org/a.git": true, "git@h.example.com:org/a": true, "ssh://h.example.com:2222/org/a": false},
		" github.com/org ":                   {"https://github.com/org/a": true, "https://github.com/organ/a": false},
		"oci://[::1]:5000":                   {"oci://[::1]:5000/a/b": true, "https://[::1]:5000/a": false},
		"file:///srv/git":                    {"file:///srv/git/a": true, "file:///srv/git/../a": false},
	} {
		for raw, want := range urls {
			if got := covers(t, prefix, raw); got != want {
				t.Errorf("%s under %s: got %v", raw, prefix, got)
			}
		}
	}
}

func TestInvalidPrefixes(t *testing.T) {
	for prefix, want := range map[string]string{
		"": "must start with", "git.example.com/a": "must start with", "ftp://h/a": "must start with", "https://": "no host",
		"https://u:hunter2@h/a": "secretRef", "https://hunter2@h/a": "secretRef", "https://h:hunter2/a": "not a valid URL",
		"https://h/a?ref=v1": "query", "https://h/a/*": "wildcard", "https://h/a//dir": "whole repositories",
	} {
		if err := CheckPrefix(prefix); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: want %q, got %v", prefix, want, err)
		}
	}
}

// Whatever is permitted still lies under the prefix for a server that decodes and cleans its path.
func FuzzPrefix(f *testing.F) {
	for _, seed := range []string{"/a", "/../b", "/%2e%2e/b", "/a%2f..%2f..%2fb", ".git/a", "x", "/.//../b", "?/../b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, rest string) {
		const prefix = "https://h.example.com/org"
		if !covers(t, prefix, prefix+rest) {
			return
		}
		u, _ := parseURL(prefix + rest)
		served := path.Clean(strings.ReplaceAll(withoutDots(u).Path, `\`, "/")) + "/"
		if u.Host != "h.example.com" || !strings.HasPrefix(served, "/org/") && !strings.HasPrefix(served, "/org.git/") {
			t.Errorf("%q is served from %s", rest, served)
		}
	})
}
