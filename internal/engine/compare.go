package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"renderplan.dev/renderplan/internal/base/giturl"
	"renderplan.dev/renderplan/internal/base/phrase"
	"renderplan.dev/renderplan/internal/change"
	"renderplan.dev/renderplan/internal/check"
	"renderplan.dev/renderplan/internal/fleet"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/finding"
	"renderplan.dev/renderplan/internal/publish"
)

// claim counts the files that the render would adopt as published, so that change
// filters, gates and reviewers see what they hold. It fails as publishing would.
func claim(out *fleet.Render, state *publish.State) error {
	if state.Claim == nil {
		return nil
	}
	adopted, err := state.Claim(out.Output().Files)
	maps.Copy(state.Files, adopted)
	return err
}

// compare applies the change filters to a render, and compares it with what is published.
func (r *run) compare(render change.Render, state *publish.State) (*change.Comparison, error) {
	defer r.timed(StageCheck)()
	if len(render.Gaps) > 0 && state.Lost != nil {
		return nil, fmt.Errorf("%w: the registry has lost the published files", change.ErrCannotKeep)
	}
	published := change.Published{Files: state.Files}
	if state.Sources != nil {
		published.Sources = *state.Sources
	}
	if r.isSource(published.Sources.Repository) {
		published.Sources.Repository = render.Sources.Repository
	}
	c, err := change.Compare(published, render, r.options.Limits)
	if err != nil {
		return nil, err
	}
	if r.warn(c.Warnings...); len(c.Kept) > 0 {
		r.report.Kept = c.Kept
		r.warn("because a target failed, these directories stay as they are published: " + strings.Join(phrase.First(c.Kept, 10), ", "))
	}
	return c, nil
}

func (r *run) subject(c *change.Comparison) check.Subject {
	return check.Subject{Comparison: c, Spec: r.plan.Spec, Limits: r.options.Limits}
}

// judge returns the findings of a change, beside those of its render. recall may be nil.
func (r *run) judge(ctx context.Context, c *change.Comparison, recall *check.Recall) ([]finding.Finding, error) {
	defer r.timed(StageCheck)()
	subject := r.subject(c)
	subject.Done, subject.Recall = ctx.Done(), recall
	found, err := check.Findings(subject)
	return r.selectable(c, found), cmp.Or(ctx.Err(), err)
}

// selectable gives the findings what only checks.ignore reads: what applies their targets, and what their objects were called at first.
func (r *run) selectable(c *change.Comparison, findings []finding.Finding) []finding.Finding {
	if len(r.plan.Spec.Checks.Ignore) == 0 {
		return findings
	}
	for i, f := range findings {
		findings[i].Applier = cmp.Or(c.After.Applier(f.Target), c.Before.Applier(f.Target))
		for _, o := range c.After.Objects(f.Target) {
			if o.ID == f.Object && len(o.Previous) > 0 && f.Aim == (manifest.ID{}) {
				findings[i].Aim = o.ID
				findings[i].Aim.Name = o.Previous[0].Name
			}
		}
	}
	return findings
}

// isSource reports whether a recorded repository is the plan's source, or one of its aliases.
func (r *run) isSource(repository string) bool {
	return slices.ContainsFunc(r.plan.SourceURLs(), func(url string) bool { return giturl.Identity(url) == repository })
}
