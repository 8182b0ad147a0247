package check

import (
	"errors"
	"reflect"
	"slices"
	"strings"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	openapierrors "k8s.io/kube-openapi/pkg/validation/errors"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"

	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// A customSchema is one version of a CRD, for the API server's own pruning and
// validation. It keeps only fields and types: `required` and the other rules
// hold after defaulting and admission, which need a cluster.
type customSchema struct {
	fields *structural.Structural
	types  *spec.Schema
}

func newCustomSchema(n *yamltext.Node) *customSchema {
	s := &customSchema{fields: &structural.Structural{}, types: &spec.Schema{}}
	s.fields.XPreserveUnknownFields = n.Text("x-kubernetes-preserve-unknown-fields") == "true"
	s.fields.XEmbeddedResource = n.Text("x-kubernetes-embedded-resource") == "true"
	s.types.Nullable = true
	if name := n.Text("type"); n.Text("x-kubernetes-int-or-string") == "true" {
		s.types.Type = spec.StringOrArray{"integer", "string"}
	} else if typeNames[name] != "" {
		s.types.Type = spec.StringOrArray{name}
	}
	if properties := n.Get("properties"); properties != nil {
		s.fields.Properties = make(map[string]structural.Structural, len(properties.Fields))
		s.types.Properties = make(map[string]spec.Schema, len(properties.Fields))
		for _, f := range properties.Fields {
			property := newCustomSchema(f.Value)
			s.fields.Properties[f.Key.Value], s.types.Properties[f.Key.Value] = *property.fields, *property.types
		}
	}
	if items := n.Get("items"); items != nil {
		item := newCustomSchema(items)
		s.fields.Items, s.types.Items = item.fields, &spec.SchemaOrArray{Schema: item.types}
	}
	if additional := n.Get("additionalProperties"); additional != nil && additional.Value != "false" {
		value := newCustomSchema(additional)
		s.fields.AdditionalProperties = &structural.StructuralOrBool{Bool: true, Structural: value.fields}
		s.types.AdditionalProperties = &spec.SchemaOrBool{Allows: true, Schema: value.types}
	}
	return s
}

func (s *customSchema) problems(root *yamltext.Node) []string {
	root, sops := applied(root)
	root = root.Clone()

	// A CRD says next to nothing about metadata, which is the same for every kind.
	w := walker{sops: sops}
	if i := root.Index("metadata"); i >= 0 {
		w.field(root.Fields[i], reflect.TypeFor[meta.ObjectMeta]())
		root.Delete("metadata")
	}

	blankUnchecked(root, sops)
	object := root.Interface()
	var problems, mistyped []string
	for _, err := range validate.NewSchemaValidator(s.types, nil, "", strfmt.Default).Validate(object).Errors {
		var invalid *openapierrors.Validation
		if !errors.As(err, &invalid) {
			continue
		}
		// The validator gives the wanted type only in its message. Value is the other type's name.
		_, want, _ := strings.Cut(strings.TrimPrefix(err.Error(), invalid.Name), "must be of type ")
		want, _, _ = strings.Cut(want, ":")
		got, _ := invalid.Value.(string)
		if typeNames[want] != "" && typeNames[got] != "" {
			mistyped = append(mistyped, invalid.Name)
			problems = append(problems, printable(invalid.Name)+": "+wrongType(want, got))
		}
	}
	for _, path := range pruning.PruneWithOptions(object, s.fields, true, structural.UnknownFieldPathOptions{TrackUnknownFieldPaths: true}) {
		within := func(parent string) bool {
			return strings.HasPrefix(path, parent+".") || strings.HasPrefix(path, parent+"[")
		}
		if !slices.ContainsFunc(mistyped, within) {
			problems = append(problems, printable(path)+": "+unknownField)
		}
	}
	slices.Sort(problems)
	return append(w.problems, problems...)
}

// blankUnchecked turns the values that fit any type into null, which a customSchema allows everywhere.
func blankUnchecked(root *yamltext.Node, sops bool) {
	root.WalkValues(func(n *yamltext.Node) {
		if unchecked(n, sops) {
			*n = yamltext.Node{}
		}
	})
}
