package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"renderplan.dev/renderplan/internal/base/distinct"
	"renderplan.dev/renderplan/internal/base/version"
	"renderplan.dev/renderplan/internal/change"
	"renderplan.dev/renderplan/internal/change/review"
	"renderplan.dev/renderplan/internal/check"
	"renderplan.dev/renderplan/internal/manifest/finding"
	"renderplan.dev/renderplan/internal/plan"
	"renderplan.dev/renderplan/internal/publish"
	"renderplan.dev/renderplan/internal/publish/branch"
)

// Publish makes one run of the plan.
func (e *Engine) Publish(ctx context.Context, p *plan.Plan, options Run) (Report, error) {
	if options.Started != nil {
		options.Started = sync.OnceFunc(options.Started)
	}
	return e.with(ctx, p, options, func(ctx context.Context, r *run) error {
		for {
			if err := r.publish(ctx); !errors.Is(err, errSourceMoved) {
				return err
			}
		}
	})
}

func (r *run) publish(ctx context.Context) error {
	if err := r.permit(nil); err != nil {
		return err
	}
	heads, err := r.list(ctx)
	if err != nil {
		return err
	}
	last := r.recall()
	if r.upToDate(ctx, last, heads) {
		return r.repeat(last)
	}
	if r.Started != nil {
		r.Started()
	}
	if err := r.fetch(ctx); err != nil {
		return err
	}
	out, writtenAt, err := r.publishPart(ctx, last.Checkpoint, heads)
	r.report.Partial = !errors.Is(err, branch.ErrWholeNeeded)
	if !r.report.Partial {
		r.report.Targets, r.report.Objects, r.report.Unfollowed, r.report.Warnings, r.noted = 0, 0, 0, nil, nil
		out, writtenAt, err = r.publishWhole(ctx, heads)
	}
	if err == nil {
		err = r.checkNotOvertaken(ctx, out.Render, writtenAt)
	}
	if errors.Is(err, errSourceMoved) {
		r.startOver()
		return err
	}
	r.warn(r.notices...)
	if out != nil && len(out.FailedNames()) > 0 {
		// Like a failed render, it has no list of all the remotes that it depends on.
		out, err = nil, withFailures(out.Render, err)
	}
	r.remember(last, out, heads, err)
	return err
}

func (r *run) publishWhole(ctx context.Context, heads []string) (_ *output, writtenAt time.Time, _ error) {
	render, err := r.renderPublishable(ctx, nil)
	if err != nil {
		return nil, writtenAt, err
	}
	out := &output{Render: render}
	r.rendered = r.report
	destinations, err := r.destinations()
	if err == nil {
		writtenAt, err = r.deliver(ctx, out, destinations, heads)
	}
	return out, writtenAt, err
}

// deliver publishes to Git and then to the registry, and updates heads. It returns a time after the last write.
func (r *run) deliver(ctx context.Context, out *output, destinations []destination, heads []string) (writtenAt time.Time, _ error) {
	defer r.timed(StagePublish)()
	var inGit *change.Comparison
	for i, d := range destinations {
		var proposed *change.Comparison
		outcome, err := d.Publish(ctx, func(ctx context.Context, state *publish.State) (proposal publish.Proposal, err error) {
			var found []finding.Finding
			proposed, found, err = r.compareAfter(ctx, inGit, out, state)
			// What may be removed, and what a held field or a check may refer to, depends on the other targets too.
			if out.from != nil && (err != nil || len(proposed.Delta.Removed()) > 0 || check.TakesAway(proposed) || check.NeedsWhole(r.subject(proposed))) {
				err = branch.ErrWholeNeeded
			}
			if err != nil {
				return proposal, err
			}
			return r.propose(ctx, out, state, proposed, found)
		})
		r.report.Retries += outcome.Retries
		if err != nil && inGit != nil {
			return writtenAt, fmt.Errorf("the render is in Git as commit %s, but not yet in the registry: %w", r.report.Commit, err)
		}
		if err != nil {
			return writtenAt, err
		}
		inGit, heads[i], writtenAt = proposed, outcome.Head, cmp.Or(outcome.WrittenAt, time.Now())
		r.record(d, outcome, proposed)
	}
	return writtenAt, nil
}

// compareAfter gives the registry the very files that went to Git, held values included. A unit that the cluster would refuse fails like any other.
func (r *run) compareAfter(ctx context.Context, inGit *change.Comparison, out *output, state *publish.State) (*change.Comparison, []finding.Finding, error) {
	// Without adopt there is nothing to claim, and the destination finds any conflict itself. A part's files are owned already.
	if git := r.plan.Spec.Output.Git; git != nil && git.Adopt && out.from == nil {
		if err := claim(out.Render, state); err != nil {
			return nil, nil, err
		}
	}
	render := out.files()
	if inGit != nil {
		render.Files, render.Sources, render.Filters, render.Gaps = inGit.Files, inGit.Sources, nil, nil
		c, err := r.compare(render, state)
		if err == nil {
			c.Files, c.Sources, c.Held = inGit.Files, inGit.Sources, inGit.Held
		}
		return c, nil, err
	}
	c, err := r.compare(render, state)
	if err != nil {
		return nil, nil, err
	}
	found, err := r.judge(ctx, c, nil)
	if refusals := r.rules.Refusals(found); err == nil && len(out.Refused(refusals)) > 0 {
		around, err := r.publishable(out.Refuse(refusals))
		if err != nil || out.from != nil {
			return nil, nil, cmp.Or(err, branch.ErrWholeNeeded)
		}
		out.Render = around
		return r.compareAfter(ctx, nil, out, state)
	}
	return c, found, err
}

// propose passes the gates that depend on what is published.
func (r *run) propose(ctx context.Context, out *output, state *publish.State, c *change.Comparison, found []finding.Finding) (publish.Proposal, error) {
	hold, err := r.hold(ctx, state, c)
	if err = cmp.Or(err, r.settleDoubt(ctx, out.Render, state)); err != nil {
		return publish.Proposal{}, err
	}
	j := out.Judge(c, nil, nil)
	r.report.Warnings = distinct.Append(r.report.Warnings, r.rules.Objections(found)...)
	c.DropUnseen()
	// A branch was read before this look, and is written only if it has not
	// moved since. So no newer commit can be undone. Plans that share a push share the look.
	if len(c.Delta.Files) > 0 || state.Sources == nil || !state.Sources.Equal(c.Sources) || r.reviewed() {
		if err := r.checkCurrent(ctx, out.Render, cmp.Or(state.ReadAt, time.Now())); err != nil {
			return publish.Proposal{}, err
		}
	}
	if hold != nil && r.holdStops() {
		return publish.Proposal{}, hold.Err(r.Approve)
	}
	provenance := publish.Provenance{
		Plan: r.plan.ID(), SourceURL: r.plan.Source.URL.String(), SourceRevision: r.revision.String(),
		PlanDigest: r.plan.Digest, RendererVersion: version.String(), RendererBuild: version.Fingerprint(), Failed: out.FailedNames(),
	}
	for _, pin := range out.pins() {
		provenance.Inputs = append(provenance.Inputs, pin.String())
	}
	r.provenance = &provenance
	return publish.Proposal{Files: c.Files, Sources: c.Sources, Provenance: provenance, Describe: sync.OnceValues(func() (review.Description, error) {
		// A commit tells only what it brings in. Nothing records which of the render's own findings are new.
		findings, gaps := slices.DeleteFunc(slices.Clone(found), func(f finding.Finding) bool { return !f.New }), j.Touched()
		if r.reviewed() {
			findings, gaps = slices.Concat(j.Findings, found), j.Gaps
		}
		about := r.reviewContext(c, hold, findings)
		about.Gaps, about.Commits = gaps, r.sourceCommits(ctx, out.Render, c, state)
		return review.Describe(c.Delta, about)
	})}, nil
}

// holdStops is false if held removals go into a pull request, whose merging approves them.
func (r *run) holdStops() bool {
	git := r.plan.Spec.Output.Git
	return r.plan.HasOutput() && (git == nil || git.PullRequest == nil)
}

// reviewed reports whether a run writes even where the files are the same: it
// closes a pull request, or moves Promoter's note.
func (r *run) reviewed() bool {
	git := r.plan.Spec.Output.Git
	return git != nil && (git.Promoter != nil || git.PullRequest != nil)
}

func (r *run) reviewContext(c *change.Comparison, hold *check.Hold, findings []finding.Finding) review.Context {
	about := review.Context{
		SourceRevision: r.report.SourceRevision, Template: r.template, Hold: (*review.DeletionHold)(hold), Held: len(c.Held), Ignore: r.plan.Ignore, Warnings: r.report.Warnings,
	}
	if r.plan.Name != "" {
		about.Plan, about.SourceURL = r.plan.ID(), r.plan.Source.URL.String()
	}
	for _, f := range finding.Each(finding.OutputWarning, r.noted...) {
		f.New = true
		findings = append(findings, f)
	}
	about.Findings, about.Hidden = r.rules.Visible(r.selectable(c, findings))
	about.Owners = review.OwnersOf(c, about.Findings)
	return about
}

func (r *run) record(d destination, outcome publish.Outcome, proposed *change.Comparison) {
	if d.registry {
		r.report.OCIDigest = outcome.Revision
	} else {
		r.report.Commit, r.report.PullRequest = outcome.Revision, outcome.PullRequest
	}
	r.report.Changed = r.report.Changed || outcome.Changed
	r.held, r.report.Held, r.spent = proposed.Held, len(proposed.Held), proposed.Sources.Spent
	r.notices = append(r.notices, outcome.Warnings...)
}

// Remove takes the plan's files out of Git. An artifact stays.
func (e *Engine) Remove(ctx context.Context, p *plan.Plan) (Report, error) {
	if p.Git == nil {
		return Report{}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, p.Spec.Timeout.Duration)
	defer cancel()
	outcome, err := branch.New(e.git, branchConfig(p)).Remove(ctx, p.Repository())
	return Report{Commit: outcome.Revision, Changed: outcome.Changed, Retries: outcome.Retries, Warnings: outcome.Warnings}, err
}
