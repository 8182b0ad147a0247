package engine

import (
	"context"
	"encoding/json"
	"slices"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/internal/delta"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/plan"
	"renderplan.dev/renderplan/internal/remote"
	"renderplan.dev/renderplan/internal/render"
	"renderplan.dev/renderplan/internal/render/trace"
	"renderplan.dev/renderplan/internal/review"
	"renderplan.dev/renderplan/internal/source"
	"renderplan.dev/renderplan/internal/target"
)

// A Rendering is a plan's output, without change filters.
type Rendering struct {
	Report
	Files []manifest.File
	// Edits is filled with Run.Explain, in the order of the targets.
	Edits []TargetEdits
}

// TargetEdits are what setters, replacements and field filters matched in one target.
type TargetEdits struct {
	Target string
	Edits  []manifest.Edit
}

// Render builds the plan's output. It reads nothing that is published.
func (e *Engine) Render(ctx context.Context, p *plan.Plan, options Run) (Rendering, error) {
	var rendering Rendering
	report, err := e.with(ctx, p, options, func(ctx context.Context, r *run) error {
		if err := r.open(ctx); err != nil {
			return err
		}
		out, err := r.render(ctx)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(r.rules.entries, func(e entryRules) bool { return len(e.changeFilters) > 0 }) {
			r.warn("change filters are skipped, since render reads no published output; `renderplan diff` applies them")
		}
		rendering.Files = out.files
		for _, b := range out.targets {
			rendering.Edits = append(rendering.Edits, TargetEdits{Target: b.Dir, Edits: b.Edits})
		}
		return nil
	})
	rendering.Report = report
	return rendering, err
}

// RenderDir builds a directory as `kustomize build` does: with no plan and no checks.
func (e *Engine) RenderDir(ctx context.Context, dir string, keepIntegerKeys, unrestricted bool) ([]manifest.Rendered, []string, error) {
	tree, relative, err := source.Enclosing(dir, e.options.Limits)
	if err != nil {
		return nil, nil, err
	}
	kind, err := target.KindOf(tree, relative, dir)
	if err != nil {
		return nil, nil, err
	}
	settings, err := json.Marshal(render.Settings{Secrets: v1alpha1.SecretsAllow, KeepIntegerKeys: keepIntegerKeys, Unrestricted: unrestricted})
	if err != nil {
		return nil, nil, err
	}
	remotes, err := e.fetcher.Session(remote.Access{Anywhere: true})
	if err != nil {
		return nil, nil, err
	}
	defer remotes.Close()
	job := render.Job{Dir: relative, Kind: kind, Settings: settings, Limits: e.options.Limits}
	result, err := build(ctx, &trace.Origin{Source: tree, Remotes: remotes}, e.pool.Lane(), job)
	for _, pin := range result.Trace.Pins {
		if pin.Warning != "" {
			result.Warnings = append(result.Warnings, pin.Warning)
		}
	}
	return result.Objects, result.Warnings, err
}

// A Preview is what Publish would change.
type Preview struct {
	Report
	Delta   *delta.Delta
	Context review.Context
}

// Diff compares the plan's output with what is published.
func (e *Engine) Diff(ctx context.Context, p *plan.Plan, options Run) (Preview, error) {
	var preview Preview
	report, err := e.with(ctx, p, options, func(ctx context.Context, r *run) error {
		if err := r.open(ctx); err != nil {
			return err
		}
		out, err := r.render(ctx)
		if err != nil {
			return err
		}
		published, err := r.published()
		if err != nil {
			return err
		}
		state, err := published.Read(ctx, "")
		if err != nil {
			return err
		}
		c, err := r.compare(out, state)
		if err != nil {
			return err
		}
		preview.Delta, preview.Context = c.delta, r.reviewContext(c, r.heldDeletions(ctx, out, state, c.delta))
		return nil
	})
	preview.Report = report
	return preview, err
}
