package fleet

import (
	"bytes"
	"slices"
	"strings"

	"renderplan.dev/renderplan/internal/base/giturl"
	"renderplan.dev/renderplan/internal/follow"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// SyncsBranch reports whether an Application or a GitRepository names this branch of the plan's repository.
// A GitRepository counts even if nothing in the render uses it, since an object in another repository may.
func (r *Render) SyncsBranch(branch string) bool {
	names := func(url string, refs ...string) bool {
		return slices.ContainsFunc(refs, func(ref string) bool { return strings.TrimPrefix(ref, "refs/heads/") == branch }) &&
			slices.ContainsFunc(r.plan.SourceURLs(), func(own string) bool { return giturl.Same(own, url) })
	}
	syncs := func(o manifest.Rendered) bool {
		if o.ID.Kind != follow.Application && o.ID.Kind != "GitRepository" || !bytes.Contains(o.Text, []byte(branch)) {
			return false
		}
		roots, _ := yamltext.ParseObject(o.Text, r.input.limits) // A build has written it.
		return slices.ContainsFunc(roots, func(root *yamltext.Node) bool {
			spec := root.Get("spec")
			return names(spec.Text("url"), spec.Text("ref", "branch"), spec.Text("ref", "name")) ||
				slices.ContainsFunc(append([]*yamltext.Node{spec.Get("source")}, spec.Elements("sources")...), func(source *yamltext.Node) bool {
					return names(source.Text("repoURL"), source.Text("targetRevision"))
				})
		})
	}
	return slices.ContainsFunc(r.Units, func(u Unit) bool { return u.Cluster != "" && slices.ContainsFunc(u.Objects, syncs) })
}
