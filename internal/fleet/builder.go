package fleet

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"renderplan.dev/renderplan/internal/base/cache"
	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/glob"
	"renderplan.dev/renderplan/internal/base/limit"
	"renderplan.dev/renderplan/internal/follow"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/source"
	"renderplan.dev/renderplan/internal/source/remote"
	"renderplan.dev/renderplan/internal/source/target"
	"renderplan.dev/renderplan/internal/source/trace"
	"renderplan.dev/renderplan/internal/worker/pool"
)

// A Builder makes renders, any number at once.
type Builder struct {
	Pool   *pool.Pool
	Cache  cache.Table[Build]
	Limits limit.Limits
}

// Input is what one render is made from, beside its plan.
type Input struct {
	Tree    *source.Snapshot
	Remotes *remote.Session
	// DefaultBranch is the source's, or "" if that is not known.
	DefaultBranch string
	// HoldsOutput is set if the plan's output lands in the tree.
	HoldsOutput bool

	// Targets, if not nil, take the place of the plan's. The checks of a whole plan are then left out.
	Targets []target.Target
	// Only defers, as far as they can do without them, the units that match none of these patterns.
	Only []glob.Pattern
	// Postpone defers each followed unit for whose directory it is true, if that would fetch a remote.
	Postpone func(cluster, dir string) bool
	// Failed has the names of the units that are taken as failed, and are not built.
	Failed []string

	// Memory, if set, shares results with other renders, whatever the cache may keep.
	Memory  *Memory
	NoCache bool
	// Explain reports what each setter, replacement and filter matched.
	Explain bool
	// Progress is called after each build, by one goroutine at a time.
	Progress func(done, total int)
	// Reserve waits until the render may go on with an output of that size.
	Reserve func(ctx context.Context, bytes int64) error

	limits limit.Limits
}

// Render builds all that it can. Its error is only for cancellation, a panic and the limits of a whole run.
func (b *Builder) Render(ctx context.Context, p *Plan, in Input) (*Render, error) {
	in.Memory, in.limits = cmp.Or(in.Memory, &Memory{}), b.Limits
	r := &Render{plan: p, input: in, entries: map[string]*entry{}}
	targets := in.Targets
	if targets == nil {
		targets = r.find()
	}
	if err := r.build(ctx, b.newBatch(r), targets); err != nil {
		return nil, err
	}
	r.check(targets)
	return r, nil
}

func (r *Render) has(state State) bool {
	return slices.ContainsFunc(r.Units, func(u Unit) bool { return u.State == state })
}

// find expands the plan's entries, and adds a failed unit for each that it cannot.
func (r *Render) find() (targets []target.Target) {
	for i := range r.plan.Targets {
		found, err := target.Find(r.input.Tree, r.plan.Targets, i, r.ownDirectories())
		if targets = append(targets, found...); err != nil {
			r.Units = append(r.Units, Unit{ID: manifest.UnitID{Dir: r.plan.Targets[i].Spec.Path}, Entry: i, State: Failed, Err: err})
		}
	}
	if err := target.CheckApart(targets); err != nil {
		for i, entry := range r.plan.Targets {
			r.Units = append(r.Units, Unit{ID: manifest.UnitID{Dir: entry.Spec.Path}, Entry: i, State: Blocked, Err: err})
		}
		r.Units[len(r.Units)-1].State = Failed
		return nil
	}
	return targets
}

// ownDirectories are where the plan's output lies in its own source, as far as the spec alone tells.
func (r *Render) ownDirectories() []string {
	if !r.input.HoldsOutput {
		return nil
	}
	return r.plan.OutputDirectories()
}

// build adds the units of the targets, and of all that the entries among them lead to.
func (r *Render) build(ctx context.Context, b *batch, targets []target.Target) error {
	ordinary := map[string]*task{}
	var due []*task
	for _, t := range targets {
		switch follows := r.plan.Targets[t.Entry].Follows(); {
		case !r.unitOf(t).Matches(r.input.Only) && (!follows || !slices.ContainsFunc(r.input.Only, func(p glob.Pattern) bool { return p.Leads(t.Into) })):
		case follows:
			r.entries[t.Into] = &entry{Target: t, repoints: r.plan.Targets[t.Entry].Repoints(), tree: follow.NewTree(), tasks: map[*follow.Step]*task{}}
		default:
			ordinary[t.Into] = &task{Target: t, name: t.Into}
			due = append(due, ordinary[t.Into])
		}
	}
	for ; ; due = nil {
		for _, t := range targets {
			if e := r.entries[t.Into]; e != nil {
				due = append(due, e.next(r.input)...)
			}
		}
		if len(due) == 0 {
			break
		}
		if err := b.run(ctx, due); err != nil {
			return err
		}
	}
	for _, t := range targets {
		switch u := r.unitOf(t); {
		case r.entries[t.Into] != nil:
			r.addEntry(u, r.entries[t.Into])
		case ordinary[t.Into] != nil:
			r.add(u, ordinary[t.Into])
		default:
			u.State = Deferred
			r.Units = append(r.Units, u)
		}
	}
	return nil
}

func (r *Render) unitOf(t target.Target) Unit {
	u := Unit{ID: t.Source(), Entry: t.Entry, Dir: t.Into}
	if r.plan.Targets[t.Entry].Follows() {
		u.Cluster = t.Into
	}
	return u
}

// add gives a unit what its task came to. refusals are those that only its entry can tell.
func (r *Render) add(u Unit, t *task, refusals ...error) {
	u.task, u.Trace = t, t.result.Trace
	switch {
	case errors.Is(t.err, trace.ErrPostponed):
		u.State = Deferred
	case t.err != nil:
		u.fail(Failed, t.err)
	case t.result.Follow.Reason != "":
		u.fail(Unfollowed, errors.New(t.result.Follow.Reason))
	default:
		u.State, u.Edits = Built, t.result.Edits
		r.arrange(&u, t.repointed(t.result.Objects))
	}
	if u.State == Built && !r.plan.bare {
		for _, secret := range t.result.Refused {
			u.Refusals = append(u.Refusals, fault.New(fault.SecretRefused, "%s", secret))
		}
		u.Refusals = slices.Concat(u.Refusals, refusals, fault.Parts(r.checkStable(u)))
	}
	if !t.reused && (u.State == Built || u.State == Failed) {
		r.Builds++
	}
	r.Units = append(r.Units, u)
}
