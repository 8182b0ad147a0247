package kustomize

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"go.yaml.in/yaml/v3"

	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

const yamlMergeTag = "!!merge"

// valueOf returns what `kustomize build` means by n, which lies in a flow collection if inFlow is set.
//
// Transformers leave nodes whose tag, quotes and text disagree, and kustomize settles
// that by writing each object and reading it back. Only such nodes take that trip here.
func valueOf(n *yaml.Node, inFlow bool) (*yamltext.Node, error) {
	inner := inFlow || n.Style&yaml.FlowStyle != 0
	switch n.Kind {
	case yaml.MappingNode:
		return mapValue(n, inner)
	case yaml.SequenceNode:
		list := &yamltext.Node{Kind: yamltext.List, Items: make([]*yamltext.Node, len(n.Content))}
		for i, item := range n.Content {
			var err error
			if list.Items[i], err = valueOf(item, inner); err != nil {
				return nil, fmt.Errorf("%d.%w", i, err)
			}
		}
		return list, nil
	default:
		if value := evidentScalar(n); value != nil {
			return value, nil
		}
		return readBack(n, inFlow)
	}
}

func mapValue(n *yaml.Node, inFlow bool) (*yamltext.Node, error) {
	m := &yamltext.Node{Kind: yamltext.Map, Fields: make([]yamltext.Field, 0, len(n.Content)/2)}
	for key, child := range entries(n) {
		if key.Tag == yamlMergeTag || key.Kind != yaml.ScalarNode {
			return readBack(n, inFlow)
		}
		value, err := valueOf(child, inFlow)
		if err != nil {
			return nil, fmt.Errorf("%s.%w", key.Value, err)
		}
		m.Fields = append(m.Fields, yamltext.Field{Key: yamltext.NewString(key.Value), Value: value})
	}
	return m, nil
}

// evidentScalar returns the value of a scalar that leaves no doubt, and otherwise nil.
func evidentScalar(n *yaml.Node) *yamltext.Node {
	if n.Kind != yaml.ScalarNode {
		return nil
	}
	switch {
	case n.Tag == "!!str", n.Tag == "" && n.Value != "" && n.ShortTag() == "!!str":
		return yamltext.NewString(n.Value)
	case n.Style != 0:
		return nil
	case n.Tag == "!!bool" && (n.Value == "true" || n.Value == "false"):
		return &yamltext.Node{Kind: yamltext.Bool, Value: n.Value}
	case n.Tag == "!!int":
		if number, err := strconv.Atoi(n.Value); err == nil && strconv.Itoa(number) == n.Value {
			return &yamltext.Node{Kind: yamltext.Int, Value: n.Value}
		}
	}
	return nil
}

// errUnfit ends the path of a field. It leaves the value out, which may be a Secret's.
var errUnfit = errors.New(": JSON cannot hold this value, or a replacement put text into a field of another type")

func readBack(n *yaml.Node, inFlow bool) (*yamltext.Node, error) {
	bare := *n
	bare.HeadComment, bare.LineComment, bare.FootComment = "", "", ""
	if bare.Tag == "!!timestamp" {
		bare.Tag = "!!str"
	}
	wrapper := yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{&bare}}
	if inFlow {
		wrapper.Style = yaml.FlowStyle
	}
	text, err := yaml.Marshal(&wrapper)
	if err != nil || yaml.Unmarshal(text, &wrapper) != nil {
		return nil, errUnfit
	}
	prepareForJSON(&wrapper, false)
	var decoded []any
	if wrapper.Decode(&decoded) != nil {
		return nil, errUnfit
	}
	if text, err = json.Marshal(decoded[0]); err != nil {
		return nil, errUnfit
	}
	return yamltext.FromJSON(text)
}
