package sideeffect

import (
	"cmp"
	"slices"

	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

const (
	directive       = "$patch"
	defaultProtocol = "TCP"
)

// apply returns the object as the patch asks for it.
func apply(root *value, id manifest.ID, p *Patch, s *schema) *value {
	switch {
	case root.removed || root.unknown:
	case p.Behavior == "replace":
		root.unknown = true
	case p.Behavior != "":
		for _, key := range []string{"data", "binaryData", "stringData", "type"} {
			root.forget(key)
		}
	case p.isJSON():
		for _, operation := range p.Root.Items {
			p.operate(root, operation)
		}
	case p.Doubtful || namesAnotherGroup(p.Root, id):
		forgetNamed(root, p.Root)
	default:
		return p.mergeWhole(root, p.Root, s)
	}
	return root
}

// namesAnotherGroup reports whether a merge patch may be meant for another object of the same kind and name, such as a Knative Service.
func namesAnotherGroup(patch *yamltext.Node, id manifest.ID) bool {
	own := manifest.IDOf(patch)
	return own.Kind == id.Kind && own.Group != id.Group && patch.Get("apiVersion") != nil
}

// forgetNamed marks as unknown all that a merge patch would change.
func forgetNamed(v *value, patch *yamltext.Node) {
	if patch.Kind != yamltext.Map || patch.Get(directive) != nil {
		v.unknown = true
		return
	}
	for _, f := range patch.Fields {
		if child := v.field(f.Key.Value); child.is(yamltext.Map) {
			forgetNamed(child, f.Value)
		} else {
			v.forget(f.Key.Value)
		}
	}
}

// merge applies the part of a strategic merge patch that is meant for old, which may be nil.
func (p *Patch) merge(old *value, patch *yamltext.Node, s *schema) *value {
	next := newValue(patch, &p.Source, p)
	asked := directiveOf(patch, s)
	switch {
	case old != nil && old.unknown:
		return old
	case asked == "delete" || patch.IsScalar() || patch.Kind == yamltext.List && !s.isMerged():
		next.removed = asked == "delete" || patch.Kind == yamltext.Null
		if old != nil {
			next.overwritten = old.node
		}
		return next
	case old.is(patch.Kind) && asked != "replace":
		next = old
	default:
		next.opened = true
	}
	next.mergedBy = p
	if patch.Kind == yamltext.List {
		p.mergeList(next, patch, s)
	}
	for _, f := range patch.Fields {
		if key := f.Key.Value; key != directive {
			child := p.merge(next.field(key), f.Value, s.field(key))
			if child.node == f.Value {
				child.line = f.Key.Style.Line
			}
			next.setField(key, child)
		}
	}
	return next
}

// mergeWhole is merge for an object or an element of a list, where kustomize ignores `$patch: replace`.
func (p *Patch) mergeWhole(old *value, patch *yamltext.Node, s *schema) *value {
	next := p.merge(old, patch, s)
	if old.is(yamltext.Map) && !old.unknown && patch.Text(directive) == "replace" {
		next.overwritten = old.current()
	}
	return next
}

// directiveOf returns a map's $patch, or that of a merged list, where it is an element by itself.
func directiveOf(patch *yamltext.Node, s *schema) string {
	if at := slices.IndexFunc(patch.Items, isListDirective); at >= 0 && s.isMerged() {
		patch = patch.Items[at]
	}
	return patch.Text(directive)
}

func isListDirective(item *yamltext.Node) bool {
	return len(item.Fields) == 1 && item.Get(directive) != nil
}

// mergeList loses no element. It puts the patch's elements first, as kustomize does, since a later JSON patch counts from there.
func (p *Patch) mergeList(list *value, patch *yamltext.Node, s *schema) {
	before := list.open()
	if len(list.stated) == 0 {
		list.stated = [][]*value{before}
	}
	rest := slices.Clone(before)
	var named []*value
	for _, item := range patch.Items {
		if isListDirective(item) {
			continue
		}
		var old *value
		if at := find(rest, item, s.keys); at >= 0 {
			old = rest[at]
			rest = slices.Delete(rest, at, at+1)
		}
		if next := p.mergeWhole(old, item, s.element()); !next.removed {
			named = append(named, next)
		} else if old != nil {
			next.overwritten = old.current()
			list.deleted = append(list.deleted, next)
		}
	}
	list.stated, list.earlier = slices.Insert(list.stated, 0, named), append(list.earlier, before)
	list.children = slices.Concat(named, rest)
}

// find returns the index of the element that an element of a patch names, or -1. A patch may leave out all keys but the first.
func find(elements []*value, item *yamltext.Node, keys []string) int {
	partly := -1
	for i, element := range elements {
		n := element.current()
		switch {
		case identity(n, keys) == identity(item, keys):
			return i
		case partly < 0 && len(keys) > 1 && item.Get(keys[1]) == nil && n.Text(keys[0]) == item.Text(keys[0]):
			partly = i
		}
	}
	return partly
}

// identity is the same text for the elements that Kubernetes takes for one.
func identity(element *yamltext.Node, keys []string) string {
	text := element.Value
	for _, key := range keys {
		if key == "protocol" {
			text += "\n" + cmp.Or(element.Text(key), defaultProtocol)
		} else {
			text += "\n" + element.Text(key)
		}
	}
	return text
}
