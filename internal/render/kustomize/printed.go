package kustomize

import (
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/resource"

	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// takePrinted gives root, the value of r, what kustomize makes of its `>` blocks and bare dates when it prints r.
func takePrinted(root *yamltext.Node, r *resource.Resource, warn *warnings) error {
	if !changesInPrint(r.YNode()) {
		return nil
	}
	id := manifest.IDOf(root)
	data, err := r.MarshalJSON()
	if err != nil {
		return fmt.Errorf("%s: kustomize cannot write this object, and so Flux cannot apply it: quote each key that is a number", id)
	}
	printed, err := yamltext.FromJSON(data)
	if err != nil {
		return err
	}
	var take func(n, from *yamltext.Node, at string)
	take = func(n, from *yamltext.Node, at string) {
		if from == nil {
			return
		}
		if n.Kind == yamltext.String && from.Kind == yamltext.String && n.Value != from.Value {
			n.Value = from.Value
			warn.add("%s %s: Flux applies another value than the source has, since kustomize adds line breaks to a `>` block "+
				"and a time to a bare date: use `|` or quotes", id, at[1:])
		}
		for _, f := range n.Fields {
			take(f.Value, from.Get(f.Key.Value), at+"."+f.Key.Value)
		}
		for i := range min(len(n.Items), len(from.Items)) {
			take(n.Items[i], from.Items[i], fmt.Sprintf("%s[%d]", at, i))
		}
	}
	take(root, printed, "")
	return nil
}

func changesInPrint(n *yaml.Node) bool {
	return n.Style&yaml.FoldedStyle != 0 || n.Tag == "!!timestamp" || slices.ContainsFunc(n.Content, changesInPrint)
}
