package follow

import (
	"path"
	"slices"

	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// Unaffected returns the steps of a finished tree whose directories would be the same if the failed steps had been
// built. Those might have given any object and led anywhere. entry is the entry directory.
func (t *Tree) Unaffected(entry string, failed map[*Step]bool) []*Step {
	sound := slices.DeleteFunc(slices.Clone(t.steps), func(s *Step) bool { return failed[s] })
	// A preview leads nowhere, and no lookup finds its objects.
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
		sound = slices.DeleteFunc(sound, func(s *Step) bool { return s.parent != nil && !isSound[s.parent] || s.lacksAnswer(inventory) })
	}
	// The root decides what the entry holds, and may patch every other object.
	for _, s := range t.steps {
		mayBeRoot := s == t.root || t.root == nil && s.parent == t.entry && slices.Contains(s.Lead.Paths, entry)
		if mayBeRoot && !slices.Contains(sound, s) {
			return nil
		}
	}
	// Without a known root, one may lie below a failed step, and its objects would replace the entry's.
	return slices.DeleteFunc(sound, func(s *Step) bool { return s == t.entry })
}

// lacksAnswer reports whether an object from outside the inventory could change the step's build.
func (s *Step) lacksAnswer(inventory *Inventory) bool {
	// An Application looks up clusters only to tell whether the objects that it leads to are followed.
	if s.Lead != nil && s.Lead.ID.Kind == Application && len(s.Result.Leads) == 0 && s.Result.Repointed == nil {
		return false
	}
	return slices.ContainsFunc(s.Result.Lookups, func(l Lookup) bool {
		return l.Name == "" || l.Namespace == "" || len(inventory.Find(l.Query)) == 0 || inventory.Record(l.Query) != l
	})
}

// pathsOf returns the directories that a Kustomization or an Application names, in whatever repository.
func pathsOf(kind string, spec *yamltext.Node) (paths []string) {
	sources := append([]*yamltext.Node{spec.Get("source"), spec.Get("sourceHydrator", "drySource")}, spec.Elements("sources")...)
	if kind == Kustomization {
		sources = []*yamltext.Node{spec}
	}
	for _, source := range sources {
		if source != nil {
			paths = append(paths, path.Join(".", path.Join("/", source.Text("path"))))
		}
	}
	return paths
}
