package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"

	"golang.org/x/sync/errgroup"

	"renderplan.dev/renderplan/internal/base/cache"
	"renderplan.dev/renderplan/internal/base/version"
	"renderplan.dev/renderplan/internal/source/target"
	"renderplan.dev/renderplan/internal/source/trace"
	"renderplan.dev/renderplan/internal/worker"
	"renderplan.dev/renderplan/internal/worker/pool"
)

// A cachedBuild is a result and all that it depends on beyond its key.
type cachedBuild struct {
	worker.Result
	Trace trace.Trace
	// Setters are the values of those of Result.Markers that had one.
	Setters map[string]string `json:",omitempty"`
}

// A built is a target with its result.
type built struct {
	target.Target
	*cachedBuild
}

// buildAll builds or reuses every target, on all workers. It reports every one that fails.
func (r *run) buildAll(ctx context.Context, targets []target.Target) ([]built, error) {
	defer r.timed(StageBuild)()
	origin, lane := &trace.Origin{Source: r.tree, Remotes: r.remotes}, r.pool.Lane()
	results, errs := make([]built, len(targets)), make([]error, len(targets))
	var progress sync.Mutex
	var done int
	var size int64

	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(r.pool.Size())
	for i, t := range targets {
		group.Go(func() error {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			result, reused, err := r.buildOne(ctx, origin, lane, t)
			if results[i] = (built{Target: t, cachedBuild: result}); err != nil {
				errs[i] = fmt.Errorf("target %s: %w", t.Dir, err)
			}
			progress.Lock()
			defer progress.Unlock()
			if !reused {
				r.report.Built++
			}
			if done++; r.Progress != nil {
				r.Progress(done, len(targets))
			}
			for _, o := range result.Objects {
				size += int64(len(o.Text))
			}
			if size > r.options.Limits.OutputBytes {
				return worker.OutputTooLarge(r.options.Limits.OutputBytes)
			}
			return context.Cause(ctx)
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return results, errors.Join(errs...)
}

func (r *run) buildOne(ctx context.Context, origin *trace.Origin, lane *pool.Lane, t target.Target) (_ *cachedBuild, reused bool, _ error) {
	job := worker.Job{
		Dir: t.Dir, Kind: t.Kind, Settings: r.rules.entries[t.Entry].settings,
		Setters: r.plan.Targets[t.Entry].Setters, Limits: r.options.Limits, Explain: r.Explain,
	}
	// Plans share no entries: neither does one learn of another's files, nor push out its results.
	key := cache.KeyOf("build", version.Build(), r.plan.ID(), job.Dir, string(job.Kind), string(job.Settings), fmt.Sprint(job.Limits))
	holds := func(known *cachedBuild) bool {
		return maps.Equal(known.Setters, pick(job.Setters, known.Markers)) && origin.Holds(ctx, known.Trace)
	}
	if known := r.earlier[t]; known != nil && holds(known) {
		return known, true, nil
	}
	if !r.NoCache && !r.Explain {
		for known := range r.builds.Values(key) {
			if holds(known) {
				return known, true, nil
			}
		}
	}
	result, err := build(ctx, origin, lane, job)
	if err == nil && !result.Plaintext && !trace.Confidential(result.Trace.Pins) {
		r.builds.Add(key, result)
	}
	return result, false, err
}

func build(ctx context.Context, origin *trace.Origin, lane *pool.Lane, job worker.Job) (*cachedBuild, error) {
	view := origin.View(ctx)
	result, err := lane.Build(ctx, job, view)
	if view.Err != nil {
		err = view.Err
	}
	return &cachedBuild{Result: result, Trace: view.Trace, Setters: pick(job.Setters, result.Markers)}, err
}

func pick(values map[string]string, names []string) map[string]string {
	picked := map[string]string{}
	for _, name := range names {
		if value, ok := values[name]; ok {
			picked[name] = value
		}
	}
	return picked
}
