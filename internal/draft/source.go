package draft

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/internal/base/distinct"
	"renderplan.dev/renderplan/internal/base/giturl"
	"renderplan.dev/renderplan/internal/git/local"
	"renderplan.dev/renderplan/internal/worker"
)

const placeholderURL = "https://git.example.com/you/repository.git"

// setSource takes the origin for the repository's URL. If the manifests never name that, as in a fork, they mean the URL that they name most.
// It returns the branches that Flux's roots sync.
func (d *Draft) setSource(origin string, mentions []worker.Mention) (branches []string) {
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
	if source.URL == placeholderURL {
		d.note("Set spec.source.url: neither a Git remote named origin nor a manifest gives it.")
	}
	if len(source.Aliases) > 0 {
		d.doubt("this repository is taken to be %s too, since the manifests name paths there that exist here", strings.Join(source.Aliases, " and "))
	}
	return branches
}

// setBranch takes the tree to be the given branch, or else the one of the synced branches that there is reason for.
func (d *Draft) setBranch(branch string, synced []string, tree local.Branches) {
	oneOfSeveral := branch != "" || len(synced) > 1
	switch {
	case branch != "":
	case len(synced) == 1:
		branch = synced[0]
	case slices.Contains(synced, tree.Current):
		branch = tree.Current
	}
	if branch != "" {
		d.Spec.Source.Ref = &v1alpha1.GitRef{Branch: branch}
	}
	if branch != "" && tree.Default != "" && branch != tree.Default {
		d.doubt("the working tree is taken to be the branch %s, which a cluster syncs", branch)
	}
	if oneOfSeveral && branch != "" && branch != tree.Default {
		d.suffix = "-" + label(branch)
	}
	if len(synced) > 1 {
		d.note("The clusters sync the branches %s, and this plan is for %s. Its setters and the working tree reach no cluster of another branch: "+
			"give each branch a plan with its own source.ref.branch, targets and output.", strings.Join(synced, ", "), cmp.Or(branch, tree.Default, "the default branch"))
	}
}

func (d *Draft) branch() string { return cmp.Or(d.Spec.Source.Ref, &v1alpha1.GitRef{}).Branch }

// isMirror reports whether two URLs have one repository's name on two hosts. On one host, the other would be a fork.
func isMirror(a, b string) bool {
	hostA, pathA, _ := strings.Cut(giturl.Identity(a), "/")
	hostB, pathB, _ := strings.Cut(giturl.Identity(b), "/")
	return hostA != hostB && path.Base(pathA) == path.Base(pathB)
}
