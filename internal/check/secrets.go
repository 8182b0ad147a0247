package check

import (
	"cmp"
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
// Unless all are allowed, it also drops from the objects' comments the Secrets that were commented out.
func Secrets(objects []*manifest.Object, policy string, allowed ...*selector.Selector) (kept []*manifest.Object, warnings []string, err error) {
	omitted := map[*yamltext.Node]bool{}
	var problems []error
	for _, o := range objects {
		if policy != "Allow" && manifest.ListItems(o.Root) != nil {
			sensitive.DropCommentedSecrets(o.Root)
		}
		for _, m := range members(o.Root) {
			switch keys := exposed(m); {
			case policy == "Allow" || len(keys) > 0 && isAllowed(allowed, o, m):
			case len(keys) == 0:
				sensitive.DropCommentedSecrets(m.root)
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
// A Secret must name its namespace itself, so that no edit of an Application's destination publishes it.
func isAllowed(allowed []*selector.Selector, o *manifest.Object, m member) bool {
	secret := &manifest.Object{Root: m.root}
	if m.root == o.Root {
		secret.History = o.History
	}
	secret.Applier = manifest.Applier{Name: o.Applier.Name}
	return slices.ContainsFunc(allowed, func(s *selector.Selector) bool { return s.Matches(secret) })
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
	if !sensitive.MeantAsSecret(m.id, m.root) {
		return nil
	}
	paths := slices.Concat(unencrypted(m.root, sensitive.Encrypted(m.root)), strays(m.root))
	// A Secret that was exported from a cluster has a second copy of its data, which SOPS is seldom told to encrypt.
	if applied, err := yamltext.FromJSON([]byte(m.root.Text("metadata", "annotations", lastApplied))); err == nil && len(unencrypted(applied, true)) > 0 {
		paths = append(paths, "the annotation "+lastApplied)
	}
	return paths
}

func isPlain(n *yamltext.Node, sops bool) bool {
	return !isEmpty(n) && n.Value != manifest.Hidden && !onlyVariable.MatchString(n.Value) && (!sops || !sensitive.IsEncryptedValue(n.Value))
}

// The fields that a Secret and its metadata have.
var (
	secretFields   = []string{"apiVersion", "kind", "metadata", "type", "immutable", "data", "stringData", sensitive.SOPSKey}
	metadataFields = []string{
		"name", "generateName", "namespace", "labels", "annotations", "ownerReferences", "finalizers", "managedFields",
		"uid", "resourceVersion", "generation", "selfLink", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds",
	}
)

// strays returns the paths of the plain values that lie where a Secret has none, as after a slip in spelling or indentation.
func strays(secret *yamltext.Node) (paths []string) {
	report := func(path string, n *yamltext.Node) {
		plain := false
		n.WalkValues(func(n *yamltext.Node) { plain = plain || n.IsScalar() && isPlain(n, sensitive.Encrypted(secret)) })
		if plain {
			paths = append(paths, path+" (misspelt or misindented?)")
		}
	}
	for _, f := range secret.Fields {
		if key := f.Key.Value; !slices.Contains(secretFields, key) || key == "type" && !f.Value.IsScalar() {
			report(key, f.Value)
		}
	}
	for _, f := range cmp.Or(secret.Get("metadata"), &yamltext.Node{}).Fields {
		key := f.Key.Value
		nested := slices.ContainsFunc(f.Value.Fields, func(f yamltext.Field) bool { return !f.Value.IsScalar() })
		if !slices.Contains(metadataFields, key) || nested || sensitive.SwallowsData(f.Value) {
			report("metadata."+key, f.Value)
		}
	}
	return paths
}

func unencrypted(secret *yamltext.Node, sops bool) (paths []string) {
	plain := func(n *yamltext.Node) bool { return isPlain(n, sops) }
	for _, name := range dataFields {
		data := secret.Get(name)
		if data == nil {
			continue
		}
		if data.Kind != yamltext.Map && plain(data) {
			paths = append(paths, name)
		}
		for _, f := range data.Fields {
			if !sensitive.IsDataKey(f.Key.Value) {
				paths = append(paths, name+" (a key is not valid: is a space missing after its colon?)")
				continue
			}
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
