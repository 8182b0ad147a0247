package follow

import (
	"fmt"
	"slices"

	"renderplan.dev/renderplan/internal/base/fault"
)

// Unaffected returns the steps of a finished tree whose directories would be the same if the failed steps had been
// built. Those might have given any object and led anywhere. entry is the entry directory.
func (t *Tree) Unaffected(entry string, failed map[*Step]bool) []*Step {
	sound := slices.DeleteFunc(slices.Clone(t.steps), func(s *Step) bool { return failed[s] })
	// What a preview leads to, or adds to its cluster's APIs, is the caller's to keep.
	if !slices.ContainsFunc(t.steps, func(s *Step) bool { return failed[s] && !s.Preview() }) {
		return sound
	}
	for before := -1; before != len(sound); {
		before = len(sound)
		isSound := make(map[*Step]bool, len(sound))
		for _, s := range sound {
			isSound[s] = true
		}
		inventory := newInventory(slices.DeleteFunc(slices.Clone(t.Steps()), func(s *Step) bool { return !isSound[s] }))
		sound = slices.DeleteFunc(sound, func(s *Step) bool {
			return s.parent != nil && !isSound[s.parent] || s.lacksAnswer(inventory.Of(s.Lead))
		})
	}
	// The root decides what the entry holds, and may patch every other object.
	for _, s := range t.steps {
		mayBeRoot := s == t.root || t.root == nil && s.parent == t.entry && s.Lead.Reach.Dir == entry
		if mayBeRoot && !slices.Contains(sound, s) {
			return nil
		}
	}
	// Without a known root, one may lie below a failed step, and its objects would replace the entry's.
	return slices.DeleteFunc(sound, func(s *Step) bool { return s == t.entry })
}

// lacksAnswer reports whether an object from outside the inventory could change the step's build.
func (s *Step) lacksAnswer(inventory *Inventory) bool {
	// Beside APIs, an Application looks up only clusters, to tell whether the objects that it leads to are followed.
	if s.Lead != nil && s.Lead.ID.Kind == Application && len(s.Result.Leads) == 0 && s.Result.Repointed == nil {
		return len(s.Result.APIs.Unknown) > 0
	}
	return slices.ContainsFunc(s.Result.Lookups, func(l Lookup) bool {
		return l.Name == "" || l.Namespace == "" || len(inventory.Find(l.Query)) == 0 || inventory.Record(l.Query) != l
	})
}

// CheckRoot fails a finished tree in which an object names the entry directory, under one of the given paths, and was not built.
// The bare entry lacks that object's patches, so no cluster may sync it.
func (t *Tree) CheckRoot(paths []string) error {
	if t.root != nil {
		return nil
	}
	if elsewhere := t.RootElsewhere(paths); elsewhere != "" {
		return fault.New(fault.InvalidTarget, "%s. Under repoint the cluster would first get the plan's entry directory, without this object's settings", elsewhere)
	}
	unbuilt := t.Unfollowed()
	for _, lead := range t.Skipped() {
		unbuilt = append(unbuilt, Unfollowed{ID: lead.ID, Reason: "it is under `skip`", Lead: lead.Lead})
	}
	for _, u := range unbuilt {
		if u.Lead != nil && u.Lead.Index != Generated && slices.Contains(paths, u.Lead.Reach.Dir) {
			return fault.New(fault.InvalidTarget, "%s applies the entry directory and is not followed: %s. "+
				"Under repoint the cluster would get that directory without this object's settings: mend that, or remove repoint", u.ID, u.Reason)
		}
	}
	return nil
}

// RootElsewhere tells of an object in the entry that applies itself from one of the given paths in another source than the plan's commit, or is "".
func (t *Tree) RootElsewhere(paths []string) string {
	for _, s := range t.steps[1:] {
		if t.root == nil && s.parent == t.entry && s.Lead.Index != Generated && slices.Contains(paths, s.Lead.Reach.Dir) && t.appliedBySelf(s) != nil {
			return fmt.Sprintf("%s applies the entry directory of another ref or repository, so the cluster does not get the plan's commit: "+
				"render that cluster in a plan whose spec.source has that ref, or add the URL to spec.source.aliases", s)
		}
	}
	return ""
}
