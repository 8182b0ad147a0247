// Package jsonpatch reads JSON patches, and repeats their operations on trees that hold more than values.
// It never makes an object's value: kustomize does. Pointers count as kustomize's library has them count.
package jsonpatch

import (
	"slices"
	"strconv"
	"strings"

	"github.com/go-openapi/jsonpointer"

	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// An Op is the kind of an operation.
type Op string

// The kinds.
const (
	Add     Op = "add"
	Replace Op = "replace"
	Remove  Op = "remove"
	Copy    Op = "copy"
	Move    Op = "move"
	Test    Op = "test"
)

// An Operation is an element of a patch, without its value. An empty pointer names the whole document.
type Operation struct {
	Op         Op
	Path, From []string
}

// Read makes an Operation of the texts that field returns for an element's keys.
func Read(field func(keys ...string) string) Operation {
	return Operation{Op: Op(field("op")), Path: split(field("path")), From: split(field("from"))}
}

func split(pointer string) []string {
	segments := strings.Split(pointer, "/")[1:]
	for i, segment := range segments {
		segments[i] = jsonpointer.Unescape(segment)
	}
	return segments
}

// Writes reports whether the operation puts its own value at Path.
func (o Operation) Writes() bool { return o.Op == Add || o.Op == Replace }

// Copies reports whether the operation puts the value from From at Path.
func (o Operation) Copies() bool { return o.Op == Copy || o.Op == Move }

// A Value is a node of a tree. The zero Value stands for none.
type Value[V any] interface {
	comparable
	// Members returns a map's fields or a list's elements. For any other kind it returns none.
	Members() (yamltext.Kind, []V)
	SetMembers([]V)
	// Key is the name of a field.
	Key() string
}

// A Slot is what one segment of a pointer names.
type Slot[V Value[V]] struct {
	Parent V
	// Kind is Parent's, and Key the segment.
	Kind yamltext.Kind
	Key  string
	// Index is among Parent's members, or one past them for the end of a list. It is -1 for an absent field, and for what is no index.
	Index int
	// Last is set at the end of the pointer, and Inserts if an element is to be put before the one that is there.
	Last, Inserts bool
}

// Value returns what is in the slot, if anything.
func (s Slot[V]) Value() (v V) {
	if _, members := s.Parent.Members(); s.Index >= 0 && s.Index < len(members) {
		return members[s.Index]
	}
	return v
}

// splice leaves the old slice as it was, for those who remember an earlier order.
func (s Slot[V]) splice(removed int, added ...V) {
	_, members := s.Parent.Members()
	at := s.Index
	if at < 0 {
		at = len(members)
	}
	s.Parent.SetMembers(slices.Concat(members[:at], added, members[at+removed:]))
}

// An Editor has what differs between trees.
type Editor[V Value[V]] struct {
	// Enter is asked before each segment is followed. If it refuses, the pointer leads nowhere.
	Enter func(Slot[V]) bool
	// Make returns the value for a slot, with the slot's key if that is a field. source is what the operation copies, if that was found.
	Make func(at Slot[V], source V) V
}

// Apply carries out an operation whose Path is not empty, and reports whether it could.
func (e Editor[V]) Apply(root V, o Operation) bool {
	if o.Op == Test {
		return true
	}
	var source, none V
	if o.Copies() {
		if from, found := e.find(root, o.From, false); found {
			if source = from.Value(); source != none && o.Op == Move {
				from.splice(1)
			}
		}
	}
	at, found := e.find(root, o.Path, o.Op == Add || o.Copies())
	if !found {
		return false
	}
	removed := 0
	if at.Value() != none && !at.Inserts {
		removed = 1
	}
	if o.Op == Remove {
		at.splice(removed)
		return removed > 0
	}
	next := e.Make(at, source)
	if next != none {
		at.splice(removed, next)
	}
	return next != none
}

func (e Editor[V]) find(v V, pointer []string, inserts bool) (at Slot[V], found bool) {
	var none V
	for i, key := range pointer {
		kind, members := v.Members()
		at = Slot[V]{Parent: v, Kind: kind, Key: key, Index: -1, Last: i == len(pointer)-1}
		switch kind {
		case yamltext.Map:
			at.Index = slices.IndexFunc(members, func(member V) bool { return member.Key() == key })
		case yamltext.List:
			at.Inserts = inserts && at.Last
			at.Index = position(key, len(members), at.Inserts)
		}
		if !e.Enter(at) {
			break
		}
		if at.Last {
			return at, at.Index >= 0 || kind == yamltext.Map
		}
		if v = at.Value(); v == none {
			break
		}
	}
	return at, false
}

// position counts a negative index from the end, which for an insertion lies after the last element.
func position(key string, size int, inserts bool) int {
	if key == "-" {
		return size
	}
	i, err := strconv.Atoi(key)
	if i < 0 && inserts {
		i += size + 1
	} else if i < 0 {
		i += size
	}
	if err != nil || i < 0 || i > size {
		return -1
	}
	return i
}
