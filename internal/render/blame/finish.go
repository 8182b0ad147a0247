package blame

import (
	"reflect"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/resource"

	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/fieldpath"
	"renderplan.dev/renderplan/internal/manifest/origin"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// A result is a resource that kustomize has finished.
type result struct {
	*resource.Resource
	// tree is from before the last steps.
	tree      *node
	referrers []string
}

// Built implements kustomize.Observer. It accounts for the last steps
// of a build, which are no plugins: hashes, references to renamed objects, and `vars`.
func (t *observer) Built(resources []*resource.Resource, objects []*manifest.Object) {
	results := make([]result, len(resources))
	for i, r := range resources {
		o, _ := t.bind(r)
		results[i] = result{Resource: r, tree: o.tree}
		for _, id := range r.GetRefBy() {
			results[i].referrers = append(results[i].referrers, id.String())
		}
	}
	for i, r := range results {
		root := objects[i].Root
		if annotations := root.Get("metadata", "annotations"); annotations.Get(referrers) != nil {
			if annotations.Delete(referrers); len(annotations.Fields) == 0 {
				root.Get("metadata").Delete("annotations")
			}
		}
		tree := t.marks.follow(r.tree, r.YNode(), func(w write) []origin.Origin {
			if w.same {
				return nil
			}
			if w.is("metadata", "name") && r.hash() != nil {
				return r.hash()
			}
			if history := t.variablesIn(w); history != nil {
				return history
			}
			return reference(results, r.CurId().String(), w)
		})
		t.attach(tree, root)
		// The object is made of this very resource, so a value that differs is kustomize's own as it is printed.
		origin.Leaves(root, nil, func(_ fieldpath.Path, leaf *yamltext.Node) {
			if history, value := t.histories[leaf], origin.ValueOf(leaf); len(history) > 0 && history[0].Value != value {
				t.histories[leaf] = slices.Concat(withValue(history[:1], value), history[1:])
			}
		})
	}
}

// hash returns the step that added a content hash to the name, at the line that named the object. It is nil if none did.
func (r result) hash() []origin.Origin {
	name := r.tree.get("metadata", "name")
	const needsHash = "internal.config.kubernetes.io/needsHashSuffix"
	if len(name.past()) == 0 || r.tree.get("metadata", "annotations", needsHash) == nil || !strings.HasPrefix(r.GetName(), name.text+"-") {
		return nil
	}
	named := name.history[len(name.history)-1]
	return []origin.Origin{{Step: origin.Hash, Location: named.Location, Value: r.GetName()}}
}

// reference accounts for a field that took the name or the namespace of an object, which kustomize recorded as referred to.
func reference(results []result, referrer string, w write) []origin.Origin {
	var found []origin.Origin
	for _, r := range results {
		if !slices.Contains(r.referrers, referrer) {
			continue
		}
		var history []origin.Origin
		switch name := r.tree.get("metadata", "name"); {
		case w.key() == "namespace" && w.value == r.GetNamespace() && textOf(w.parents[len(w.parents)-1], "name") == r.GetName():
			history = r.tree.get("metadata", "namespace").past()
		case w.value == r.GetName() && w.key() != "namespace":
			history = slices.Concat(r.hash(), name.past())
		}
		if len(history) == 0 {
			continue
		}
		if len(found) > 0 && (found[0].Location != history[0].Location || !reflect.DeepEqual(found[0].In, history[0].In)) {
			return nil
		}
		found = []origin.Origin{{Step: origin.Reference, Location: history[0].Location, In: history[0].In, From: &history[0]}}
	}
	return found
}

// variablesIn accounts for the entries of `vars` that a field named, and names no more.
func (t *observer) variablesIn(w write) []origin.Origin {
	var history []origin.Origin
	for _, name := range t.variables {
		if use := "$(" + name.value() + ")"; len(name.past()) > 0 && strings.Contains(w.old.value(), use) && !strings.Contains(w.value, use) {
			history = append(history, origin.Origin{Step: origin.Variable, Name: name.text, Location: name.history[0].Location, Value: w.value})
		}
	}
	return history
}
