package delta

import (
	"bytes"

	"renderplan.dev/renderplan/internal/manifest"
)

// A pairing finds the successor of each published object in the files that differ.
type pairing struct {
	old, next []*Object
	// damaged counts the unreadable documents of each file that stays.
	damaged map[string]int
}

// A key is what two objects have in common if they are one object.
type key struct {
	id          manifest.ID
	place, text string
}

func identity(o *Object) manifest.ID {
	id := o.ID
	id.Version = ""
	return id
}

// keys go from the surest to the loosest. One identity may occur in many
// targets, so an object counts as moved only once its own directory has no match.
var keys = []func(*Object) key{
	func(o *Object) key { return key{id: o.ID, place: o.Dir()} },
	func(o *Object) key { return key{id: identity(o), place: o.Dir()} },
	func(o *Object) key { return key{id: identity(o).WithoutHash(), place: o.Dir()} },
	func(o *Object) key { return key{id: identity(o), text: string(o.Text)} },
	func(o *Object) key { return key{id: identity(o)} },
	func(o *Object) key { return key{id: identity(o).WithoutHash()} },
}

// add takes in a file's objects, and returns how many published ones it counts.
func (p *pairing) add(file FileChange) int {
	before := len(p.old)
	for _, o := range file.OldObjects {
		if !o.Unreadable || file.New == nil {
			p.old = append(p.old, o)
			continue
		}
		if p.damaged == nil {
			p.damaged = map[string]int{}
		}
		p.damaged[file.Path]++
	}
	p.next = append(p.next, file.NewObjects...)
	return len(p.old) - before
}

func (p *pairing) changes() []Change {
	all := make([]Change, len(p.next))
	for i, o := range p.next {
		all[i].New = o
	}
	left := p.old
	for _, keyOf := range keys {
		left = match(all, left, keyOf)
	}

	changes := all[:0]
	for _, c := range all {
		if c.Old == nil && p.damaged[c.New.Path] > 0 {
			p.damaged[c.New.Path]--
			c.Restored = true
		}
		if c.Old == nil || c.Moved() || !bytes.Equal(c.Old.Text, c.New.Text) {
			changes = append(changes, c)
		}
	}
	for _, o := range left {
		changes = append(changes, Change{Old: o})
	}
	return changes
}

// match gives each old object to the first change that lacks one and has its key, and returns the rest.
func match(changes []Change, old []*Object, keyOf func(*Object) key) (left []*Object) {
	if len(old) == 0 {
		return nil
	}
	waiting := map[key][]int{}
	for i, c := range changes {
		if c.Old == nil {
			k := keyOf(c.New)
			waiting[k] = append(waiting[k], i)
		}
	}
	for _, o := range old {
		k := keyOf(o)
		if queue := waiting[k]; len(queue) > 0 {
			changes[queue[0]].Old, waiting[k] = o, queue[1:]
		} else {
			left = append(left, o)
		}
	}
	return left
}
