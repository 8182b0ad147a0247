package engine

import (
	"context"

	"renderplan.dev/renderplan/internal/plan"
	"renderplan.dev/renderplan/internal/source"
	"renderplan.dev/renderplan/internal/source/target"
	"renderplan.dev/renderplan/internal/source/trace"
	"renderplan.dev/renderplan/internal/worker"
)

// Discover reads the repository in dir, and suggests targets for it.
func (e *Engine) Discover(ctx context.Context, dir string) (*worker.Discovery, error) {
	tree, err := source.FromDir(dir, e.options.Limits)
	if err != nil {
		return nil, err
	}
	// What the scan passes over, such as a link out of the repository, does not fail it.
	recorder := (&trace.Origin{Source: tree}).NewRecorder(ctx, nil)
	result, err := e.pool.NewRunQueue().Build(ctx, worker.Job{Kind: worker.Discover, Limits: e.options.Limits}, recorder)
	return result.Discovery, err
}

// A Trial is what a plan's builds came to, each by itself.
type Trial struct {
	// Unfollowed has a warning for each object that cannot be followed.
	Unfollowed []string
	Objects    int
	// Rendered counts the targets that were built, and Remote those that need a remote which the plan does not permit.
	Rendered, Remote int
	// Prefixes are the entries of build.remotes that would permit them.
	Prefixes []string
	// Failures are the other builds that failed.
	Failures []error
	// Read has the files that some build read.
	Read map[string]bool
}

// Try builds a plan's targets from the working tree in dir, and goes on past those that fail.
func (e *Engine) Try(ctx context.Context, p *plan.Plan, dir string) (Trial, error) {
	trial := Trial{Read: map[string]bool{}}
	report, err := e.with(ctx, p, Run{SourceDir: dir}, func(ctx context.Context, r *run) error {
		if err := r.open(ctx); err != nil {
			return err
		}
		targets, err := target.Find(r.tree, p.Targets, nil)
		if err != nil {
			return err
		}
		tasks, err := r.runAll(ctx, targets)
		for _, t := range tasks {
			trial.add(r, t)
		}
		trial.Prefixes = r.missingPrefixes(tasks)
		return err
	})
	trial.Unfollowed = report.Warnings
	return trial, err
}

func (trial *Trial) add(r *run, t *task) {
	for _, read := range t.result.Trace.Reads {
		trial.Read[read.Path] = trial.Read[read.Path] || read.Content != ""
	}
	switch {
	case len(r.missingPrefixes([]*task{t})) > 0:
		trial.Remote++
	case t.err != nil:
		trial.Failures = append(trial.Failures, t.failure())
	case t.Into != "":
		trial.Rendered++
		trial.Objects += len(t.result.Objects)
	}
}
