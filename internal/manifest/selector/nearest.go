package selector

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"renderplan.dev/renderplan/internal/manifest"
)

// Nearest returns up to n of the objects, those that come closest to matching first.
func (s *Selector) Nearest(ids []manifest.ID, n int) []manifest.ID {
	distances := make(map[manifest.ID]int, len(ids))
	var distinct []manifest.ID
	for _, id := range ids {
		if _, seen := distances[id]; !seen {
			distances[id] = s.distance(id)
			distinct = append(distinct, id)
		}
	}
	slices.SortFunc(distinct, func(a, b manifest.ID) int {
		if order := cmp.Compare(distances[a], distances[b]); order != 0 {
			return order
		}
		return cmp.Compare(a.String(), b.String())
	})
	return distinct[:min(n, len(distinct))]
}

func (s *Selector) distance(id manifest.ID) int {
	return distance(s.group, s.spec.Group, id.Group) +
		distance(s.version, s.spec.Version, id.Version) +
		distance(s.kind, s.spec.Kind, id.Kind) +
		distance(s.name, s.spec.Name, id.WithoutHash().Name) +
		distance(s.namespace, s.spec.Namespace, id.Namespace)
}

// distance counts the edits from text to the closest alternative in an
// expression, read as plain text.
func distance(expression *regexp.Regexp, source, text string) int {
	if matches(expression, text) {
		return 0
	}
	least := len(source) + len(text)
	for alternative := range strings.SplitSeq(source, "|") {
		least = min(least, levenshtein.ComputeDistance(strings.ToLower(alternative), strings.ToLower(text)))
	}
	return max(least, 1)
}
