package restyle

import (
	"slices"
	"strconv"
	"strings"

	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// identityKeys are the fields by which Kubernetes tells the elements of a list apart, the most telling first.
var identityKeys = []string{"mountPath", "devicePath", "containerPort", "port", "name", "ip", "topologyKey"}

// maxGuesses bounds the pairs of elements that are compared for resemblance in one list.
const maxGuesses = 250_000

// A pairing finds, for each element of a built list, the elements of the source lists that it came from.
type pairing struct {
	items []*yamltext.Node
	lists []model
	// from[l][i] is the index in lists[l] of the model of items[i], or -1.
	from [][]int
	// taken[l][j] is set if element j of lists[l] is some item's model.
	taken [][]bool
}

// styleItems styles the elements of the list n. Their order is part of the value, and stays.
func (s *styler) styleItems(n *yamltext.Node, models []model) {
	p := pairing{items: n.Items, lists: models}
	for l, m := range models {
		p.from = append(p.from, slices.Repeat([]int{-1}, len(n.Items)))
		p.taken = append(p.taken, make([]bool, len(m.node.Items)))
		p.pairUnchanged(l)
		if len(n.Items) > 1 || len(m.node.Items) > 1 {
			p.pairBy(l, fingerprint)
		}
		for _, key := range identityKeys {
			p.pairBy(l, func(item *yamltext.Node) string { return item.Text(key) })
		}
	}
	p.pairChanged(s.isInserted)
	for i, item := range n.Items {
		var of []model
		for l, m := range models {
			if j := p.from[l][i]; j >= 0 {
				of = append(of, m.child(nil, m.node.Items[j], j))
			}
		}
		s.style(item, "", s.withPlaced(item, of))
	}
}

func (p *pairing) pair(l, i, j int) { p.from[l][i], p.taken[l][j] = j, true }

// pairUnchanged pairs the equal elements that both lists begin with: the whole of most lists.
func (p *pairing) pairUnchanged(l int) {
	source := p.lists[l].node.Items
	for i := 0; i < min(len(source), len(p.items)) && yamltext.Equal(source[i], p.items[i]); i++ {
		p.pair(l, i, i)
	}
}

// pairBy pairs, in order, the remaining elements for which identify gives the same text, unless that is empty.
func (p *pairing) pairBy(l int, identify func(*yamltext.Node) string) {
	if !slices.Contains(p.from[l], -1) || !slices.Contains(p.taken[l], false) {
		return
	}
	waiting := map[string][]int{}
	for j, item := range p.lists[l].node.Items {
		if p.taken[l][j] {
			continue
		}
		if id := identify(item); id != "" {
			waiting[id] = append(waiting[id], j)
		}
	}
	for i, item := range p.items {
		if p.from[l][i] >= 0 || len(waiting) == 0 {
			continue
		}
		id := identify(item)
		if queue := waiting[id]; len(queue) > 0 {
			p.pair(l, i, queue[0])
			waiting[id] = queue[1:]
		}
	}
}

// pairChanged finds a model for each element that no source has as it is now: one that was renamed or edited.
func (p *pairing) pairChanged(inserted func(*yamltext.Node) bool) {
	guesses := 0
	// next[l] is the element of list l after the one that was last paired.
	next := make([]int, len(p.lists))
	for i, item := range p.items {
		for l, from := range p.from {
			if i > 0 && from[i-1] >= 0 {
				next[l] = from[i-1] + 1
			}
		}
		if inserted(item) || slices.ContainsFunc(p.from, func(from []int) bool { return from[i] >= 0 }) {
			continue
		}
		best, bestList, bestIndex := 0, -1, -1
		for l, list := range slices.Backward(p.lists) {
			for j, candidate := range list.node.Items {
				if guesses++; guesses > maxGuesses {
					return
				}
				if p.taken[l][j] {
					continue
				}
				if score := likelihood(item, candidate, j == next[l]); score > best {
					best, bestList, bestIndex = score, l, j
				}
			}
		}
		if bestList >= 0 {
			p.pair(bestList, i, bestIndex)
		}
	}
}

// likelihood rates candidate as the model of item, by what they share and by whether they follow the same neighbour.
func likelihood(item, candidate *yamltext.Node, inPlace bool) int {
	score := 2 * yamltext.Resemblance(item, candidate)
	if inPlace && item.IsScalar() == candidate.IsScalar() {
		score++
	}
	return score
}

// fingerprint is the same text for equal values, whatever the order of their fields.
func fingerprint(n *yamltext.Node) string {
	if n.IsScalar() {
		return strconv.Quote(n.Value)
	}
	parts := make([]string, 0, len(n.Fields)+len(n.Items))
	for _, f := range n.Fields {
		parts = append(parts, fingerprint(f.Key)+fingerprint(f.Value))
	}
	slices.Sort(parts)
	for _, item := range n.Items {
		parts = append(parts, fingerprint(item))
	}
	return "(" + strings.Join(parts, ",") + ")"
}
