package follow

import (
	"slices"
	"strings"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/internal/base/giturl"
)

// IsSource reports whether a manifest that names this URL and ref means the plan's source commit.
// That is so for the source's URL or an alias, on the plan's ref or on the default branch. An empty ref is the default branch.
func (s *Settings) IsSource(url string, ref v1alpha1.GitRef, defaultBranch string) bool {
	if !slices.ContainsFunc(s.URLs, func(own string) bool { return giturl.Same(own, url) }) {
		return false
	}
	ref.Commit = strings.ToLower(ref.Commit)
	if ref == (v1alpha1.GitRef{}) || ref == s.Ref {
		return true
	}
	if defaultBranch == "" {
		// No remote was asked, so the usual names stand in.
		return ref == v1alpha1.GitRef{Branch: "main"} || ref == v1alpha1.GitRef{Branch: "master"}
	}
	return ref == v1alpha1.GitRef{Branch: defaultBranch}
}
