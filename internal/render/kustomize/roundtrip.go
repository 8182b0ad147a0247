package kustomize

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"renderplan.dev/renderplan/internal/manifest/kustomization"
)

// integerMask turns an integer that a float64 cannot hold into a string, for the length of one JSON patch.
const integerMask = "renderplan.dev/integer:"

// keepValuesThroughJSON makes the trip to JSON and back, which kustomize takes for
// a JSON patch, harmless to keys, dates and wide integers. kyaml holds its two
// conversions in variables; the returned function restores them.
//
// Protecting the files is not enough here: kustomize itself writes bare keys, for
// a generator's data and whenever it touches labels or annotations.
func keepValuesThroughJSON() (restore func()) {
	unmarshal, marshal := kyaml.Unmarshal, kyaml.Marshal
	kyaml.Unmarshal = func(text []byte, out any) error {
		if _, generic := out.(*map[string]any); !generic {
			return unmarshal(text, out)
		}
		var doc yaml.Node
		if err := unmarshal(text, &doc); err != nil || doc.Kind != yaml.DocumentNode {
			return err
		}
		root := doc.Content[0]
		// The other callers hash a map of data or configure a plugin, and never convert back.
		version := fieldText(root, "apiVersion")
		prepareForJSON(root, version != kustomization.BuiltinVersion && fieldText(root, "kind") != "" && hasMetadata(root))
		return doc.Decode(out)
	}
	kyaml.Marshal = func(in any) ([]byte, error) {
		if object, generic := in.(map[string]any); generic {
			prepareForYAML(object)
		}
		return marshal(in)
	}
	return func() { kyaml.Unmarshal, kyaml.Marshal = unmarshal, marshal }
}

func hasMetadata(root *yaml.Node) bool {
	for key, value := range entries(root) {
		if key.Value == "metadata" {
			return value.Kind == yaml.MappingNode
		}
	}
	return false
}

func prepareForJSON(n *yaml.Node, mask bool) {
	for key := range entries(n) {
		if key.Kind == yaml.ScalarNode && key.Tag != yamlMergeTag {
			key.Tag = "!!str"
		}
	}
	for _, child := range n.Content {
		prepareForJSON(child, mask)
	}
	if n.Tag == "!!timestamp" {
		n.Tag = "!!str"
	}
	if mask {
		maskWideInteger(n)
	}
}

// isWideInteger reports whether decimal is a 64-bit integer beyond those that a float64 holds exactly.
func isWideInteger(decimal string) bool {
	magnitude, err := strconv.ParseUint(strings.TrimPrefix(decimal, "-"), 10, 64)
	return err == nil && magnitude > 1<<53
}

func maskWideInteger(n *yaml.Node) {
	if n.Tag != "!!int" || len(n.Value) < len("0x20000000000001") {
		return
	}
	var number any
	if n.Decode(&number) != nil {
		return
	}
	if decimal := fmt.Sprint(number); isWideInteger(decimal) {
		n.Tag, n.Value, n.Style = "!!str", integerMask+decimal, 0
	}
}

// prepareForYAML undoes maskWideInteger in a value decoded from JSON, and quotes
// the texts for which the YAML writer would make a block that cannot be read back.
func prepareForYAML(value any) any {
	switch v := value.(type) {
	case map[string]any:
		for key, child := range v {
			v[key] = prepareForYAML(child)
		}
	case []any:
		for i, child := range v {
			v[i] = prepareForYAML(child)
		}
	case string:
		if decimal, masked := strings.CutPrefix(v, integerMask); masked && isWideInteger(decimal) {
			return &yaml.Node{Kind: yaml.ScalarNode, Value: decimal}
		}
		if strings.Contains(v, "\n") && strings.TrimLeftFunc(v, unicode.IsSpace) != v || strings.ContainsAny(v, unicodeBreaks) {
			return &yaml.Node{Kind: yaml.ScalarNode, Value: v, Style: yaml.DoubleQuotedStyle}
		}
	}
	return value
}
