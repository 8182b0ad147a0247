package blame

import (
	"slices"

	"go.yaml.in/yaml/v3"

	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/fieldpath"
	"renderplan.dev/renderplan/internal/manifest/origin"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
	"renderplan.dev/renderplan/internal/render/expand"
)

// Adopt notes an object that another build made, such as a Flux Kustomization. What is taken
// from one of its fields gets a reference to that field, which the engine resolves.
func (t *Tracer) Adopt(id manifest.ID, root *yamltext.Node) {
	if t == nil {
		return
	}
	origin.Leaves(root, nil, func(at fieldpath.Path, leaf *yamltext.Node) {
		value := origin.ValueOf(leaf)
		t.histories[leaf] = []origin.Origin{{Step: origin.Manifest, Value: value, In: &origin.FieldRef{Object: id, Path: at.String(), Value: value}}}
	})
}

// Parsed notes the objects of a file that is read without kustomize.
func (t *Tracer) Parsed(files *expand.FS, name string, objects []*manifest.Object) {
	if t != nil {
		o := t.observer(files)
		o.attachAll(o.authored(name), objects)
	}
}

// Evaluated notes the objects that a program gave, such as a Jsonnet file.
func (t *Tracer) Evaluated(files *expand.FS, name string, objects []*manifest.Object) {
	if t == nil {
		return
	}
	program := t.observer(files).sourceOf(name).At(0).Location
	for _, o := range objects {
		t.templated(o, program)
	}
}

// treeOf returns a copy of a value that has histories. It accepts nil.
func (t *Tracer) treeOf(value *yamltext.Node) *node {
	if value == nil {
		return nil
	}
	n := &node{kind: kindOf(value)}
	for _, f := range value.Fields {
		child := t.treeOf(f.Value)
		child.key, n.children = f.Key.Value, append(n.children, child)
	}
	for _, item := range value.Items {
		n.children = append(n.children, t.treeOf(item))
	}
	if n.isLeaf() {
		n.text, n.history = origin.ValueOf(value), t.history(value)
	}
	return n
}

// A Cause is one reason for a leaf's value after a rewrite. The zero one says that the value is the old one in another form.
type Cause struct {
	Step origin.Step
	Name string
	// Source is the leaf of an adopted object that gave the value. Without one, the field's own line did.
	Source *yamltext.Node
}

// An Explanation gets the path and the two values of a leaf. It returns the causes, newest first, or none if the leaf was left alone.
type Explanation func(at fieldpath.Path, old, next string) []Cause

// Rewriting is called before an object is changed or replaced by something other than kustomize, and done afterwards.
func (t *Tracer) Rewriting(o *manifest.Object, explain Explanation) (done func()) {
	if t == nil {
		return func() {}
	}
	before := t.treeOf(o.Root)
	return func() {
		predecessors := map[*yamltext.Node]*node{}
		pair(before, o.Root, predecessors)
		origin.Leaves(o.Root, nil, func(at fieldpath.Path, leaf *yamltext.Node) {
			old, value := predecessors[leaf], origin.ValueOf(leaf)
			causes, past := explain(at, old.value(), value), slices.Clone(old.past())
			if slices.Equal(causes, []Cause{{}}) && len(past) > 0 {
				causes, past[0].Value = nil, value
			}
			var history []origin.Origin
			for _, cause := range causes {
				step := origin.Origin{Step: origin.Unknown}
				if cause.Source != nil {
					step = t.history(cause.Source)[0]
				} else if len(old.past()) > 0 {
					step = old.history[0]
				}
				if step.Step != origin.Unknown {
					step.Step, step.Name = cause.Step, cause.Name
				}
				step.Value = value
				history = append(history, step)
			}
			t.histories[leaf] = slices.Concat(history, past)
		})
	}
}

// pair notes, for each leaf at or below n, the node that was in its place. A text that became a collection is in the place of all of it.
func pair(old *node, n *yamltext.Node, predecessors map[*yamltext.Node]*node) {
	predecessors[n] = old
	scalar := old != nil && old.kind == yaml.ScalarNode
	for i, f := range n.Fields {
		before := old.child(f.Key.Value, i)
		if scalar {
			before = old
		} else if before == nil && old != nil && len(old.children) == len(n.Fields) && n.Index(old.children[i].key) < 0 {
			// The key itself was rewritten.
			before = old.children[i]
		}
		pair(before, f.Value, predecessors)
	}
	for i, item := range n.Items {
		before := old
		if !scalar {
			if before = nil; len(old.items()) == len(n.Items) {
				before = old.item(i)
			}
		}
		pair(before, item, predecessors)
	}
}
