package effect

import (
	"cmp"
	"slices"

	"renderplan.dev/renderplan/internal/change/cluster"
	"renderplan.dev/renderplan/internal/change/delta"
	"renderplan.dev/renderplan/internal/follow/owner"
	"renderplan.dev/renderplan/internal/manifest"
)

// judge gives an item's outcome, as far as the fates so far tell.
func (s *settlement) judge(it *item) outcome {
	if it.Old == nil {
		return s.arrival(it)
	}
	var own outcome
	switch {
	case it.New == nil:
		own = s.departure(it.Old)
	case s.before.Twin(it.Old.Dir()) != it.New.Dir():
		own = s.handover(it)
	default:
		own = s.stay(it)
	}
	if own.effect == delta.Delete || len(s.fates.containers) == 0 || s.before.Owner(it.Old.Dir()).Transient(it.Old.Owned()) {
		return own
	}
	for _, container := range containersOf(s.before.Place(it.Old)) {
		if fate, destroyed := s.fates.containers[container]; destroyed && (fate.effect == delta.Delete || own.effect != delta.Recreate) {
			if own = fate; it.New == nil {
				own.effect = delta.Delete
			}
		}
	}
	return own
}

// containersOf returns the keys, in fates, of the Namespace and the CRD that an object would go with.
func containersOf(p cluster.Place) []cluster.Place {
	return []cluster.Place{
		{Cluster: p.Cluster, ID: manifest.ID{Kind: "Namespace", Name: p.ID.Namespace}},
		{Cluster: p.Cluster, ID: manifest.ID{Group: p.ID.Group, Kind: p.ID.Kind}},
	}
}

// arrival judges an added object.
func (s *settlement) arrival(it *item) outcome {
	dir := it.New.Dir()
	if !s.after.Followed(dir) {
		if it.Restored {
			return outcome{effect: delta.Update}
		}
		return outcome{effect: delta.Create}
	}
	if paused, is := s.pause(s.after.Twin(dir), dir); is {
		return paused
	}
	if now := s.applier(dir); now.Role(it.New.Owned()) == owner.Inert {
		return passedOver(now)
	}
	if place := s.after.Place(it.New); place.Certain() {
		// Another owner has made it already.
		if others := s.before.At(place); len(others) > 0 && s.before.Followed(others[0].Dir()) {
			return s.takeOver(&item{Change: delta.Change{Old: others[0], New: it.New}})
		}
	}
	if it.Restored {
		return outcome{effect: delta.Update}
	}
	return outcome{effect: delta.Create}
}

// applier is the owner of a rendered directory, in the way that it applies this change.
func (s *settlement) applier(dir string) owner.Owner {
	old, now := s.after.Twin(dir), s.after.Owner(dir)
	if old == "" || s.before.Owner(old).Reinstall(now) != "" || s.fates.owners[s.before.OwnerObject(old)].effect == delta.Recreate {
		return now.Installing()
	}
	return now
}

func passedOver(by owner.Owner) outcome {
	return outcome{delta.None, delta.NotApplied, by.String() + " does not apply it"}
}

// departure judges a removed object.
func (s *settlement) departure(o *delta.Object) outcome {
	left := s.parting(o)
	place := s.before.Place(o)
	if !s.before.Followed(o.Dir()) || !place.Certain() {
		return left
	}
	i := slices.IndexFunc(s.after.At(place), func(other *delta.Object) bool {
		return s.after.Owner(other.Dir()).Role(other.Owned()) != owner.Inert
	})
	if i < 0 {
		return left
	}
	other := s.after.Owner(s.after.At(place)[i].Dir())
	if left.effect == delta.Delete {
		return outcome{delta.Recreate, delta.Handover, s.before.Owner(o.Dir()).String() + " may delete it, although " + other.String() + " applies it too"}
	}
	return outcome{effect: delta.None, why: other.String() + " applies it too"}
}

// parting tells what an object's old owner does once it no longer applies the object: Delete, Orphan or None.
func (s *settlement) parting(o *delta.Object) outcome {
	dir, object := o.Dir(), o.Owned()
	was, next := s.before.Owner(dir), s.before.Twin(dir)
	if was.Transient(object) {
		return outcome{delta.None, delta.NotApplied, "the hook is not in the cluster between its runs"}
	}
	if torn, is := s.teardown(o); is {
		return torn
	}
	if paused, is := s.pause(dir, next); is {
		return paused
	}
	now := was
	switch holder := s.before.OwnerObject(dir); {
	case s.continues(dir) && s.before.Cluster(dir) != s.after.Cluster(next):
		return outcome{delta.Orphan, delta.OwnerGoes, was.String() + " turns to another cluster"}
	case s.continues(dir):
		now = s.after.Owner(next)
	case holder == nil || next != "":
	default:
		// The directory goes, and its owner stays in the cluster. If that is edited too, it may now apply anything.
		successors := s.after.At(s.before.Place(holder))
		if len(successors) == 0 || sameSpec(holder, successors[0]) {
			return outcome{delta.Orphan, delta.OwnerGoes, was.String() + " stays in the cluster"}
		}
		now = s.after.AsOwner(successors[0])
	}
	// An owner may see the commit before its parent has given it the new spec.
	if why := was.Keeps(object, owner.Pruned); why != "" && now.Keeps(object, owner.Pruned) != "" {
		return outcome{effect: delta.Orphan, why: why}
	}
	if s.before.IsEntry(dir) && !was.Known() {
		return outcome{effect: delta.Delete, why: "assuming that a root, which is applied by hand, syncs " + s.before.Source(dir).Source.Dir + " and prunes"}
	}
	return outcome{effect: delta.Delete}
}

// teardown tells what becomes of an object if its owner is deleted, or uninstalls its release: Delete or Orphan.
func (s *settlement) teardown(o *delta.Object) (_ outcome, happens bool) {
	dir, object := o.Dir(), o.Owned()
	was, next := s.before.Owner(dir), s.before.Twin(dir)
	why := was.Keeps(object, owner.OwnerDeleted)
	// The entry's owner is among the entry's objects, and is left to the gate.
	if fate := s.fates.owners[s.before.OwnerObject(dir)]; fate.effect.Destroys() && !s.before.IsEntry(dir) {
		switch {
		case why == "":
			return outcome{delta.Delete, delta.OwnerGoes, "it goes with " + was.String()}, true
		case fate.effect == delta.Delete:
			return outcome{delta.Orphan, delta.OwnerGoes, why}, true
		}
	}
	if !s.continues(dir) || s.before.Cluster(dir) != s.after.Cluster(next) {
		return outcome{}, false
	}
	now := s.after.Owner(next)
	field := was.Reinstall(now)
	if _, paused := s.pause(dir, next); field == "" || paused {
		return outcome{}, false
	}
	// A release that is resumed is uninstalled like any other.
	if why = cmp.Or(was.Keeps(object, owner.Pruned), was.Overlooks(object, now, s.before.Namespaced(o))); why != "" {
		return outcome{delta.Orphan, delta.Reinstalled, why}, true
	}
	return outcome{delta.Delete, delta.Reinstalled, was.String() + " is uninstalled, since " + field + " changes"}, true
}

// stay judges an object that keeps its owner and its place.
func (s *settlement) stay(it *item) outcome {
	dir, next := it.Old.Dir(), it.New.Dir()
	if !s.continues(dir) {
		return s.update(it)
	}
	was, role := s.before.Owner(dir), s.applier(next).Role(it.New.Owned())
	torn, tornDown := s.teardown(it.Old)
	if tornDown && torn.effect == delta.Delete && !was.Transient(it.Old.Owned()) {
		if role != owner.Inert && s.fates.owners[s.before.OwnerObject(dir)].effect != delta.Delete {
			torn.effect = delta.Recreate
		}
		return torn
	}
	if paused, is := s.pause(dir, next); is {
		return paused
	}
	if why := was.Disowns(it.Old.Owned(), it.New.Owned()); why != "" {
		return outcome{effect: delta.Delete, why: why}
	}
	if role == owner.Hook && (tornDown || s.synced[next] || s.fates.owners[s.before.OwnerObject(dir)].effect == delta.Recreate) {
		return s.rerun(it)
	}
	return s.update(it)
}

// handover judges an object that another owner applies from now on.
func (s *settlement) handover(it *item) outcome {
	dir, next := it.Old.Dir(), it.New.Dir()
	was, now := s.before.Owner(dir), s.applier(next)
	left := s.parting(it.Old)
	taken, idle := s.pause(s.after.Twin(next), next)
	if !idle && now.Role(it.New.Owned()) == owner.Inert {
		taken, idle = passedOver(now), true
	}
	switch {
	case left.effect == delta.Delete && idle:
		return outcome{delta.Delete, delta.Handover, was.String() + " deletes it, and " + taken.why}
	case left.effect == delta.Delete && !s.takenFirst(dir, next, it):
		return outcome{delta.Recreate, delta.Handover, was.String() + " may delete it before " + now.String() + " takes it over"}
	case idle:
		return taken
	}
	return s.takeOver(it)
}

// takeOver is update by a new owner, which writes its own labels even if the text is the same.
func (s *settlement) takeOver(it *item) outcome {
	switch updated, role := s.update(it), s.applier(it.New.Dir()).Role(it.New.Owned()); {
	case role == owner.Hook:
		return s.rerun(it)
	case role == owner.Managed && updated.effect == delta.None:
		return outcome{effect: delta.Update}
	default:
		return updated
	}
}

// takenFirst reports whether the new owner is certain to apply an object before the old one would delete it.
func (s *settlement) takenFirst(dir, next string, it *item) bool {
	was, now := s.before.Owner(dir), s.after.Owner(next)
	if !was.Yields(now) || now.Role(it.New.Owned()) != owner.Managed {
		return false
	}
	holder := s.before.OwnerObject(dir)
	if fate := s.fates.owners[holder]; fate.effect.Destroys() {
		// The new owner is the one that prunes the old, which it does last.
		return fate.cause == 0 && s.before.Twin(holder.Dir()) == next
	}
	return s.continues(dir) && was.Follows(now) && s.after.Owner(s.before.Twin(dir)).Follows(now)
}
