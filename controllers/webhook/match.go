package webhook

import (
	"strings"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/internal/base/giturl"
	"renderplan.dev/renderplan/internal/base/versions"
)

// Subscription returns the key of the repository whose pushes a plan wants to
// hear of, or "" if it has not opted in.
func Subscription(rp *v1alpha1.RenderPlan) string {
	if rp.Spec.Source.Webhook == nil {
		return ""
	}
	return giturl.Identity(rp.Spec.Source.URL)
}

// addresses reports whether the plan takes this kind of delivery.
func (d delivery) addresses(source v1alpha1.Source) bool {
	return !d.pullRequest || source.PullRequests != nil
}

// concerns reports whether a plan that d addresses has something to do after it. Anyone
// can cause the events of a fork's pull request, and so use up the forge's rate limit.
func (d delivery) concerns(source v1alpha1.Source) bool {
	return (!d.fork || source.PullRequests.Forks) && d.moves(source.Ref)
}

// moves reports whether the push can have changed the commit that ref names.
func (d delivery) moves(ref *v1alpha1.GitRef) bool {
	branch, isBranch := strings.CutPrefix(d.ref, "refs/heads/")
	tag, isTag := strings.CutPrefix(d.ref, "refs/tags/")
	switch {
	case ref == nil || *ref == v1alpha1.GitRef{}:
		return isBranch && (d.defaultBranch == "" || d.defaultBranch == branch)
	case ref.Branch != "":
		return isBranch && (ref.Branch == branch || ref.Branch == d.ref)
	case ref.Tag != "":
		return isTag && (ref.Tag == tag || ref.Tag == d.ref)
	case ref.SemVer != "":
		return isTag && versions.InRange(tag, ref.SemVer)
	default:
		return false
	}
}
