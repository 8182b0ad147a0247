package check

import (
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/selector"
	"renderplan.dev/renderplan/internal/manifest/sensitive"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

const lastApplied = "kubectl.kubernetes.io/last-applied-configuration"

var dataFields = [...]string{"data", "stringData"}

// onlyVariable matches a value that Flux fills in later. One with a default, such as ${PIN:=1234}, may carry a secret itself.
var onlyVariable = regexp.MustCompile(`^\$\{[A-Za-z_]\w*\}\n?$`)

// CompileAllowed checks the selectors of checks.allowSecrets. Its error is a fault.InvalidPlan that names the entry.
func CompileAllowed(specs []v1alpha1.Selector) ([]*selector.Selector, error) {
	return selector.CompileEach(specs, field.NewPath("spec", "checks", "allowSecrets"), func(spec v1alpha1.Selector, at *field.Path) (*selector.Selector, error) {
		if spec == (v1alpha1.Selector{}) {
			return nil, fault.New(fault.InvalidPlan, "%s: an empty selector would allow every Secret: name the Secrets, or set checks.secrets to Allow", at)
		}
		return selector.Compile(spec, at)
	})
}

// Secrets applies checks.secrets (Deny, Omit or Allow; anything else denies) to the Secrets
// that carry unencrypted data and that none of allowed matches. Omit edits a List in place.
func Secrets(objects []*manifest.Object, policy string, allowed ...*selector.Selector) (kept []*manifest.Object, warnings []string, err error) {
	omitted := map[*yamltext.Node]bool{}
	var problems []error
	for _, o := range objects {
		for _, m := range members(o.Root) {
			switch keys := exposed(m); {
			case len(keys) == 0 || policy == "Allow" || isAllowed(allowed, o, m):
			case policy == "Omit":
				omitted[m.root] = true
				warnings = append(warnings, printable(m.id.String())+" is not encrypted and was left out (checks.secrets: Omit)")
			default:
				problems = append(problems, fmt.Errorf("%s would publish %s unencrypted: "+
					"encrypt it with SOPS, select it in checks.allowSecrets, or set checks.secrets to Omit or Allow", printable(m.id.String()), some(keys)))
			}
		}
	}
	if len(problems) > 0 {
		return nil, nil, &fault.Error{Reason: fault.SecretRefused, Err: errors.Join(problems...)}
	}
	if len(warnings) == 0 {
		return objects, nil, nil
	}
	return slices.DeleteFunc(slices.Clone(objects), func(o *manifest.Object) bool { return omit(member{o.ID(), o.Root}, omitted) }), warnings, nil
}

// isAllowed matches m, which is o or one of its items. Only o itself has earlier names.
func isAllowed(allowed []*selector.Selector, o *manifest.Object, m member) bool {
	if m.root != o.Root {
		o = &manifest.Object{Root: m.root}
	}
	return slices.ContainsFunc(allowed, func(s *selector.Selector) bool { return s.Matches(o) })
}

// Plaintext reports whether the object is, or lists, a Secret with unencrypted data.
func Plaintext(o *manifest.Object) bool {
	return slices.ContainsFunc(members(o.Root), func(m member) bool { return len(exposed(m)) > 0 })
}

// omit reports whether m has to go, and takes what has to go out of a list.
func omit(m member, omitted map[*yamltext.Node]bool) bool {
	items := listItems(m)
	if items == nil {
		return omitted[m.root]
	}
	before := len(items.Items)
	items.Items = slices.DeleteFunc(items.Items, func(root *yamltext.Node) bool { return omit(m.item(root), omitted) })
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
	plain := func(n *yamltext.Node) bool {
		return !isEmpty(n) && n.Value != manifest.Hidden && !onlyVariable.MatchString(n.Value) && (!sops || !sensitive.IsEncryptedValue(n.Value))
	}
	for _, name := range dataFields {
		data := secret.Get(name)
		if data == nil {
			continue
		}
		if data.Kind != yamltext.Map && plain(data) {
			paths = append(paths, name)
		}
		for _, f := range data.Fields {
			if !plain(f.Value) {
				continue
			}
			// Flux looks for SOPS files only in data, and only in a Secret that is not encrypted as a whole.
			switch file, err := base64.StdEncoding.DecodeString(f.Value.Value); {
			case sops || name != "data" || err != nil || !sensitive.FluxDecrypts(file):
				paths = append(paths, name+"."+f.Key.Value)
			case !sensitive.FullyEncrypted(file):
				paths = append(paths, name+"."+f.Key.Value+" (a SOPS file that was edited without SOPS, or whose rule matched no key)")
			}
		}
	}
	return paths
}

func isEmpty(n *yamltext.Node) bool { return n.Value == "" && len(n.Fields) == 0 && len(n.Items) == 0 }
