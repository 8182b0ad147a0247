package forge

import (
	"testing"

	"renderplan.dev/renderplan/internal/base/giturl"
)

func TestFilesURL(t *testing.T) {
	for _, c := range []struct{ repository, provider, apiURL, want string }{
		{"git@github.com:shop/fleet.git", "", "", "https://github.com/shop/fleet/blob/abc"},
		{"git@github.com:shop/fleet.git", "github", "https://api.github.com", "https://github.com/shop/fleet/blob/abc"},
		{"https://bot:hunter2@gitlab.com/shop/eu/fleet", "", "", "https://gitlab.com/shop/eu/fleet/-/blob/abc"},
		{"http://git.example.com:3000/shop/fleet.git", "gitea", "", "http://git.example.com:3000/shop/fleet/src/commit/abc"},
		{"ssh://git@git.example.com:2222/shop/fleet", "gitea", "https://example.com/git/api/v1", "https://example.com/git/shop/fleet/src/commit/abc"},
		{"https://git.example.com/shop/fleet", "", "", ""},
		{"file:///srv/shop/fleet", "gitea", "https://example.com/api/v1", ""},
	} {
		repository, err := giturl.Parse(c.repository)
		if got := FilesURL(repository, c.provider, c.apiURL, "abc"); err != nil || got != c.want {
			t.Errorf("%s: got %q and %v, want %q", c.repository, got, err, c.want)
		}
	}
}
