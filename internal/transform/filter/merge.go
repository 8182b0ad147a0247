package filter

import (
	"slices"

	"renderplan.dev/renderplan/internal/manifest/fieldpath"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// merge returns what the rule lets a node become, or nil if it is to be absent.
// Either version may be nil. Neither is changed; the result shares their nodes.
func (r *rule) merge(published, next *yamltext.Node, at fieldpath.Path, c fieldpath.Cursor) *yamltext.Node {
	whole := r.choose(published, next, c)
	kind, ok := commonKind(published, next)
	if decided(c) || !ok {
		return r.mergeUnlike(published, next, c)
	}
	var before, after yamltext.Node
	if published != nil {
		before = *published
	}
	if next != nil {
		after = *next
	}
	merged := yamltext.Node{Kind: kind, Style: after.Style}
	if whole != nil && whole == published || isEmpty(next) {
		merged.Style = before.Style
	}
	if kind == yamltext.Map {
		merged.Fields = r.mergeFields(before.Fields, after.Fields, at, c)
	} else {
		merged.Items = r.mergeItems(before.Items, after.Items, at, c)
	}
	switch {
	case !isEmpty(&merged):
		return &merged
	// A map or list that came or went only for the sake of its entries follows them.
	case isEmpty(published) && !isEmpty(next):
		return published
	case isEmpty(next) && !isEmpty(published):
		return next
	case isEmpty(whole):
		return whole
	default:
		return &merged
	}
}

func (r *rule) choose(published, next *yamltext.Node, c fieldpath.Cursor) *yamltext.Node {
	if r.passes(c) {
		return next
	}
	return published
}

// mergeUnlike chooses one version whole. A node that changes its type cannot
// keep some of its fields, so one excluded field in it holds all of it.
func (r *rule) mergeUnlike(published, next *yamltext.Node, c fieldpath.Cursor) *yamltext.Node {
	if !r.include && (published != nil && reaches(published, c) || next != nil && reaches(next, c)) {
		return published
	}
	return r.choose(published, next, c)
}

// commonKind reports whether each version is a map, or each a list, where it is not absent or null.
func commonKind(published, next *yamltext.Node) (kind yamltext.Kind, ok bool) {
	for _, n := range []*yamltext.Node{published, next} {
		switch {
		case n == nil || n.Kind == yamltext.Null:
		case n.IsScalar() || ok && n.Kind != kind:
			return 0, false
		default:
			kind, ok = n.Kind, true
		}
	}
	return kind, ok
}

func isEmpty(n *yamltext.Node) bool { return n == nil || len(n.Fields)+len(n.Items) == 0 }

func (r *rule) mergeFields(published, next []yamltext.Field, at fieldpath.Path, c fieldpath.Cursor) []yamltext.Field {
	slots := slotsOf[yamltext.Field](fieldpath.PairFields(published, next))
	for _, s := range slots {
		var before, after yamltext.Field
		if s.published >= 0 {
			before = published[s.published]
			s.entry.Key = before.Key
		}
		if s.next >= 0 {
			after = next[s.next]
			s.entry.Key = after.Key
		}
		key := s.entry.Key.Value
		below := c.Key(key)
		s.entry.Value = r.merge(before.Value, after.Value, at.Key(key), below)
		s.kept, s.free = s.entry.Value != nil, r.passes(below)
		if !s.free && before.Key != nil {
			s.entry.Key = before.Key
		}
	}
	return arrange(slots, r.include)
}

func (r *rule) mergeItems(published, next []*yamltext.Node, at fieldpath.Path, c fieldpath.Cursor) []*yamltext.Node {
	pairs := at.PairElements(published, next)
	for i, j := range pairs.NewOf {
		// [=value] says that two scalars are different things, where it names only one.
		if j >= 0 && next[j].IsScalar() && c.Element(j, published[i]).Arrived() != c.Element(j, next[j]).Arrived() {
			pairs.NewOf[i], pairs.OldOf[j] = -1, -1
		}
	}
	// Elements' paths matter here only as the parents of further keys.
	inside := at.Key("")
	slots := slotsOf[*yamltext.Node](pairs)
	for _, s := range slots {
		var below fieldpath.Cursor
		switch {
		case s.next < 0:
			below = c.Element(s.published, published[s.published])
			if !r.releases(published[s.published], at, below) {
				s.entry = published[s.published]
			}
		case s.published < 0:
			below = c.Element(s.next, next[s.next])
			s.entry = r.admit(next[s.next], at, below)
		default:
			before, after := published[s.published], next[s.next]
			below = c.Element(s.next, after)
			if len(c.Tested(before)) > 0 && !yamltext.Equal(before, after) {
				below = append(below, c.Element(s.next, before)...)
			}
			s.entry = r.merge(before, after, inside, below)
		}
		s.kept, s.free = s.entry != nil, r.passes(below)
	}
	return arrange(slots, r.include)
}

// releases reports whether an element of the list at the path may come or go.
// Half of an element is seldom valid, so include must name all of it, and
// exclude must name neither it nor its merge key.
func (r *rule) releases(element *yamltext.Node, at fieldpath.Path, c fieldpath.Cursor) bool {
	if r.include {
		return covers(element, c)
	}
	key := at.MergeKey(element)
	return !c.Arrived() && (key == "" || !c.Key(key).Arrived())
}

// admit returns what may be added of a new element, or nil.
func (r *rule) admit(element *yamltext.Node, at fieldpath.Path, c fieldpath.Cursor) *yamltext.Node {
	switch {
	case !r.releases(element, at, c):
		return nil
	case r.include:
		return element
	default:
		return r.merge(nil, element, at.Key(""), c)
	}
}

// covers reports whether the paths name every leaf of n.
func covers(n *yamltext.Node, c fieldpath.Cursor) bool {
	if decided(c) || isEmpty(n) {
		return c.Arrived()
	}
	for i, item := range n.Items {
		if !covers(item, c.Element(i, item)) {
			return false
		}
	}
	return !slices.ContainsFunc(n.Fields, func(f yamltext.Field) bool { return !covers(f.Value, c.Key(f.Key.Value)) })
}
