package engine

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"renderplan.dev/renderplan/internal/base/cache"
	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/change/review"
	"renderplan.dev/renderplan/internal/git/gitrepo"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/plan"
	"renderplan.dev/renderplan/internal/publish/forge"
	"renderplan.dev/renderplan/internal/publish/forge/connect"
	"renderplan.dev/renderplan/internal/publish/preview"
	"renderplan.dev/renderplan/internal/source"
	"renderplan.dev/renderplan/internal/worker/pool"
)

// A Previewer renders the pull requests of plans' sources. So that no publication waits
// for it, it has workers of its own, within the same memory, and reads cached results without displacing any.
type Previewer struct{ engine Engine }

// NewPreviewer returns a previewer, which the caller closes before the engine.
func (e *Engine) NewPreviewer() *Previewer {
	v := &Previewer{engine: *e}
	v.engine.pool, v.engine.builds.ReadOnly = pool.New(max(1, e.pool.Size()/2), e.workerMemory), true
	return v
}

// Close stops the previewer's workers.
func (v *Previewer) Close() { v.engine.pool.Close() }

// Update brings the comments and statuses of one plan up to date. requested makes it ask the forge even if no ref has moved.
func (v *Previewer) Update(ctx context.Context, p *plan.Plan, options Run, tracker *preview.Tracker, requested bool) (preview.Outcome, error) {
	spec := p.Spec.Source.PullRequests
	c := preview.Config{
		StatusName: cmp.Or(spec.StatusName, "renderplan/"+p.ID()), Forks: spec.Forks, AlwaysSetStatus: spec.AlwaysSetStatus,
		Requested: requested, Timeout: p.Spec.Timeout.Duration,
	}
	_, err := v.engine.with(ctx, p, options, func(ctx context.Context, r *run) (err error) {
		c.Inputs, c.Credentials = r.inputs(nil), cache.KeyOf(fmt.Sprint(p.Source.Secret, p.PreviewSecret, p.Remotes))
		c.Forge, err = connect.Config{
			Field: "source.pullRequests", Provider: spec.Provider, APIURL: spec.APIURL,
			Remote: p.Source, Secret: p.PreviewSecret, Policy: r.policy, Git: r.git,
		}.Client(forge.Branches{})
		if err == nil {
			c.Listing, err = r.git.List(ctx, p.Source.WithRefs(append(sourceRefs(p.Ref), c.Forge.HeadRefs())...))
		}
		if err == nil {
			c.Branch, err = c.Listing.Resolve(p.Ref)
		}
		if err == nil && !c.Branch.IsBranch() {
			err = fault.New(fault.RefNotFound, "%s does not say which branch is its default: set source.ref.branch", p.Source.URL)
		}
		return err
	})
	if err != nil {
		return preview.Outcome{}, err
	}
	c.Render = func(ctx context.Context, mergeBase string, head gitrepo.Revision) (result preview.Result, err error) {
		about := review.Context{Plan: p.ID(), SourceRevision: "sha1:" + head.Commit, BaseRevision: "sha1:" + mergeBase}
		_, err = v.engine.with(ctx, p, options, func(ctx context.Context, r *run) (err error) {
			r.listing, r.revision, r.report.SourceRevision = c.Listing, c.Branch, about.SourceRevision
			result, err = r.previewPullRequest(ctx, mergeBase, head, about)
			return cmp.Or(err, ctx.Err())
		})
		// Publishing the commit would end in the same way.
		if reason := fault.ReasonOf(err); reason == fault.Timeout || reason == fault.SourceUnverified || reason == fault.LimitExceeded {
			return failedPreview(about, err), nil
		}
		return result, err
	}
	return tracker.Update(ctx, c)
}

// previewPullRequest compares the renders of two commits. A render that fails is a result, and no error.
func (r *run) previewPullRequest(ctx context.Context, mergeBase string, head gitrepo.Revision, about review.Context) (result preview.Result, err error) {
	if err := r.permit(nil); err != nil {
		return result, err
	}
	if err := r.fetchRevision(ctx, head); err != nil {
		return result, err
	}
	base, err := r.listing.Fetch(ctx, gitrepo.Revision{Commit: mergeBase}.Near(head))
	if err != nil {
		return result, err
	}
	defer base.Close()

	out, failure := r.render(ctx)
	if errors.Is(failure, fault.ErrPanic) || ctx.Err() != nil {
		return result, failure
	}
	before, err := r.renderBase(ctx, Base{Commit: mergeBase, Tree: source.FromCommit(base)})
	if err != nil {
		return result, err
	}
	if out != nil {
		result, err = r.describePreview(ctx, out, failure, before)
	} else {
		result = failedPreview(about, failure)
	}
	switch {
	case r.differs(ctx, out, failure, before):
	case out == nil:
		// What builds on neither side may have changed unseen, so it gets no comment and no passing status.
		result.Touched, result.Summary = false, result.Summary+", as at the merge base"
	default:
		result = preview.Result{Summary: "Nothing changes", Markdown: review.UnchangedMarkdown(about)}
	}
	result.Provisional = result.Provisional || mayPass(failure) || mayPass(before.failure)
	return result, err
}

// differs reports whether the render has other files than the base's, or ends in another way.
func (r *run) differs(ctx context.Context, out *output, failure error, before *baseRender) bool {
	if fmt.Sprint(failure) != fmt.Sprint(before.failure) {
		return true
	}
	if out == nil {
		out, _ = r.renderPartly(ctx) // its error is failure again
	}
	return out == nil || !slices.EqualFunc(out.files, before.files, func(a, b manifest.File) bool { return a.Path == b.Path && bytes.Equal(a.Data, b.Data) })
}

func (r *run) describePreview(ctx context.Context, out *output, failure error, before *baseRender) (preview.Result, error) {
	r.Origins = &Origins{}
	diff, err := r.compareWithBase(ctx, out, before)
	if err != nil {
		return failedPreview(review.Context{Plan: r.plan.ID(), SourceRevision: r.report.SourceRevision, BaseRevision: diff.Context.BaseRevision}, err), nil
	}
	result := preview.Result{Touched: true, Summary: review.Totals(diff.Delta)}
	switch {
	case failure != nil:
		diff.Context.Failure = failure.Error()
		result.Failed, result.Summary = true, failureSummary(failure)
	case diff.Context.Hold != nil && r.holdStops():
		result.Failed, result.Summary = true, "Removals need approval. "+result.Summary
	case before.unbuilt != nil:
		result.Summary = "Removals are not known, as the merge base does not build. " + result.Summary
	}
	var markdown strings.Builder
	err = review.Markdown(&markdown, diff.Delta, diff.Context)
	result.Markdown = markdown.String()
	return result, err
}

func failedPreview(about review.Context, failure error) preview.Result {
	about.Failure = failure.Error()
	return preview.Result{Touched: true, Failed: true, Provisional: mayPass(failure), Summary: failureSummary(failure), Markdown: review.FailureMarkdown(about)}
}

func failureSummary(failure error) string {
	return "Cannot be published: " + string(fault.ReasonOf(failure))
}

// mayPass reports whether there is a failure that a later try may not have.
func mayPass(failure error) bool {
	return failure != nil && fault.ReasonOf(failure).Recovery() == fault.Retry
}
