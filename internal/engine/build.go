package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"renderplan.dev/renderplan/internal/base/cache"
	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/version"
	"renderplan.dev/renderplan/internal/follow"
	"renderplan.dev/renderplan/internal/source"
	"renderplan.dev/renderplan/internal/source/remote"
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

	// err is that of a build which failed in the tree failedIn. It serves for that tree only, and is never stored.
	err      error
	failedIn *source.Snapshot
}

// bytes is what the result counts towards the limit on a plan's output.
func (c *cachedBuild) bytes() (size int64) {
	for _, o := range c.Objects {
		size += int64(len(o.Text))
	}
	for _, lead := range c.Follow.Leads {
		if lead.Index == follow.Generated {
			size += int64(len(lead.Text))
		}
	}
	return size
}

// A built is a target with its result. A followed object with no directory, such as an ApplicationSet, has no Into.
type built struct {
	target.Target
	*cachedBuild
	task *task
}

// A task is one build, or the reuse of one.
type task struct {
	target.Target
	// entry, follow and inventory are set for a step of an entry.
	entry     *entry
	follow    *follow.Job
	inventory *follow.Inventory

	result *cachedBuild
	reused bool
	err    error

	// reported is set once the entry's tree has the result.
	reported bool
	// published takes the place of result if some of its objects are repointed.
	published *cachedBuild
}

// A builder runs the tasks of one render.
type builder struct {
	r      *run
	origin *trace.Origin
	queue  *pool.RunQueue

	mu          sync.Mutex
	done, total int
	// sizes has the bytes of each target's latest build, and size their sum.
	sizes map[target.Target]int64
	size  int64
}

func (r *run) newBuilder() *builder {
	if r.finished == nil {
		r.finished = map[cache.Key][]*cachedBuild{}
	}
	return &builder{r: r, origin: &trace.Origin{Source: r.tree, Remotes: r.remotes}, queue: r.pool.NewRunQueue(), sizes: map[target.Target]int64{}}
}

// run does the tasks on all workers. A build's failure is its task's, and an error of run ends the render.
func (b *builder) run(ctx context.Context, tasks []*task) error {
	b.total += len(tasks)
	// Builds get the run's context, since a remote that one opens serves later ones too.
	group, failed := errgroup.WithContext(ctx)
	group.SetLimit(b.r.pool.Size())
	for _, t := range tasks {
		group.Go(func() (err error) {
			defer fault.Recover(&err)
			if failed.Err() != nil {
				return context.Cause(failed)
			}
			if err := b.reserveMemory(ctx); err != nil {
				return err
			}
			b.buildOne(ctx, t)
			if err := b.count(t); err != nil {
				return err
			}
			return context.Cause(ctx)
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return b.reserveMemory(ctx)
}

// reserveMemory waits until the run may go on with what it has built so far.
func (b *builder) reserveMemory(ctx context.Context) error {
	b.mu.Lock()
	size := b.size
	b.mu.Unlock()
	return b.r.memory.cover(ctx, size)
}

func (b *builder) count(t *task) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.done++; b.r.Progress != nil {
		b.r.Progress(b.done, b.total)
	}
	size := t.result.bytes()
	b.size, b.sizes[t.Target] = b.size-b.sizes[t.Target]+size, size
	if limit := b.r.options.Limits.OutputBytes; b.size > limit {
		return worker.OutputTooLarge(limit)
	}
	return nil
}

func (r *run) jobOf(t *task) worker.Job {
	return worker.Job{
		Dir: t.Dir, Kind: t.Kind, Matches: r.plan.Targets[t.Entry].ChartMatches(t.Dir), Settings: r.rules.entries[t.Entry].settings, Follow: t.follow,
		Setters: r.plan.Targets[t.Entry].Setters, Limits: r.options.Limits, Explain: r.Explain,
	}
}

func (b *builder) buildOne(ctx context.Context, t *task) {
	r := b.r
	job := r.jobOf(t)
	// Plans share no entries: neither does one learn of another's files, nor push out its results.
	key := cache.KeyOf("build", version.Build(), r.plan.ID(), job.Dir, string(job.Kind), string(job.Settings), fmt.Sprint(job.Limits), fmt.Sprintf("%q", job.Matches), job.Follow.Key())
	reuse := func(known *cachedBuild) bool {
		t.result, t.err = known, known.err
		t.reused = (known.err == nil || known.failedIn == r.tree) && maps.Equal(known.Setters, pick(job.Setters, known.Markers)) &&
			t.inventory.Repeats(known.Trace.Lookups) && b.origin.UpToDate(ctx, known.Trace)
		return t.reused
	}
	b.mu.Lock()
	finished := r.finished[key]
	b.mu.Unlock()
	for _, known := range finished {
		if reuse(known) {
			return
		}
	}
	defer func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		if t.err != nil {
			t.result.err, t.result.failedIn = t.err, r.tree
		}
		r.finished[key] = append(r.finished[key], t.result)
	}()
	if !r.NoCache && !r.Explain {
		for known := range r.builds.Values(key) {
			if reuse(known) {
				return
			}
		}
	}
	t.result, t.err = build(ctx, b.origin.NewRecorder(ctx, t.inventory), b.queue, job)
	if t.err == nil && !t.result.Plaintext && !trace.Confidential(t.result.Trace.Pins) {
		r.builds.Add(key, t.result)
	}
}

// collect counts the finished tasks, and returns their results or every failure.
func (r *run) collect(tasks []*task) ([]built, error) {
	var results []built
	var errs []error
	var refused []*task
	r.report.Targets = 0
	for _, t := range tasks {
		if t.Into != "" {
			r.report.Targets++
			if !t.reused {
				r.report.Built++
			}
		}
		switch {
		case t.err != nil && len(r.missingPrefixes([]*task{t})) > 0:
			refused = append(refused, t)
		case t.err != nil:
			errs = append(errs, t.failure())
		case t.published != nil:
			results = append(results, built{Target: t.Target, cachedBuild: t.published, task: t})
		default:
			results = append(results, built{Target: t.Target, cachedBuild: t.result, task: t})
		}
	}
	return results, errors.Join(r.refusal(refused), errors.Join(errs...))
}

func (t *task) failure() error { return fmt.Errorf("target %s: %w", t.Source(), t.err) }

// missingPrefixes are the entries of build.remotes whose absence failed the tasks.
// A refusal that no failure repeats did no harm: a build may try a URL as a file and then as a repository.
func (r *run) missingPrefixes(tasks []*task) []string {
	return slices.DeleteFunc(r.remotes.Refused(), func(prefix string) bool {
		entry := remote.Entry(prefix)
		return !slices.ContainsFunc(tasks, func(t *task) bool { return t.err != nil && strings.Contains(t.err.Error(), entry) })
	})
}

// refusal is one error for all the tasks that need a remote which the plan does not permit.
func (r *run) refusal(tasks []*task) error {
	switch len(tasks) {
	case 0:
		return nil
	case 1:
		return tasks[0].failure()
	}
	var entries strings.Builder
	for _, prefix := range r.missingPrefixes(tasks) {
		entries.WriteString("\n- " + remote.Entry(prefix))
	}
	return fmt.Errorf("%w\n%d targets need remotes that are not permitted. To permit all of them, add to spec.build.remotes:%s", tasks[0].failure(), len(tasks), &entries)
}

func build(ctx context.Context, recorder *trace.Recorder, queue *pool.RunQueue, job worker.Job) (*cachedBuild, error) {
	result, err := queue.Build(ctx, job, recorder)
	if recorder.Err != nil {
		err = recorder.Err
	}
	return &cachedBuild{Result: result, Trace: recorder.Trace, Setters: pick(job.Setters, result.Markers)}, err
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
