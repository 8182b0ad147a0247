package manifest

import (
	"strings"

	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// ItemKind returns the kind of a list's items, which is "" for a List, and whether kind names a list at all.
// The rule is kustomize's, so a custom resource such as a GuestList counts too.
func ItemKind(kind string) (item string, isList bool) { return strings.CutSuffix(kind, "List") }

// IsListKind reports whether kind is List or a typed list, such as SecretList.
func IsListKind(kind string) bool {
	_, isList := ItemKind(kind)
	return isList
}

// ListItems returns the `items` of a List or a typed list, whatever their type, and nil for any other object.
func ListItems(root *yamltext.Node) *yamltext.Node {
	if !IsListKind(root.Text("kind")) {
		return nil
	}
	return root.Get("items")
}

// Flatten replaces each list among roots by its items, at any depth.
func Flatten(roots []*yamltext.Node) []*yamltext.Node {
	var flat []*yamltext.Node
	for _, root := range roots {
		if items := ListItems(root); items != nil {
			flat = append(flat, Flatten(items.Items)...)
		} else {
			flat = append(flat, root)
		}
	}
	return flat
}
