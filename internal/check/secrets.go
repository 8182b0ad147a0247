package check

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/sensitive"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

const lastApplied = "kubectl.kubernetes.io/last-applied-configuration"

var dataFields = [...]string{"data", "stringData"}

// Secrets applies checks.secrets (Deny, Omit or Allow; anything else denies) to
// the Secrets that carry unencrypted data. Omit edits a List in place.
func Secrets(objects []*manifest.Object, policy string) (kept []*manifest.Object, warnings []string, err error) {
	var problems []error
	for _, o := range objects {
		for _, m := range members(o.Root) {
			switch keys := exposed(m); {
			case len(keys) == 0 || policy == "Allow":
			case policy == "Omit":
				warnings = append(warnings, printable(m.id.String())+" is not encrypted and was left out (checks.secrets: Omit)")
			default:
				problems = append(problems, fmt.Errorf("%s would publish %s unencrypted: "+
					"encrypt it with SOPS, or set checks.secrets to Omit or Allow", printable(m.id.String()), some(keys)))
			}
		}
	}
	if len(problems) > 0 {
		return nil, nil, &fault.Error{Reason: fault.SecretRefused, Err: errors.Join(problems...)}
	}
	if len(warnings) == 0 {
		return objects, nil, nil
	}
	return slices.DeleteFunc(slices.Clone(objects), func(o *manifest.Object) bool { return omit(member{o.ID(), o.Root}) }), warnings, nil
}

// Plaintext reports whether the object is, or lists, a Secret with unencrypted data.
func Plaintext(o *manifest.Object) bool {
	return slices.ContainsFunc(members(o.Root), func(m member) bool { return len(exposed(m)) > 0 })
}

// omit reports whether m has to go, and takes what has to go out of a list.
func omit(m member) bool {
	items := listItems(m)
	if items == nil {
		return len(exposed(m)) > 0
	}
	before := len(items.Items)
	items.Items = slices.DeleteFunc(items.Items, func(root *yamltext.Node) bool { return omit(m.item(root)) })
	return before > 0 && len(items.Items) == 0
}

// exposed returns the paths of a Secret's unencrypted values.
func exposed(m member) []string {
	if !m.id.IsSecret() {
		return nil
	}
	paths := unencrypted(m.root, sensitive.Encrypted(m.root))
	// A Secret that was exported from a cluster has a second copy of its data, which SOPS is seldom told to encrypt.
	if applied, err := yamltext.FromJSON([]byte(m.root.Text("metadata", "annotations", lastApplied))); err == nil && len(unencrypted(applied, true)) > 0 {
		paths = append(paths, "the annotation "+lastApplied)
	}
	return paths
}

func unencrypted(secret *yamltext.Node, sops bool) (paths []string) {
	plain := func(n *yamltext.Node) bool { return !isEmpty(n) && (!sops || !isEncrypted(n)) }
	for _, name := range dataFields {
		data := secret.Get(name)
		if data == nil {
			continue
		}
		if data.Kind != yamltext.Map && plain(data) {
			paths = append(paths, name)
		}
		for _, f := range data.Fields {
			if plain(f.Value) {
				paths = append(paths, name+"."+f.Key.Value)
			}
		}
	}
	return paths
}

func isEmpty(n *yamltext.Node) bool { return n.Value == "" && len(n.Fields) == 0 && len(n.Items) == 0 }

func isEncrypted(n *yamltext.Node) bool {
	return strings.HasPrefix(n.Value, "ENC[") && strings.HasSuffix(n.Value, "]")
}
