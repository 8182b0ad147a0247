package fleet

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"renderplan.dev/renderplan/internal/change/cluster"
	"renderplan.dev/renderplan/internal/change/delta"
	"renderplan.dev/renderplan/internal/follow"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/source/trace"
)

// A Side is what one of two renders is made from.
type Side struct {
	Plan *Plan
	Input
}

// A Pair is the renders of two trees, as a reviewer is shown them. A chart whose inputs are the same on both sides is deferred on both.
type Pair struct {
	Head, Base *Render
	// changed are the files that differ between the trees.
	changed []string
}

// Pair renders two sides, whose trees differ in the changed files. It defers nothing in the clusters for which whole is true.
func (b *Builder) Pair(ctx context.Context, head, base Side, changed []string, whole func(cluster string) bool) (*Pair, error) {
	head.Memory = cmp.Or(head.Memory, &Memory{})
	base.Memory = head.Memory
	p, wanted, builds := &Pair{changed: changed}, map[string]bool{}, 0
	sameRemotes := reflect.DeepEqual(head.Plan.Spec.Build.Remotes, base.Plan.Spec.Build.Remotes)
	head.Postpone = func(cluster, dir string) bool { return sameRemotes && !whole(cluster) && !wanted[dir] }
	base.Postpone = head.Postpone
	// A chart that is built may lead to further ones.
	for before := -1; before != len(wanted); {
		var err error
		if p.Head, err = b.Render(ctx, head.Plan, head.Input); err != nil {
			return nil, err
		}
		if p.Base, err = b.Render(ctx, base.Plan, base.Input); err != nil {
			return nil, fmt.Errorf("rendering the merge base: %w", err)
		}
		before, builds = len(wanted), builds+p.Head.Builds+p.Base.Builds
		for _, dir := range p.differing() {
			wanted[dir] = true
		}
	}
	p.Head = p.Head.beside(p.Base)
	p.Head.Builds = builds
	err := p.show(ctx, b)
	p.Head = p.Head.with(p.Head.Units)
	p.Head.base, p.Head.changed = p.Base, changed
	return p, err
}

// A slot is what a unit has in common with its counterpart in another render.
type slot struct {
	dir  string
	lead manifest.ID
}

// slot is the same for a root whether it was built, and so has the entry's directory, or not.
func (u Unit) slot() slot {
	switch {
	case u.Lead != nil:
		return slot{u.Cluster + "/" + u.Lead.Spoke, manifest.ID{Kind: u.Lead.ID.Kind, Namespace: u.Lead.ID.Namespace, Name: u.Lead.ID.Name}}
	case u.Dir == "":
		return slot{lead: manifest.ID{Name: u.ID.Dir}}
	default:
		return slot{dir: u.Dir}
	}
}

// counterparts returns a function that finds the unit of r which stands where a unit of another render does. One in the same state comes first.
func (r *Render) counterparts() func(Unit) (Unit, bool) {
	bySlot := make(map[slot][]Unit, len(r.Units))
	for _, u := range r.Units {
		bySlot[u.slot()] = append(bySlot[u.slot()], u)
	}
	return func(u Unit) (Unit, bool) {
		found := bySlot[u.slot()]
		if len(found) == 0 {
			return Unit{}, false
		}
		return found[max(0, slices.IndexFunc(found, func(o Unit) bool { return o.State == u.State }))], true
	}
}

// sameInputs reports whether two units were asked to do the same, and read the same as far as they came.
func sameInputs(a, b Unit) bool {
	if (a.task == nil) != (b.task == nil) || a.task != nil && a.task.key != b.task.key || a.Lead != nil && (b.Lead == nil || !bytes.Equal(a.Lead.Text, b.Lead.Text)) {
		return false
	}
	return slices.Equal(a.Trace.Lookups, b.Trace.Lookups) && slices.Equal(merge(a.Trace).Reads, merge(b.Trace).Reads)
}

// differing returns the directories of the postponed units that are not known to be the same on both sides.
func (p *Pair) differing() (dirs []string) {
	for _, sides := range [][2]*Render{{p.Head, p.Base}, {p.Base, p.Head}} {
		counterpart := sides[1].counterparts()
		for u := range sides[0].In(Deferred) {
			other, found := counterpart(u)
			if u.Lead == nil {
				continue
			}
			// Its build has stopped before the files that it names, and their setters.
			if !found || other.State != Deferred || !sameInputs(u, other) || slices.ContainsFunc(p.changed, u.Lead.Reach.Names) ||
				len(u.Lead.Reach.Files) > 0 && !maps.Equal(sides[0].plan.Targets[u.Entry].Setters, sides[1].plan.Targets[other.Entry].Setters) {
				dirs = append(dirs, u.Dir)
			}
		}
	}
	return dirs
}

// NeedsOthers reports whether the patterns of --target cannot be served by rendering just what they match. They may be
// no directories. And a changed file that nothing has read may be another target's, or one that a gap or a deferred chart leads to.
func (p *Pair) NeedsOthers() bool {
	only := p.Head.input.Only
	if len(only) == 0 {
		return false
	}
	lacks := slices.ContainsFunc(p.Head.Units, func(u Unit) bool { return u.IsGap() || u.State == Deferred && u.Lead != nil })
	return !CatalogOf(p.Head).AreDirectories(only) || lacks && len(p.Unread()) > 0
}

// Incomplete returns the clusters whose deferred units must be built before the change can be judged. others reports
// whether the checks need the unchanged objects of the clusters that change.
func (p *Pair) Incomplete(d *delta.Delta, others func() bool) map[string]bool {
	clusters := map[string]bool{}
	if !p.Head.has(Deferred) {
		return clusters
	}
	// A chart may install the object that reads such a file, or be the one that a replacement matches.
	all := len(p.Head.input.Only) == 0 && (p.Head.undecided || len(p.Unread()) > 0)
	changing, needed := map[string]bool{}, others()
	for _, c := range d.Changes {
		o := cmp.Or(c.New, c.Old)
		// Charts ask which APIs their cluster has.
		if needed || c.Old == nil || c.New == nil || c.Moved() || c.Old.ID.Version != c.New.ID.Version || cluster.Redefines(c) {
			changing[o.Dir()] = true
		}
	}
	for _, u := range slices.Concat(p.Head.Units, p.Base.Units) {
		if all || changing[u.Dir] {
			clusters[u.Cluster] = true
		}
	}
	return clusters
}

// beside blocks the units whose objects may differ from the base's only because a unit that the base has is a gap here.
func (r *Render) beside(base *Render) *Render {
	units, counterpart, lost := slices.Clone(r.Units), base.counterparts(), map[string]bool{}
	filled := map[string]bool{}
	for u := range r.In(Built) {
		filled[u.Dir] = true
	}
	for _, u := range units {
		// Where a root is only not followed, the bare entry is the best that is known.
		if was, _ := counterpart(u); u.IsGap() && was.State == Built && (u.State == Failed || !filled[was.Dir]) {
			lost[was.Dir] = true
		}
	}
	for before := 0; before != len(lost); {
		before = len(lost)
		missing := map[string][]manifest.Rendered{}
		for was := range base.In(Built) {
			if lost[was.Dir] = lost[was.Dir] || lost[was.Parent]; !lost[was.Dir] {
				delete(lost, was.Dir)
				continue
			}
			for _, api := range was.result().Follow.APIs.Objects() {
				if !slices.ContainsFunc(r.Units, func(u Unit) bool { return u.Cluster == was.Cluster && !lost[u.Dir] && u.shows(api) }) {
					missing[was.Cluster] = append(missing[was.Cluster], api)
				}
			}
			if was.result().Follow.Findable(was.Lead) {
				missing[was.Cluster] = slices.Concat(missing[was.Cluster], was.Objects, was.result().Follow.Unpublished)
			}
		}
		for i, u := range units {
			lacks := slices.ContainsFunc(u.Trace.Lookups, func(l follow.Lookup) bool {
				return slices.ContainsFunc(missing[u.Cluster], func(o manifest.Rendered) bool { return l.Matches(o.ID) })
			})
			if u.State == Built && lost[u.Dir] || lacks && !lost[u.Dir] {
				units[i].fail(Blocked, errBlocked)
				lost[u.Dir] = true
			}
		}
	}
	present := r.counterparts()
	for was := range base.In(Built) {
		if _, found := present(was); lost[was.Dir] && !found {
			was.fail(Blocked, errBlocked)
			was.Trace, was.task = trace.Trace{}, nil
			units = append(units, was)
		}
	}
	return r.with(units)
}

// shows reports whether the unit tells that its cluster has an API, which is one of follow.APIs.Objects.
func (u Unit) shows(api manifest.Rendered) bool {
	if u.State != Built {
		return false
	}
	apis := u.result().Follow.APIs
	return slices.Contains(apis.Added, string(api.Text)) && follow.APIQuery(apis.Cluster, "", apis.ByCharts).Matches(api.ID)
}

// show masks what varies, and puts in the sealed Secrets of each unit whose build is not the same on both sides.
func (p *Pair) show(ctx context.Context, b *Builder) error {
	sides := []*Render{p.Head, p.Base}
	for i, side := range []**Render{&p.Head, &p.Base} {
		others := map[string]*Build{}
		for u := range sides[1-i].In(Built) {
			others[u.Dir] = u.result()
		}
		var err error
		if *side, err = b.ShownWithSecrets(ctx, sides[i], others); err != nil {
			return err
		}
	}
	return nil
}

// ShownWithSecrets is Shown with the sealed Secrets, in which values can be compared. It passes over the builds of except, by directory.
func (b *Builder) ShownWithSecrets(ctx context.Context, r *Render, except map[string]*Build) (*Render, error) {
	sealed, batch := map[string]*Build{}, b.newBatch(r)
	for u := range r.In(Built) {
		build := u.result()
		if !build.Conceals || build == except[u.Dir] {
			continue
		}
		if build.Sealed == nil { // It comes from the cache.
			var err error
			if build, err = batch.build(ctx, u.task, batch.jobOf(u.task)); err != nil {
				return nil, fmt.Errorf("target %s: %w", u.ID, err)
			}
		}
		sealed[u.Dir] = build
	}
	return r.shown(sealed)
}
