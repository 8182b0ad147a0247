package engine

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/internal/base/distinct"
	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/change"
	"renderplan.dev/renderplan/internal/change/cluster"
	"renderplan.dev/renderplan/internal/fleet"
	"renderplan.dev/renderplan/internal/git/gitrepo"
	"renderplan.dev/renderplan/internal/plan"
	"renderplan.dev/renderplan/internal/publish/lock"
	"renderplan.dev/renderplan/internal/source"
)

// input is what the run's open source is rendered from.
func (r *run) input() fleet.Input {
	if r.results == nil {
		r.results = &fleet.Memory{}
	}
	return fleet.Input{
		Tree: r.tree, Remotes: r.remotes, DefaultBranch: r.defaultBranch(), HoldsOutput: r.onSourceBranch(),
		Memory: r.results, NoCache: r.NoCache, Explain: r.Explain, Progress: r.Progress, Reserve: r.memory.Cover,
	}
}

// render builds what it can, and reports on it.
func (r *run) render(ctx context.Context, in fleet.Input) (*fleet.Render, error) {
	defer r.timed(StageBuild)()
	out, err := r.builder.Render(ctx, r.rules, in)
	if err == nil {
		r.count(out)
	}
	return out, err
}

func (r *run) count(out *fleet.Render) {
	failed, _ := out.Count(fleet.Failed)
	r.report.Targets, r.report.Objects = out.Count(fleet.Built)
	r.report.Unfollowed, _ = out.Count(fleet.Unfollowed)
	r.report.Moves, r.report.Unfetched = out.Moves(), out.Unfetched()
	r.report.Targets, r.report.Built = r.report.Targets+failed, r.report.Built+out.Builds
	r.report.Warnings = distinct.Append(r.report.Warnings, out.Warnings...)
}

// resolveTargets turns the names among Run.Targets into directories. published may be nil.
func (r *run) resolveTargets(out *fleet.Render, published *cluster.View) (err error) {
	if len(r.Targets) == 0 {
		return nil
	}
	known := fleet.CatalogOf(out)
	if published != nil {
		known = known.WithPublished(published)
	}
	if r.Targets, err = known.Resolve(r.Targets); err != nil {
		r.report.Unfetched = nil // They are not why the run fails.
	}
	return err
}

// needed renders the working tree, or else the plan's source, as far as Run.Targets needs, and resolves those.
func (r *run) needed(ctx context.Context) (out *fleet.Render, err error) {
	if err := r.open(ctx); err != nil {
		return nil, err
	}
	defer r.timed(StageBuild)()
	if out, r.Targets, err = r.builder.RenderChosen(ctx, r.rules, r.input(), r.Targets); err == nil {
		r.count(out)
	}
	return out, err
}

// chosen is needed with the other units deferred.
func (r *run) chosen(ctx context.Context) (*fleet.Render, error) {
	out, err := r.needed(ctx)
	if err != nil {
		return nil, err
	}
	return out.Only(r.Targets), nil
}

// publishable is the one rule for a render with failures: it is an error, unless the plan lets the failed units keep their published files.
func (r *run) publishable(out *fleet.Render) (*fleet.Render, error) {
	if r.plan.Spec.OnTargetError == v1alpha1.TargetErrorKeepPublished {
		return out.Around()
	}
	return out, out.Err()
}

// renderPublishable takes the units that are named as failed, and does not build them.
func (r *run) renderPublishable(ctx context.Context, failed []string) (*fleet.Render, error) {
	in := r.input()
	in.Failed = failed
	out, err := r.render(ctx, in)
	if err != nil {
		return nil, err
	}
	r.fetched = r.fetched || len(out.Used()) > 0
	return r.publishable(out)
}

// withFailures is the error of a run that has come to err with the rest of a render.
func withFailures(out *fleet.Render, err error) error {
	switch failed := fleet.Failures(out.Units); {
	case failed == nil:
		return err
	case errors.Is(err, change.ErrCannotKeep):
		return fault.New(fault.ReasonOf(failed), "%w\n%s", failed, err.Error())
	case err != nil:
		return errors.Join(err, failed)
	default:
		return fmt.Errorf("these targets keep their published files, and do not stop the others: %w", failed)
	}
}

// defaultBranch is the source's, or "" if that is not known or not needed.
func (r *run) defaultBranch() string {
	switch {
	case !slices.ContainsFunc(r.plan.Targets, plan.Target.Follows):
		return ""
	case r.listing != nil:
		head, _ := r.listing.Resolve(gitrepo.Ref{}) // a remote need not have a HEAD
		return head.Name
	case r.Branches.Default == "" && r.Branches.Current != "" && r.plan.Ref == gitrepo.Ref{}:
		r.warn(fmt.Sprintf("the source's default branch is not known, so the working tree is taken to be the branch %s: "+
			"set spec.source.ref.branch, or run `git remote set-head origin --auto`", r.Branches.Current))
		return r.Branches.Current
	default:
		return r.Branches.Default
	}
}

// onSourceBranch reports whether the plan's output lands in the tree that it builds.
func (r *run) onSourceBranch() bool {
	git := r.plan.Git
	if git == nil || !git.InSource {
		return false
	}
	if r.plan.Ref.Branch == git.Branch || r.revision.IsBranch() && r.revision.Name == git.Branch {
		return true
	}
	// A working tree or a tag names no branch, but may hold an earlier render.
	has, _ := r.tree.Has(path.Join(git.Path, lock.Path(r.plan.Namespace, r.plan.Name)), source.File)
	return has
}

// Inspect calls use with all that can be built of the plan, as far as Run.Targets needs. It reads nothing that is published.
func (e *Engine) Inspect(ctx context.Context, p *plan.Plan, options Run, use func(context.Context, *fleet.Builder, *fleet.Render) error) (Report, error) {
	return e.with(ctx, p, options, func(ctx context.Context, r *run) error {
		out, err := r.chosen(ctx)
		if err != nil {
			return err
		}
		return use(ctx, r.builder, out)
	})
}

// Render builds the plan's output, without change filters, and writes it to Run.OutputDir if that is set. Any failure is an error.
func (e *Engine) Render(ctx context.Context, p *plan.Plan, options Run) (out *fleet.Render, report Report, err error) {
	report, err = e.with(ctx, p, options, func(ctx context.Context, r *run) (err error) {
		if out, err = r.chosen(ctx); err == nil {
			err = out.Err()
		}
		if err == nil && r.plan.Spec.Checks.Schemas != v1alpha1.SchemasSkip {
			err = r.admit(ctx, out)
		}
		if err != nil {
			return err
		}
		if r.rules.HasChangeFilters() {
			r.warn("change filters are skipped, since render reads no published output; `renderplan diff` applies them")
		}
		if r.OutputDir != "" {
			return r.writeDirectory(ctx, out)
		}
		return nil
	})
	return out, report, err
}
