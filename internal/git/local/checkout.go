package local

import "context"

// Checkout returns the commit that the working tree has, and the URL of the remote `origin`.
// Both are empty if there is no such remote, or if a tracked file differs from the commit.
func (r Repository) Checkout(ctx context.Context) (url, commit string) {
	changes, errStatus := r.output(ctx, "--no-optional-locks", "status", "--porcelain", "--untracked-files=no")
	url, errRemote := r.output(ctx, "config", "--get", "remote.origin.url")
	commit, errHead := r.resolve(ctx, "HEAD")
	if changes != "" || errStatus != nil || errRemote != nil || errHead != nil {
		return "", ""
	}
	return url, commit
}
