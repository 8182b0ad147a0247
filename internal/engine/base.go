package engine

import (
	"context"
	"errors"
	"fmt"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/change/delta"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/plan"
	"renderplan.dev/renderplan/internal/publish"
	"renderplan.dev/renderplan/internal/source"
	"renderplan.dev/renderplan/internal/source/target"
)

// A Base is an earlier commit of the source, whose render takes the place of what is published.
type Base struct {
	Commit string
	Tree   *source.Snapshot
	// Plan is the plan as it was in that commit, or nil for the current one.
	Plan *plan.Plan
	// PlanError is why the commit's own plan could not be loaded.
	PlanError error
}

// DiffBase compares the render of Run.SourceDir with that of the base. If a gate
// stops a finished render, it returns the preview together with the error.
func (e *Engine) DiffBase(ctx context.Context, p *plan.Plan, options Run, base Base) (Preview, error) {
	var preview Preview
	report, err := e.with(ctx, p, options, func(ctx context.Context, r *run) error {
		out, failure := r.preview(ctx)
		if out == nil {
			return failure
		}
		before, err := r.renderBase(ctx, base)
		if err == nil {
			preview, err = r.compareWithBase(ctx, out, before)
		}
		if err == nil && failure != nil {
			preview.Context.Failure = failure.Error()
		}
		return errors.Join(err, failure)
	})
	preview.Report = report
	return preview, err
}

// A baseRender is as much of a base's output as can be built.
type baseRender struct {
	*output
	commit   string
	warnings []string
	// failure is why the base could not be published, and unbuilt names the targets that are missing from output.
	failure, unbuilt error
}

// renderBase shares the run's results, so it builds only the targets that differ.
func (r *run) renderBase(ctx context.Context, base Base) (*baseRender, error) {
	b := *r
	b.tree, b.commit, b.Progress, b.report = base.Tree, nil, nil, Report{Stages: r.report.Stages}
	err := base.PlanError
	if base.Plan != nil {
		b.plan = base.Plan
		if b.rules, err = compile(b.plan); err == nil {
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
	b.tree = b.tree.WithSubmodules(ctx, b.remotes, b.plan.Source.URL.String())
	before := &baseRender{commit: base.Commit}
	if before.output, before.failure = b.render(ctx); before.output == nil {
		before.output, before.unbuilt = b.renderPartly(ctx)
	}
	before.warnings = b.report.Warnings
	r.report.Built += b.report.Built
	if before.output == nil || ctx.Err() != nil {
		return nil, fmt.Errorf("rendering the merge base %s: %w", base.Commit, errors.Join(before.unbuilt, ctx.Err()))
	}
	return before, nil
}

// renderPartly passes no gate, and leaves out the entries that match nothing. It returns
// the targets that build together with the errors of the others, or no output if it has to stop.
func (r *run) renderPartly(ctx context.Context) (*output, error) {
	var targets []target.Target
	var errs []error
	for i := range r.plan.Targets {
		found, err := target.Find(r.tree, r.plan.Targets[i:i+1], r.ownDirectories())
		if err != nil && fault.ReasonOf(err) != fault.InvalidTarget {
			errs = append(errs, err)
		}
		for _, t := range found {
			t.Entry = i
			targets = append(targets, t)
		}
	}
	results, err := r.buildAll(ctx, targets)
	if results == nil && fault.ReasonOf(err) == fault.LimitExceeded || errors.Is(err, fault.ErrPanic) {
		return nil, err
	}
	out := &output{targets: withDirectory(results)}
	_ = r.arrange(out) // It refuses an unstable chart, whose files serve a comparison all the same.
	out.sources = r.sourcesOf(out.targets)
	return out, errors.Join(append(errs, err)...)
}

func (r *run) compareWithBase(ctx context.Context, out *output, before *baseRender) (Preview, error) {
	if before.unbuilt != nil {
		r.warn(unbuiltWarning(before.unbuilt))
	}
	// A plan that moves to another repository cannot have its earlier version in this one's history.
	before.sources.Repository = out.sources.Repository
	preview, err := r.previewOver(ctx, out, &publish.State{Files: asPublished(before.files), Sources: &before.sources})
	preview.Context.BaseRevision, preview.Context.BaseWarnings = "sha1:"+before.commit, before.warnings
	return preview, err
}

func unbuiltWarning(err error) string {
	return fmt.Sprintf("what does not build at the merge base is shown as added, and its removals are not known: %v", err)
}

func asPublished(files []manifest.File) map[string]delta.PublishedFile {
	published := make(map[string]delta.PublishedFile, len(files))
	for _, f := range files {
		published[f.Path] = delta.Bytes(f.Data)
	}
	return published
}
