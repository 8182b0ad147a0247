package owner

import (
	"cmp"
	"path"

	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/fieldpath"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// An IgnoreRule is an element of a Kustomization's `ignore` or an Application's `ignoreDifferences`.
type IgnoreRule struct {
	Pointers, JQ, Managers []string
	// Certain is false if the rule also selects by labels or annotations.
	Certain bool
}

// IgnoreRules returns the rules that may select an object. id has the namespace that it lands in.
func (o Owner) IgnoreRules(id manifest.ID) (found []IgnoreRule) {
	for _, rule := range o.Root.Elements("spec", "ignore") {
		target := rule.Get("target")
		fits := func(key, value string) bool {
			expression, err := fieldpath.Anchored(cmp.Or(target.Text(key), ".*"))
			return err == nil && expression.MatchString(value)
		}
		if fits("group", id.Group) && fits("kind", id.Kind) && fits("namespace", id.Namespace) && fits("name", id.Name) {
			found = append(found, IgnoreRule{Pointers: texts(rule, "paths"), Certain: target.Text("labelSelector")+target.Text("annotationSelector") == ""})
		}
	}
	for _, rule := range o.Root.Elements("spec", "ignoreDifferences") {
		// A rule without a group is for the core group.
		group, _ := path.Match(rule.Text("group"), id.Group)
		kind, _ := path.Match(rule.Text("kind"), id.Kind)
		if group && kind && cmp.Or(rule.Text("namespace"), id.Namespace) == id.Namespace && cmp.Or(rule.Text("name"), id.Name) == id.Name {
			found = append(found, IgnoreRule{Pointers: texts(rule, "jsonPointers"), JQ: texts(rule, "jqPathExpressions"), Managers: texts(rule, "managedFieldsManagers"), Certain: true})
		}
	}
	return found
}

func texts(rule *yamltext.Node, key string) (all []string) {
	for _, element := range rule.Elements(key) {
		all = append(all, element.Value)
	}
	return all
}
