package review

import (
	"cmp"
	"fmt"
	"slices"

	"renderplan.dev/renderplan/internal/change/delta"
)

// A paragraph is a heading and its entries, before they are cut to fit.
type paragraph struct {
	rank    rank
	entries []entry
}

// An entry is an object, or several that change in the same way.
type entry struct {
	objects []*objectChange
	fields  []fieldChange
	remark  string
}

func (e entry) class() class {
	return slices.MinFunc(e.objects, func(a, b *objectChange) int { return cmp.Compare(a.class, b.class) }).class
}

// paragraphs collects entries by rank and places, in the order in which those first occur.
type paragraphs struct {
	list  []*paragraph
	byKey map[paragraphKey]*paragraph
}

type paragraphKey struct {
	rank rank
	dirs string
}

func (ps *paragraphs) add(r rank, e entry) {
	key := paragraphKey{r, fmt.Sprintf("%q", named(e.objects, (*delta.Object).Dir))}
	if ps.byKey[key] == nil {
		ps.byKey[key] = &paragraph{rank: r}
		ps.list = append(ps.list, ps.byKey[key])
	}
	ps.byKey[key].entries = append(ps.byKey[key].entries, e)
}

// folded lists each change that is not routine once, with all the objects that have it, in the order of what matters.
func (o *outline) folded() []*paragraph {
	ps := paragraphs{byKey: map[paragraphKey]*paragraph{}}
	objects := slices.DeleteFunc(slices.Clone(o.objects), (*objectChange).isRoutine)
	shared, remarked := ps.addSharedFields(objects)
	var bare []*objectChange
	for _, c := range objects {
		own := map[rank][]fieldChange{}
		for _, f := range c.fields {
			if !shared[c.key(f)] {
				own[c.rankOf(f)] = append(own[c.rankOf(f)], f)
			}
		}
		for r, fields := range own {
			ps.add(r, entry{[]*objectChange{c}, fields, c.remark()})
		}
		if len(own) == 0 && !remarked[c] && (c.remark() != "" || len(c.all)+c.ignored == 0) {
			bare = append(bare, c)
		}
	}
	ps.addBare(bare)
	for _, p := range ps.list {
		slices.SortStableFunc(p.entries, func(a, b entry) int { return cmp.Compare(a.class(), b.class()) })
	}
	slices.SortStableFunc(ps.list, func(a, b *paragraph) int {
		return cmp.Or(cmp.Compare(a.rank.order(), b.rank.order()), cmp.Compare(a.entries[0].class(), b.entries[0].class()),
			cmp.Compare(a.rank.topic, b.rank.topic), cmp.Compare(len(b.entries[0].objects), len(a.entries[0].objects)))
	})
	return ps.list
}

// addSharedFields adds an entry for each set of objects that have changes in common.
// It returns those changes, and the objects whose remark it has given.
func (ps *paragraphs) addSharedFields(objects []*objectChange) (shared map[changeKey]bool, remarked map[*objectChange]bool) {
	type fold struct {
		fieldChange
		objects []*objectChange
		members []int
	}
	var order []changeKey
	folds := map[changeKey]*fold{}
	for i, c := range objects {
		for _, f := range c.fields {
			key := c.key(f)
			known := folds[key]
			if known == nil {
				known = &fold{fieldChange: f}
				folds[key], order = known, append(order, key)
			}
			if known.Path != f.Path {
				known.Path = key.path
			}
			if len(known.members) == 0 || known.members[len(known.members)-1] != i {
				known.objects, known.members = append(known.objects, c), append(known.members, i)
			}
		}
	}
	shared, remarked = map[changeKey]bool{}, map[*objectChange]bool{}
	var sets []paragraphKey
	entries := map[paragraphKey]*entry{}
	for _, key := range order {
		f := folds[key]
		if len(f.objects) == 1 {
			continue
		}
		shared[key] = true
		set := paragraphKey{key.rank, fmt.Sprint(f.members)}
		if entries[set] == nil {
			sets, entries[set] = append(sets, set), &entry{objects: f.objects}
		}
		entries[set].fields = append(entries[set].fields, f.fieldChange)
	}
	for _, set := range sets {
		e := entries[set]
		if remark := e.objects[0].remark(); !slices.ContainsFunc(e.objects, func(c *objectChange) bool { return c.remark() != remark }) {
			e.remark = remark
			for _, c := range e.objects {
				remarked[c] = true
			}
		}
		ps.add(set.rank, *e)
	}
	return shared, remarked
}

// addBare adds the objects that are listed without fields. It folds CRDs and changed objects with
// the same remark, and objects of one kind and name that leave or enter several directories.
func (ps *paragraphs) addBare(objects []*objectChange) {
	type alike struct {
		rank                              rank
		effect, group, kind, name, remark string
	}
	var order []alike
	sets := map[alike][]*objectChange{}
	for _, c := range objects {
		key, side := alike{rank: c.ownRank(), effect: c.effectNote(), remark: c.remark()}, latest(c.Change)
		if actionOf(c.Change) != changed && c.class != schemas {
			key.group, key.kind, key.name = side.ID.Group, side.ID.Kind, side.ID.Name
		}
		if sets[key] == nil {
			order = append(order, key)
		}
		sets[key] = append(sets[key], c)
	}
	for _, key := range order {
		set := sets[key]
		if key.kind == "" && !latest(set[0].Change).Unreadable || len(named(set, (*delta.Object).Dir)) == len(set) {
			ps.add(key.rank, entry{objects: set, remark: key.remark})
			continue
		}
		for _, c := range set {
			ps.add(key.rank, entry{objects: []*objectChange{c}, remark: key.remark})
		}
	}
}
