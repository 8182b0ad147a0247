package sideeffect

import (
	"slices"
	"strconv"

	"renderplan.dev/renderplan/internal/manifest/yamltext"
	"renderplan.dev/renderplan/internal/render/restyle"
)

// operate applies one operation of a JSON patch.
func (p *Patch) operate(root *value, operation *yamltext.Node) {
	op, path, from := operation.Text("op"), restyle.Pointer(operation.Text("path")), restyle.Pointer(operation.Text("from"))
	if op == "test" {
		return
	}
	if len(path) == 0 {
		root.unknown = true
		return
	}
	next := &value{node: &yamltext.Node{}, unknown: true}
	if written := operation.Get("value"); written != nil {
		next = newValue(written, &p.Source, p)
	}
	if len(from) > 0 && (op == "move" || op == "copy") {
		if old := p.slotAt(root, from); old.get() != nil {
			next = old.get().clone()
			if op == "move" {
				old.remove()
			}
		}
	}
	switch at := p.slotAt(root, path); {
	case at.parent == nil:
	case op == "remove":
		at.remove()
	case at.parent.is(yamltext.Map):
		at.parent.setField(at.key, next)
	case op == "replace" && at.get() != nil:
		at.parent.children = slices.Replace(slices.Clone(at.parent.children), at.index, at.index+1, next)
	default:
		at.parent.children = slices.Insert(slices.Clone(at.parent.children), at.index, next)
	}
}

// A slot is a field or a position in a list. Its parent is nil if it lies in an unknown value.
type slot struct {
	parent *value
	key    string
	index  int // among the parent's children, and -1 for a field that is not there
}

func (s slot) get() *value {
	if s.parent == nil || s.index < 0 || s.index == len(s.parent.children) {
		return nil
	}
	return s.parent.children[s.index]
}

func (s slot) remove() {
	if s.get() != nil {
		s.parent.children = slices.Delete(slices.Clone(s.parent.children), s.index, s.index+1)
	}
}

// slotAt follows a JSON pointer. What a transformer must have added on the way becomes unknown, as does all that a doubtful patch names.
func (p *Patch) slotAt(v *value, path []string) slot {
	at := slot{parent: v, key: path[0]}
	last := len(path) == 1
	switch {
	case v.unknown:
		return slot{}
	case v.is(yamltext.Map):
		if at.index = v.index(at.key); last && p.Doubtful || !last && at.index < 0 {
			v.forget(at.key)
			return slot{}
		}
	case v.is(yamltext.List):
		var err error
		size := len(v.open())
		if at.index, err = strconv.Atoi(at.key); at.key == "-" {
			at.index, err = size, nil
		}
		v.unknown = err != nil || at.index < 0 || at.index > size || !last && at.index == size || last && p.Doubtful
	default:
		v.unknown = true
	}
	switch {
	case v.unknown:
		return slot{}
	case last:
		return at
	default:
		return p.slotAt(at.get(), path[1:])
	}
}
