package draft

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/internal/base/distinct"
	"renderplan.dev/renderplan/internal/base/giturl"
	"renderplan.dev/renderplan/internal/worker"
)

const placeholderURL = "https://git.example.com/you/repository.git"

// setSource takes the origin for the repository's URL. If the manifests never name that, as in a fork, they mean the URL that they name most.
func (d *Draft) setSource(origin, defaultBranch string, mentions []worker.Mention) {
	counts := map[string]int{}
	for _, m := range mentions {
		counts[giturl.Identity(m.URL)]++
	}
	own := origin
	if counts[giturl.Identity(origin)] == 0 && len(mentions) > 0 {
		own = slices.MaxFunc(mentions, func(a, b worker.Mention) int {
			return cmp.Compare(counts[giturl.Identity(a.URL)], counts[giturl.Identity(b.URL)])
		}).URL
	}
	source := &d.Spec.Source
	source.URL = cmp.Or(origin, own, placeholderURL)
	var branches []string
	for _, m := range mentions {
		if !giturl.Same(m.URL, own) && !isMirror(m.URL, own) {
			continue
		}
		if !slices.ContainsFunc(append([]string{source.URL}, source.Aliases...), func(known string) bool { return giturl.Same(known, m.URL) }) {
			source.Aliases = append(source.Aliases, m.URL)
		}
		if m.Branch != "" {
			branches = distinct.Append(branches, m.Branch)
		}
	}
	if len(branches) == 1 {
		if source.Ref = (&v1alpha1.GitRef{Branch: branches[0]}); defaultBranch != "" && defaultBranch != branches[0] {
			d.doubt("the working tree is taken to be the branch %s, which Flux syncs", branches[0])
		}
	}
	if source.URL == placeholderURL {
		d.note("Set spec.source.url: neither a Git remote named origin nor a manifest gives it.")
	}
	if len(source.Aliases) > 0 {
		d.doubt("%s is taken to be this repository, since the manifests name it with paths that exist here", strings.Join(source.Aliases, " and "))
	}
}

// isMirror reports whether two URLs have one repository's name on two hosts. On one host, the other would be a fork.
func isMirror(a, b string) bool {
	hostA, pathA, _ := strings.Cut(giturl.Identity(a), "/")
	hostB, pathB, _ := strings.Cut(giturl.Identity(b), "/")
	return hostA != hostB && path.Base(pathA) == path.Base(pathB)
}
