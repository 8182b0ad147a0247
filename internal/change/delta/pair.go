package delta

import (
	"bytes"

	"renderplan.dev/renderplan/internal/manifest"
)

// A pairing finds the successor of each published object in the files that differ.
type pairing struct {
	successors map[string]string
	old, next  []*Object
	// damaged counts the unreadable documents of each file that stays.
	damaged map[string]int
}

func (p *pairing) successor(dir string) string {
	if next, listed := p.successors[dir]; listed {
		return next
	}
	return dir
}

// A key is what two objects have in common if they are one object.
type key struct {
	id  manifest.ID
	dir string
}

func unversioned(o *Object) manifest.ID {
	id := o.ID
	id.Version = ""
	return id
}

// identities go from the surest to the loosest.
var identities = []func(*Object) manifest.ID{func(o *Object) manifest.ID { return o.ID }, unversioned, (*Object).Identity}

// add takes in a file's objects, and returns how many published ones it counts.
func (p *pairing) add(file FileChange) int {
	before := len(p.old)
	for _, o := range file.OldObjects {
		if !o.Unreadable || file.New == nil || p.successor(o.Dir()) != o.Dir() {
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
	for _, idOf := range identities {
		left = p.match(all, left, idOf)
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
func (p *pairing) match(changes []Change, old []*Object, idOf func(*Object) manifest.ID) (left []*Object) {
	if len(old) == 0 {
		return nil
	}
	waiting := map[key][]int{}
	for i, c := range changes {
		if c.Old == nil {
			k := key{idOf(c.New), c.New.Dir()}
			waiting[k] = append(waiting[k], i)
		}
	}
	for _, o := range old {
		k := key{idOf(o), p.successor(o.Dir())}
		if queue := waiting[k]; len(queue) > 0 {
			changes[queue[0]].Old, waiting[k] = o, queue[1:]
		} else {
			left = append(left, o)
		}
	}
	return left
}
