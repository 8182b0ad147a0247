package expand

import (
	"slices"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/limit"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// restyled writes a rewritten kustomization in the style of its original text,
// because the build takes the style of the values that it sets from there.
func restyled(doc *yamltext.Node, original []byte, limits limit.Limits) ([]byte, error) {
	styled, err := yamltext.Parse(original, limits)
	if fault.ReasonOf(err) == fault.LimitExceeded {
		return nil, err
	}
	// Kustomize accepts more than Parse does, such as a repeated key. The style is then lost.
	if err == nil && len(styled) > 0 {
		copyStyle(doc, styled[0])
	}
	return yamltext.Emit(doc, yamltext.EmitOptions{})
}

// copyStyle gives what is unchanged in n the style and order that it has in from.
func copyStyle(n, from *yamltext.Node) {
	if n.Kind != from.Kind || n.Value != from.Value {
		return
	}
	n.Style = from.Style
	for i := range min(len(n.Items), len(from.Items)) {
		copyStyle(n.Items[i], from.Items[i])
	}
	position := make(map[string]int, len(from.Fields))
	for i, field := range from.Fields {
		position[field.Key.Value] = i
	}
	for _, field := range n.Fields {
		if i, ok := position[field.Key.Value]; ok {
			copyStyle(field.Key, from.Fields[i].Key)
			copyStyle(field.Value, from.Fields[i].Value)
		} else {
			position[field.Key.Value] = len(position)
		}
	}
	slices.SortStableFunc(n.Fields, func(a, b yamltext.Field) int { return position[a.Key.Value] - position[b.Key.Value] })
}
