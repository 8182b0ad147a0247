package engine

import (
	"context"
	"errors"
	"slices"

	"renderplan.dev/renderplan/internal/change"
	"renderplan.dev/renderplan/internal/change/delta"
	"renderplan.dev/renderplan/internal/change/review"
	"renderplan.dev/renderplan/internal/fleet"
	"renderplan.dev/renderplan/internal/manifest/finding"
	"renderplan.dev/renderplan/internal/plan"
	"renderplan.dev/renderplan/internal/publish"
)

// A Preview is what a change would do.
type Preview struct {
	Report
	Delta   *delta.Delta
	Context review.Context
	// Units are those of the render that Run.Targets matches.
	Units []fleet.Unit
	// Render is the side that has the change.
	Render *fleet.Render
	// Failure is what the change breaks, or brings in that stops a publication. The rest is compared all the same.
	Failure error
	// Standing is what fails without the change too.
	Standing error
	// Provisional is set if something that the change touches fails, on either side, in a way that a later try may not.
	Provisional bool
}

// Differs is false only if the change is known to change nothing.
func (p Preview) Differs() bool {
	return p.Delta.Differs() || slices.ContainsFunc(p.Context.Gaps, func(g finding.Gap) bool { return g.Touched })
}

// Diff compares the plan's output with what is published.
func (e *Engine) Diff(ctx context.Context, p *plan.Plan, options Run) (Preview, error) {
	return e.preview(ctx, p, options, func(ctx context.Context, r *run) (Preview, error) {
		if err := r.open(ctx); err != nil {
			return Preview{}, err
		}
		out, err := r.render(ctx, r.input())
		if err != nil {
			return Preview{}, err
		}
		state, err := r.readPublished(ctx, "")
		if err != nil {
			return Preview{}, errors.Join(out.Err(), err)
		}
		if err := claim(out, state); err != nil {
			return Preview{}, err
		}
		// Where a run would publish around failures, that is what it would change.
		if around, err := r.publishable(out); err == nil && out.Err() != nil {
			if c, err := r.compare(around.Output(), state); err == nil {
				if err := r.resolveTargets(around, c.Before); err != nil {
					return Preview{}, err
				}
				j := around.Judge(c, r.Targets, r.Edited)
				j.Failure = withFailures(around, nil)
				return r.describe(ctx, around, c, state, j)
			}
		}
		return r.describeOver(ctx, out, state)
	})
}

// Check judges the plan's render as the change from nothing.
func (e *Engine) Check(ctx context.Context, p *plan.Plan, options Run) (Preview, error) {
	return e.preview(ctx, p, options, func(ctx context.Context, r *run) (Preview, error) {
		out, err := r.needed(ctx)
		if err != nil {
			return Preview{}, err
		}
		return r.describeOver(ctx, out, &publish.State{})
	})
}

func (r *run) describeOver(ctx context.Context, out *fleet.Render, state *publish.State) (Preview, error) {
	shown, err := out.Shown()
	if err == nil && r.Secrets {
		shown, err = r.builder.ShownWithSecrets(ctx, out, nil)
	}
	if err != nil {
		return Preview{}, err
	}
	c, err := r.compare(shown.Output(), state)
	if err != nil {
		return Preview{}, errors.Join(err, out.Err())
	}
	if err := r.resolveTargets(shown, c.Before); err != nil {
		return Preview{}, err
	}
	return r.describe(ctx, shown, c, state, shown.Judge(c, r.Targets, r.Edited))
}

func (e *Engine) preview(ctx context.Context, p *plan.Plan, options Run, do func(context.Context, *run) (Preview, error)) (preview Preview, err error) {
	report, err := e.with(ctx, p, options, func(ctx context.Context, r *run) (err error) {
		preview, err = do(ctx, r)
		return err
	})
	preview.Report = report
	return preview, err
}

// describe passes the gates with the whole comparison, and then narrows it to Run.Targets.
func (r *run) describe(ctx context.Context, out *fleet.Render, c *change.Comparison, state *publish.State, j fleet.Judgement) (Preview, error) {
	hold, err := r.hold(ctx, state, c)
	if err != nil {
		return Preview{}, err
	}
	found, err := r.judge(ctx, c, nil)
	if err != nil {
		return Preview{}, err
	}
	found = c.Narrow(r.Targets, append(found, r.builder.NoEffect(ctx, out, len(state.Files) == 0)...))
	if !r.plan.HasOutput() {
		// There is nothing for a Secret to be left out of.
		j.Findings = slices.DeleteFunc(j.Findings, func(f finding.Finding) bool { return f.Code == finding.PlainSecret && f.Severity != finding.Error })
	}
	origins := r.originsOf(ctx, out, c.Delta)
	preview := Preview{Delta: c.Delta, Standing: j.Standing, Provisional: mayPass(j.Failure) || mayPass(j.Mended), Context: r.reviewContext(c, hold, slices.Concat(j.Findings, found))}
	preview.Failure = errors.Join(j.Failure, fleet.Failures(out.Refused(r.rules.Refusals(found))))
	preview.Units = slices.DeleteFunc(slices.Clone(out.Units), func(u fleet.Unit) bool { return !u.Matches(r.Targets) })
	preview.Render, preview.Context.Frozen = out, review.FrozenIn(c)
	preview.Context.Origins, preview.Context.Gaps, preview.Context.UnreadFiles = origins, j.Gaps, j.Unread
	if preview.Failure != nil {
		preview.Context.Failure, preview.Context.PreviewOnly = preview.Failure.Error(), r.Anywhere
	}
	r.builder.Locate(ctx, out, c.Delta, preview.Context.Findings)
	return preview, nil
}
