package restyle

import (
	"cmp"
	"slices"

	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// styleFields orders and styles the fields of the map n, which is the value of the field called name.
func (s *styler) styleFields(n *yamltext.Node, name string, models []model, lead int) {
	find := n.Finder()
	of := make([][]model, len(n.Fields))
	order := make([]int, 0, len(n.Fields))
	for i, m := range models {
		for position, f := range m.node.Fields {
			at := find(f.Key.Value)
			if at < 0 {
				continue
			}
			of[at] = append(of[at], m.child(f.Key, f.Value, position))
			if i == lead {
				order = append(order, at)
			}
		}
	}
	for i, f := range n.Fields {
		of[i] = s.withPlaced(f.Value, of[i])
		s.styleKey(f, of[i])
		s.style(f.Value, f.Key.Value, of[i])
	}
	fields := make([]yamltext.Field, len(order), len(n.Fields))
	for i, at := range order {
		fields[i] = n.Fields[at]
	}
	for _, at := range latecomers(n, order, of) {
		f := n.Fields[at]
		fields = slices.Insert(fields, customaryPlace(fields, f.Key.Value, name, n == s.object), f)
	}
	n.Fields = fields
}

// styleKey writes the key as it was first written, under the comments of every source that has it.
func (s *styler) styleKey(f yamltext.Field, models []model) {
	if len(models) == 0 {
		return
	}
	first := models[0]
	f.Key.Kind, f.Key.Style = first.key.Kind, first.key.Style
	s.noteAmbiguity(f.Key, first.key, first.source)
	for i := 1; i < len(models); i++ {
		if !isOverruled(f.Value, models, i, -1) {
			addBlockComments(f.Key, models[i].key)
		}
	}
}

// latecomers lists the fields that the lead lacks: first those of other sources, as
// these have them, and then those that kustomize made, by name.
func latecomers(n *yamltext.Node, order []int, of [][]model) []int {
	if len(order) == len(n.Fields) {
		return nil
	}
	ordered := make([]bool, len(n.Fields))
	for _, at := range order {
		ordered[at] = true
	}
	var written, made []int
	for at := range n.Fields {
		switch {
		case ordered[at]:
		case len(of[at]) > 0:
			written = append(written, at)
		default:
			made = append(made, at)
		}
	}
	slices.SortStableFunc(written, func(a, b int) int {
		x, y := of[a][0], of[b][0]
		return cmp.Or(cmp.Compare(x.rank, y.rank), cmp.Compare(x.position, y.position))
	})
	slices.SortFunc(made, func(a, b int) int { return cmp.Compare(n.Fields[a].Key.Value, n.Fields[b].Key.Value) })
	return append(written, made...)
}

// customaryPlace returns where an author would add key to fields. That is the end,
// except for the few keys that open their map by custom.
func customaryPlace(fields []yamltext.Field, key, parent string, top bool) int {
	var opening []string
	switch {
	case top:
		opening = []string{"apiVersion", "kind", "metadata"}
	case parent == "metadata":
		opening = []string{"name", "generateName", "namespace", "labels", "annotations"}
	case parent == "spec":
		opening = []string{"replicas"}
	case parent == "template" || parent == "jobTemplate":
		opening = []string{"metadata"}
	case key == "namespace" && parent != "data" && parent != "labels":
		if at := slices.IndexFunc(fields, hasKey("name")); at >= 0 {
			return at + 1
		}
	}
	rank := slices.Index(opening, key)
	if rank < 0 {
		return len(fields)
	}
	for _, earlier := range slices.Backward(opening[:rank]) {
		if at := slices.IndexFunc(fields, hasKey(earlier)); at >= 0 {
			return at + 1
		}
	}
	return 0
}

func hasKey(key string) func(yamltext.Field) bool {
	return func(f yamltext.Field) bool { return f.Key.Value == key }
}

func fieldsExcept(n *yamltext.Node, keys ...string) []yamltext.Field {
	return slices.DeleteFunc(slices.Clone(n.Fields), func(f yamltext.Field) bool {
		return slices.Contains(keys, f.Key.Value)
	})
}
