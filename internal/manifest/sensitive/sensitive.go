// Package sensitive knows the parts of an object that an edit must treat with
// care: secret values, encrypted values, base64, and content behind a hash.
package sensitive

import (
	"strings"

	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/fieldpath"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// SOPSKey is the top-level field that holds what SOPS needs to decrypt an object.
const SOPSKey = "sops"

// Encrypted reports whether the object at root is encrypted with SOPS.
func Encrypted(root *yamltext.Node) bool {
	block := root.Get(SOPSKey)
	return block != nil && len(block.Fields) > 0
}

// Ciphertext reports whether n is, or holds, a value that SOPS encrypted.
func Ciphertext(n *yamltext.Node) bool {
	return anyNode(n, func(n *yamltext.Node) bool { return strings.HasPrefix(n.Value, "ENC[") })
}

// IsIdentity reports whether the field is one that identifies its object.
func IsIdentity(at fieldpath.Path) bool {
	return at.Is("apiVersion") || at.Is("kind") || at.Is("metadata", "name") || at.Is("metadata", "namespace")
}

// IsSecret reports whether the field may hold a Secret's value. Annotations
// count, since kubectl copies the whole object into one, and so do a List's items.
func IsSecret(id manifest.ID, at fieldpath.Path) bool {
	if item, isList := manifest.ItemKind(id.Kind); isList && (item == "" || item == "Secret") {
		return at.Under("items")
	}
	return id.IsSecret() && !IsIdentity(at) && !at.Under("metadata", "labels") && !at.Is("type") && !at.Is("immutable")
}

// IsBase64 reports whether Kubernetes reads the field, or the values in it, as base64.
func IsBase64(id manifest.ID, at fieldpath.Path) bool {
	return id.IsSecret() && at.Under("data") || id.Group == "" && id.Kind == "ConfigMap" && at.Under("binaryData")
}

// IsContent reports whether the field is one that a generator's hash covers.
func IsContent(at fieldpath.Path) bool {
	return at.Under("data") || at.Under("binaryData") || at.Under("stringData") || at.Is("type")
}

// Copies are the nodes, in any object, whose values came from a Secret.
type Copies map[*yamltext.Node]bool

// Add marks n and everything in it.
func (c Copies) Add(n *yamltext.Node) {
	anyNode(n, func(n *yamltext.Node) bool {
		c[n] = true
		return false
	})
}

// In reports whether n is, or holds, a copy.
func (c Copies) In(n *yamltext.Node) bool {
	return len(c) > 0 && anyNode(n, func(n *yamltext.Node) bool { return c[n] })
}

func anyNode(n *yamltext.Node, test func(*yamltext.Node) bool) bool {
	if test(n) {
		return true
	}
	for _, f := range n.Fields {
		if anyNode(f.Value, test) {
			return true
		}
	}
	for _, item := range n.Items {
		if anyNode(item, test) {
			return true
		}
	}
	return false
}

// Absent is how Show writes a field that is not there.
const Absent = "(absent)"

// Show writes a value for a manifest.Edit: as JSON on one line, so that its type is plain.
func Show(n *yamltext.Node, secret bool) string {
	switch {
	case n == nil:
		return Absent
	case secret:
		return manifest.Hidden
	default:
		return string(n.JSON())
	}
}

// Location names a field of an object in messages.
func Location(id manifest.ID, at fieldpath.Path) string { return id.String() + " " + at.String() }
