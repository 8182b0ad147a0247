package sideeffect

import (
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/openapi"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// A schema describes a field of a built-in kind, as kustomize's own OpenAPI schema does. It is nil for any other field.
type schema struct {
	*openapi.ResourceSchema
	// merged is set for a list that a patch merges, and keys then identify its elements, unless they are scalars.
	merged bool
	keys   []string
	// below caches the schemas of fields and elements, since kustomize looks them up slowly.
	below map[string]*schema
}

// kinds caches schemaOf. As kustomize's schema is global, only one build runs at a time.
var kinds = map[kyaml.TypeMeta]*schema{}

func schemaOf(root *yamltext.Node) *schema {
	kind := kyaml.TypeMeta{APIVersion: root.Text("apiVersion"), Kind: root.Text("kind")}
	s := kinds[kind]
	if s == nil {
		if s = newSchema(openapi.SchemaForResourceType(kind)); s != nil {
			kinds[kind] = s
		}
	}
	return s
}

func newSchema(from *openapi.ResourceSchema) *schema {
	if from == nil {
		return nil
	}
	strategies, keys := from.PatchStrategyAndKeyList()
	return &schema{ResourceSchema: from, merged: slices.Contains(strings.Split(strategies, ","), "merge"), keys: keys, below: map[string]*schema{}}
}

// declares reports whether key is a field of a struct, where null and an empty list mean the same as no field.
func (s *schema) declares(key string) bool {
	if s == nil {
		return false
	}
	_, declared := s.Schema.Properties[key]
	return declared
}

func (s *schema) field(key string) *schema {
	if !s.declares(key) {
		key = "*"
	}
	return s.lookup(key)
}

func (s *schema) element() *schema { return s.lookup(openapi.Elements) }

func (s *schema) lookup(step string) *schema {
	if s == nil {
		return nil
	}
	found, known := s.below[step]
	if !known {
		found = newSchema(s.Lookup(step))
		s.below[step] = found
	}
	return found
}

func (s *schema) isMerged() bool { return s != nil && s.merged }

// isString reports whether a number or a boolean in the field can only be meant as text.
func (s *schema) isString() bool {
	return s != nil && s.Schema.Type.Contains("string") && s.Schema.Format != "int-or-string"
}
