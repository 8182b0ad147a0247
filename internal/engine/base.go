package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"

	"renderplan.dev/renderplan/internal/check"
	"renderplan.dev/renderplan/internal/fleet"
	"renderplan.dev/renderplan/internal/plan"
	"renderplan.dev/renderplan/internal/publish"
	"renderplan.dev/renderplan/internal/source"
)

// A Base is an earlier commit of the source, whose render takes the place of what is published.
type Base struct {
	Commit string
	Tree   *source.Snapshot
	// Changed are the files in which the source differs from it.
	Changed []string
	// Plan is the plan as it was in that commit, or nil for the current one.
	Plan *plan.Plan
	// PlanError is why the commit's own plan could not be loaded.
	PlanError error
}

// DiffBase compares the render of Run.SourceDir with that of the base.
func (e *Engine) DiffBase(ctx context.Context, p *plan.Plan, options Run, base Base) (Preview, error) {
	return e.preview(ctx, p, options, func(ctx context.Context, r *run) (Preview, error) {
		if err := r.open(ctx); err != nil {
			return Preview{}, err
		}
		return r.diffBase(ctx, base)
	})
}

func (r *run) diffBase(ctx context.Context, base Base) (Preview, error) {
	b := *r
	b.commit, b.Progress = nil, nil
	err := base.PlanError
	if base.Plan != nil {
		b.plan = base.Plan
		if b.rules, err = fleet.Compile(b.plan); err == nil {
			err = b.permit(nil)
		}
		if err == nil {
			defer b.close()
		}
	}
	if err != nil {
		r.warn(fmt.Sprintf("the merge base is rendered with the current plan, since its own cannot be used: %v", err))
		b.plan, b.rules, b.remotes = r.plan, r.rules, r.remotes
	}
	b.tree = base.Tree.WithSubmodules(ctx, b.remotes, b.plan.Source.URL.String())
	now, earlier := fleet.Side{Plan: r.rules, Input: r.input()}, fleet.Side{Plan: b.rules, Input: b.input()}
	return r.diffSides(ctx, now, earlier, base)
}

// diffSides builds no more of the two sides than it takes to know what the change does.
func (r *run) diffSides(ctx context.Context, now, earlier fleet.Side, base Base) (Preview, error) {
	now.Only, earlier.Only = r.Targets, r.Targets
	// The output is not read, but a controller knows from its last run which approvals are used up.
	spent := r.recall().Spent
	for whole := map[string]bool{}; ; {
		built := r.timed(StageBuild)
		pair, err := r.builder.Pair(ctx, now, earlier, base.Changed, func(cluster string) bool { return r.Whole || whole[cluster] })
		if built(); err != nil {
			return Preview{}, err
		}
		if pair.NeedsOthers() {
			now.Only, earlier.Only, r.report.Built = nil, nil, r.report.Built+pair.Head.Builds
			continue
		}
		before, render := pair.Base.Published(), pair.Head.Output()
		// A plan that moves to another repository cannot have its earlier version in this one's history.
		before.Sources.Repository = render.Sources.Repository
		before.Sources.Spent = spent
		render.Confidential, render.CoversBase = append(render.Confidential, pair.Base.Confidential()...), true
		state := &publish.State{Files: before.Files, Sources: &before.Sources}
		c, err := r.compare(render, state)
		if err != nil {
			return Preview{}, errors.Join(err, pair.Head.Err())
		}
		known := len(whole)
		if maps.Copy(whole, pair.Incomplete(c.Delta, func() bool { return check.NeedsWhole(r.subject(c)) })); len(whole) > known {
			r.report.Built += pair.Head.Builds
			continue
		}
		r.count(pair.Head)
		r.warnOfOtherBranch(pair.Head)
		if err := r.resolveTargets(pair.Head, nil); err != nil {
			return Preview{}, err
		}
		preview, err := r.describe(ctx, pair.Head, c, state, pair.Judge(c.Delta, r.Targets))
		preview.Context.BaseRevision = "sha1:" + base.Commit
		return preview, err
	}
}

// warnOfOtherBranch tells of a change that is proposed for a synced branch, while the plan renders another.
func (r *run) warnOfOtherBranch(out *fleet.Render) {
	proposed := r.Branches.Current
	if rendered := cmp.Or(r.plan.Ref.Branch, r.Branches.Default, proposed); proposed != "" && proposed != rendered && out.SyncsBranch(proposed) {
		r.warn(fmt.Sprintf("the change is shown as if it went into %s, which the plan renders, and not for what syncs %s: "+
			"use a plan with that source.ref.branch", rendered, proposed))
	}
}
