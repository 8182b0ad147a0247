package local

import (
	"context"
	"path/filepath"

	"renderplan.dev/renderplan/internal/base/giturl"
)

// Origin is the URL of the remote named origin, without a password. It is empty if there is none that a plan can use.
func (r Repository) Origin(ctx context.Context) string {
	remote, err := r.output(ctx, "config", "--get", "remote.origin.url")
	if err != nil {
		return ""
	}
	if filepath.IsAbs(remote) {
		remote = "file://" + filepath.ToSlash(remote)
	}
	url, err := giturl.Parse(remote)
	if err != nil {
		return ""
	}
	return url.String()
}
