package filter

import (
	"cmp"
	"slices"

	"renderplan.dev/renderplan/internal/manifest/fieldpath"
)

// A slot is an entry of a map or a list, in either version or both.
type slot[T any] struct {
	// published and next are its indexes in the two versions, or -1.
	published, next int
	entry           T
	kept            bool
	// free is set if the rule lets the entry change, and so also move.
	free bool
}

// slotsOf lists the published entries in order, and then the new ones.
func slotsOf[T any](pairs fieldpath.Pairing) []*slot[T] {
	slots := make([]*slot[T], 0, len(pairs.NewOf))
	for i, j := range pairs.NewOf {
		slots = append(slots, &slot[T]{published: i, next: j})
	}
	for j, i := range pairs.OldOf {
		if i < 0 {
			slots = append(slots, &slot[T]{published: -1, next: j})
		}
	}
	return slots
}

// arrange orders the entries that are kept. Free entries are in their new order
// among themselves, and a held entry causes no move. Where free entries changed
// places in a node that is not frozen, held entries move with them.
func arrange[T any](slots []*slot[T], frozen bool) []T {
	byNext := func(a, b *slot[T]) int { return cmp.Compare(a.next, b.next) }
	published := where(slots, func(s *slot[T]) bool { return s.kept && s.published >= 0 })
	next := where(slots, func(s *slot[T]) bool { return s.kept && s.next >= 0 })
	slices.SortFunc(next, byNext)

	order := weave(published, next)
	if !frozen && !slices.IsSortedFunc(where(published, (*slot[T]).movable), byNext) {
		order = weave(next, published)
	}
	free := where(next, (*slot[T]).movable)
	entries := make([]T, len(order))
	for i, s := range order {
		if s.movable() {
			s, free = free[0], free[1:]
		}
		entries[i] = s.entry
	}
	return entries
}

func (s *slot[T]) movable() bool { return s.free && s.next >= 0 }

func where[T any](slots []*slot[T], test func(*slot[T]) bool) []*slot[T] {
	return slices.DeleteFunc(slices.Clone(slots), func(s *slot[T]) bool { return !test(s) })
}

// weave returns base, with each slot that only other has put after the one that it follows there.
func weave[T any](base, other []*slot[T]) []*slot[T] {
	followers := map[*slot[T]][]*slot[T]{}
	var last *slot[T]
	for _, s := range other {
		if s.published >= 0 && s.next >= 0 {
			last = s
		} else {
			followers[last] = append(followers[last], s)
		}
	}
	woven := followers[nil]
	for _, s := range base {
		woven = append(append(woven, s), followers[s]...)
	}
	return woven
}
