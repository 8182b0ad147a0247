package yamltext

import (
	"encoding/base64"
	"slices"

	"go.yaml.in/yaml/v3"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/limit"
)

const quotedStyles = yaml.SingleQuotedStyle | yaml.DoubleQuotedStyle | yaml.LiteralStyle | yaml.FoldedStyle

// FromYAML returns the value of y, without style, as kustomize would mean it on output.
func FromYAML(y *yaml.Node) (*Node, error) {
	if y != nil && y.Kind == yaml.DocumentNode && len(y.Content) == 1 {
		y = y.Content[0]
	}
	if y == nil {
		return &Node{}, nil
	}
	n, err := mirror(y)
	if err != nil {
		return nil, err
	}
	aliases := expander{limits: admitted()}
	if err := aliases.expand(y, n, 1); err != nil {
		return nil, err
	}
	return n, nil
}

// admitted is the limits for reading once more what has passed the user's limits.
func admitted() limit.Limits {
	return limit.Limits{AliasNodes: 10 * limit.Default().AliasNodes, Nesting: jsonNesting}
}

// mirror returns a tree with one node for each of y's. An alias is left as a Null.
func mirror(y *yaml.Node) (*Node, error) {
	n := &Node{}
	var err error
	switch y.Kind {
	case yaml.ScalarNode:
		n.Kind, n.Value, err = scalarValue(y)
	case yaml.SequenceNode:
		n.Kind, n.Items = List, make([]*Node, len(y.Content))
		for i := 0; i < len(n.Items) && err == nil; i++ {
			n.Items[i], err = mirror(y.Content[i])
		}
	case yaml.MappingNode:
		n.Kind, n.Fields = Map, make([]Field, len(y.Content)/2)
		for i := 0; i < len(n.Fields) && err == nil; i++ {
			n.Fields[i], err = mirrorField(y.Content[2*i], y.Content[2*i+1])
		}
	case yaml.AliasNode, yaml.DocumentNode:
	}
	return n, err
}

func mirrorField(key, value *yaml.Node) (f Field, err error) {
	named := key
	if key.Kind == yaml.AliasNode && key.Alias != nil {
		named = key.Alias
	}
	if named.Kind != yaml.ScalarNode {
		return f, fault.New(fault.BuildFailed,
			"%sa key is a map or a list; quote the text if it is a template such as {{ name }}", linePrefix(key.Line))
	}
	if f.Key, err = mirror(key); err != nil {
		return f, err
	}
	if f.Key.Kind == Null {
		f.Key.Kind, f.Key.Value = String, key.Value
	}
	f.Value, err = mirror(value)
	return f, err
}

// scalarValue types a scalar. kustomize's transformers leave tags and styles that
// contradict each other, and the outcome is then what its encoder would write.
func scalarValue(y *yaml.Node) (Kind, string, error) {
	quoted := y.Style&quotedStyles != 0
	if y.Tag == "!!str" || y.Tag == "" && quoted {
		return String, y.Value, nil
	}
	kind, value := resolve(y.Value)
	var fits bool
	switch y.ShortTag() {
	case "!!null":
		fits = kind == Null
	case "!!bool":
		fits = kind == Bool
	case "!!int":
		fits = kind == Int
	case "!!float":
		fits = kind.isNumber()
	case "!!binary":
		data, err := base64.StdEncoding.DecodeString(y.Value)
		kind, value, fits, quoted = String, string(data), err == nil, false
	default:
		return String, y.Value, nil
	}
	switch {
	case !fits:
		return Null, "", fault.New(fault.BuildFailed, "%sthe value is not of the type %s", linePrefix(y.Line), y.Tag)
	case quoted && y.Style&yaml.TaggedStyle == 0:
		return String, y.Value, nil
	default:
		return kind, value, nil
	}
}

// checkKeys returns an error if a key occurs twice.
func checkKeys(fields []Field) error {
	const few = 16 // for so many, comparing each pair is quicker than a map
	var seen map[string]bool
	if len(fields) > few {
		seen = make(map[string]bool, len(fields))
	}
	for i, f := range fields {
		if seen != nil && !seen[f.Key.Value] {
			seen[f.Key.Value] = true
			continue
		}
		if slices.ContainsFunc(fields[:i], func(g Field) bool { return g.Key.Value == f.Key.Value }) {
			return fault.New(fault.BuildFailed,
				"%sthe key %q occurs twice in one map; remove one", linePrefix(f.Key.Style.Line), f.Key.Value)
		}
	}
	return nil
}
