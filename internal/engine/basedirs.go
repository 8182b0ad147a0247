package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/change/review"
	"renderplan.dev/renderplan/internal/plan"
	"renderplan.dev/renderplan/internal/publish"
	"renderplan.dev/renderplan/internal/source"
	"renderplan.dev/renderplan/internal/source/remote"
	"renderplan.dev/renderplan/internal/source/target"
)

// DiffDirs is DiffBase for directories of the working tree at Run.SourceDir. It
// builds them as RenderDir does, with no plan and no checks. One side may lack a directory.
func (e *Engine) DiffDirs(ctx context.Context, dirs []string, unrestricted bool, options Run, base Base) (Preview, error) {
	r := &run{
		Engine: e, Run: options, report: Report{Stages: map[Stage]time.Duration{}},
		plan: &plan.Plan{Targets: []plan.Target{{}}}, rules: &rules{entries: []entryRules{{settings: dirSettings(false, unrestricted)}}},
	}
	defer r.close()
	var err error
	if r.remotes, err = e.fetcher.Session(remote.Access{Anywhere: true}); err != nil {
		return Preview{}, err
	}
	if r.tree, err = source.FromDir(options.SourceDir, e.options.Limits); err != nil {
		return Preview{}, err
	}
	now, earlier, err := dirTargets(r.tree, base.Tree, dirs)
	if err != nil {
		return Preview{}, err
	}

	out, err := r.renderDirs(ctx, now)
	if err != nil {
		return Preview{}, err
	}
	r.report.Warnings = gather(out.targets, func(b built) []string { return b.Warnings })
	r.pinsOf(out.targets)
	b := *r
	b.tree, b.Progress, b.report.Warnings = base.Tree, nil, nil
	before, err := b.renderDirs(ctx, earlier)
	if ctx.Err() != nil {
		return Preview{}, ctx.Err()
	} else if err != nil {
		r.warn(unbuiltWarning(err))
	}

	state := &publish.State{Files: asPublished(before.files), Sources: &before.sources}
	c, err := r.compare(out, state)
	if err == nil {
		err = c.Narrow(state.Files, state.Sources, r.Targets)
	}
	if err != nil {
		return Preview{}, err
	}
	origins := r.originsOf(ctx, out, c.Delta)
	return Preview{Report: r.report, Delta: c.Delta, Context: review.Context{
		Origins:      origins,
		BaseRevision: "sha1:" + base.Commit, Warnings: r.report.Warnings, BaseWarnings: gather(before.targets, func(b built) []string { return b.Warnings }),
	}}, nil
}

// dirTargets refuses a directory that neither tree can build.
func dirTargets(tree, base *source.Snapshot, dirs []string) (now, earlier []target.Target, _ error) {
	for _, dir := range slices.Compact(slices.Sorted(slices.Values(dirs))) {
		kind, err := target.KindOf(tree, dir, dir)
		if err == nil {
			now = append(now, target.Target{Dir: dir, Kind: kind, Into: dir, Root: dir})
		}
		baseKind, baseErr := target.KindOf(base, dir, dir)
		if baseErr == nil {
			earlier = append(earlier, target.Target{Dir: dir, Kind: baseKind, Into: dir, Root: dir})
		}
		if err != nil && (baseErr != nil || fault.ReasonOf(err) != fault.InvalidTarget) {
			return nil, nil, err
		}
	}
	return now, earlier, nil
}

// renderDirs returns the targets that build, together with the errors of the others.
func (r *run) renderDirs(ctx context.Context, targets []target.Target) (*output, error) {
	results, err := r.buildAll(ctx, targets)
	out := &output{targets: results, sources: r.sourcesOf(results)}
	return out, errors.Join(err, r.arrange(out))
}
