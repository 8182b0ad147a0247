package sideeffect

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"renderplan.dev/renderplan/internal/manifest/fieldpath"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// A pairedList is a list as it was asked for, with the index that each element has in the built list, or -1.
type pairedList struct {
	*value
	asked, built []*yamltext.Node
	paths        []fieldpath.Path
	fieldpath.Pairing
}

func (c *comparison) compareLists(at fieldpath.Path, v *value, built *yamltext.Node, s *schema) {
	elements := v.open()
	l := pairedList{value: v, asked: v.current().Items, built: built.Items}
	l.paths = at.Elements(l.asked)
	if !s.isMerged() {
		// A patch replaces such a list whole, which is what it asks for.
		for i := 0; i < len(elements) && len(elements) == len(l.built); i++ {
			c.compare(l.paths[i], elements[i], l.built[i], s.element())
		}
		return
	}
	// A replacement that renames an element changes which one a patch means.
	if len(s.keys) > 0 && c.isReplaced(at.Key(s.keys[0])) {
		return
	}
	if v.mergedBy != nil && slices.ContainsFunc(l.built, isListDirective) && !slices.ContainsFunc(l.asked, isListDirective) {
		c.warn(at, v, "has the directive of %s as an element, and may have lost others, as there was no list to apply it to: remove the directive",
			cmp.Or(v.writtenBy, v.mergedBy))
		return
	}
	l.Pairing = at.PairElements(l.asked, l.built)
	c.lostElements(l, s)
	for i, j := range l.NewOf {
		if j >= 0 {
			c.compare(l.paths[i], elements[i], l.built[j], s.element())
		}
	}
	if len(l.stated) == 0 {
		return
	}
	switch keys := at.Keys(); {
	case len(s.keys) > 1:
		c.ignoredChanges(at, l, s.keys)
	case keys[len(keys)-1] == "env":
		c.brokenReferences(l)
	case keys[len(keys)-1] == "initContainers", c.id.Kind == "MutatingWebhookConfiguration" && at.Is("webhooks"):
		c.reordered(l)
	}
}

// lostElements goes by the list's length, since a transformer may rename an element beyond recognition.
func (c *comparison) lostElements(l pairedList, s *schema) {
	missing := len(l.asked) - len(l.built)
	lacksKey := func(element *yamltext.Node) bool { return len(s.keys) > 0 && element.Get(s.keys[0]) == nil }
	for i, j := range l.NewOf {
		element, culprit := l.asked[i], c.culprit(l.children[i])
		if missing <= 0 || j >= 0 || culprit == nil || l.children[i].unknown {
			continue
		}
		missing--
		sharesKey := func(other *yamltext.Node) bool {
			return other != element && len(s.keys) > 0 && other.Text(s.keys[0]) == element.Text(s.keys[0])
		}
		switch {
		case element.Value == "" && len(element.Fields) == 0:
		case slices.ContainsFunc(l.built, func(kept *yamltext.Node) bool { return yamltext.Equal(kept, element) }):
		case slices.ContainsFunc(l.asked, sharesKey):
			c.warn(l.paths[i], l.children[i], "is dropped by %s, which does not ask for that: kustomize takes elements with the same %s for one. Use a JSON patch",
				culprit, s.keys[0])
		default:
			// Where an element has no key, any merge patch does the damage. Otherwise it takes one that names the list.
			if l.children[i].writtenBy == nil && !slices.ContainsFunc(l.asked, lacksKey) {
				culprit = cmp.Or(l.mergedBy, culprit)
			}
			c.warn(l.paths[i], l.children[i], "is dropped by %s, which does not ask for that: use a JSON patch", culprit)
		}
	}
}

// ignoredChanges finds what a patch asked for in vain, in a list with two keys. kustomize loses
// track of an element there if only one of the manifest and the patch has the second key.
func (c *comparison) ignoredChanges(at fieldpath.Path, l pairedList, keys []string) {
	const advice = "give every element its %s and %s, in the manifest and in the patch"
	for i, j := range l.NewOf {
		for _, f := range l.children[i].open() {
			if j < 0 || f.overwritten == nil || yamltext.Equal(f.overwritten, f.node) {
				continue
			}
			if yamltext.Equal(l.built[j].Get(f.key), f.overwritten) {
				c.warn(l.paths[i].Key(f.key), f, "keeps its old value, as kustomize ignores this part of the patch: "+advice, keys[0], keys[1])
			}
		}
	}
	for _, gone := range l.deleted {
		for j, i := range l.OldOf {
			if i < 0 && yamltext.Equal(l.built[j], gone.overwritten) {
				c.warn(at.Elements(l.built)[j], gone, "is not deleted, as kustomize ignores this part of the patch: "+advice, keys[0], keys[1])
			}
		}
	}
}

// precedes reports whether a comes before b in the first of orders that has both.
func precedes(orders [][]*value, a, b *value) bool {
	for _, order := range orders {
		if i, j := slices.Index(order, a), slices.Index(order, b); i >= 0 && j >= 0 {
			return i < j
		}
	}
	return false
}

// reordered reports each element that has overtaken another, in a list whose elements run in turn.
func (c *comparison) reordered(l pairedList) {
	orders := slices.Concat(l.stated, l.earlier)
	for i, element := range l.children {
		for k, other := range l.children {
			if element.mergedBy != nil && l.NewOf[i] >= 0 && l.NewOf[i] < l.NewOf[k] && precedes(orders, other, element) {
				c.warn(l.paths[i], element, "now runs before %s, as kustomize puts the elements that %s names first: name all of them there, in order",
					l.asked[k].Text("name"), element.mergedBy)
				break
			}
		}
	}
}

// envReference matches $(NAME), and the escape $$, after which no reference begins.
var envReference = regexp.MustCompile(`\$\$|\$\([^)]+\)`)

// brokenReferences reports each variable that a patch has put before one that it refers to. Kubernetes expands only earlier ones.
func (c *comparison) brokenReferences(l pairedList) {
	for j, i := range l.OldOf {
		if i < 0 || l.children[i].mergedBy == nil {
			continue
		}
		element := l.children[i]
		for _, reference := range envReference.FindAllString(l.built[j].Text("value"), -1) {
			name := strings.TrimSuffix(strings.TrimPrefix(reference, "$("), ")")
			defined := slices.IndexFunc(l.built, func(n *yamltext.Node) bool { return n.Text("name") == name })
			if defined > j && l.OldOf[defined] >= 0 && !precedes(l.stated, element, l.children[l.OldOf[defined]]) {
				c.warn(l.paths[i], element, "now comes before %s, so Kubernetes will not expand $(%[1]s) in it. "+
					"kustomize puts the elements that %[2]s names first: name %[1]s there too, above it", name, element.mergedBy)
				break
			}
		}
	}
}
