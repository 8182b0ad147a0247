package main

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	"renderplan.dev/renderplan/api/v1alpha1"
)

type schema = apiextensionsv1.JSONSchemaProps

// A section describes one kind of object, under the first path that holds it.
type section struct {
	path   string
	schema schema
}

func apiPage() (string, error) {
	var crd apiextensionsv1.CustomResourceDefinition
	if err := yaml.Unmarshal([]byte(v1alpha1.CRD), &crd); err != nil {
		return "", err
	}
	root := crd.Spec.Versions[0].Schema.OpenAPIV3Schema
	var page strings.Builder
	fmt.Fprintf(&page, notice+"# API reference\n\n`apiVersion: %s`, `kind: %s`; namespaced, short name `rp`.\n\n%s\n",
		"api/v1alpha1", v1alpha1.GroupVersion, v1alpha1.Kind, root.Description)
	sections := []section{{"spec", root.Properties["spec"]}, {"status", root.Properties["status"]}}
	for i := 0; i < len(sections); i++ {
		s := sections[i]
		fmt.Fprintf(&page, "\n## %s\n\n| Field | Type | Default | Meaning |\n| --- | --- | --- | --- |\n", s.path)
		for _, name := range slices.Sorted(maps.Keys(s.schema.Properties)) {
			field := s.schema.Properties[name]
			fmt.Fprintf(&page, "| `%s` | %s | %s | %s |\n",
				name, typeOf(s.path+"."+name, field, &sections), defaultOf(field, slices.Contains(s.schema.Required, name)), cell(field.Description))
		}
		for _, rule := range s.schema.XValidations {
			fmt.Fprintf(&page, "\nRule: %s.\n", rule.Message)
		}
	}
	return page.String(), nil
}

// typeOf names a field's type, and adds a section for a new kind of object.
func typeOf(path string, field schema, sections *[]section) string {
	switch {
	case field.Items != nil:
		return "list of " + typeOf(path, *field.Items.Schema, sections)
	case len(field.Enum) > 0:
		values := make([]string, len(field.Enum))
		for i, value := range field.Enum {
			values[i] = code(value.Raw)
		}
		return strings.Join(values, ", ")
	case field.Type == "":
		return "any"
	case len(field.Properties) == 0:
		return field.Type
	}
	i := slices.IndexFunc(*sections, func(s section) bool { return reflect.DeepEqual(s.schema.Properties, field.Properties) })
	if i < 0 {
		i, *sections = len(*sections), append(*sections, section{path, field})
	}
	return fmt.Sprintf("[object](#%s)", strings.ToLower(strings.ReplaceAll((*sections)[i].path, ".", "")))
}

func defaultOf(field schema, required bool) string {
	switch {
	case required:
		return "required"
	case field.Default == nil || field.Type == "object":
		return ""
	default:
		return code(field.Default.Raw)
	}
}

func code(json []byte) string { return "`" + strings.ReplaceAll(string(json), `"`, "") + "`" }
