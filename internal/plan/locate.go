package plan

import (
	"cmp"
	"strings"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/fieldpath"
	"renderplan.dev/renderplan/internal/manifest/origin"
)

// Locate returns where the files give the value of a plan's setter or replacement, such as spec.setters[0].
// For a setter that reads a ConfigMap, that is the ConfigMap's key.
func (b *Bundle) Locate(p *Plan, field string) origin.Location {
	doc, found := b.documents[manifest.ID{
		Group: v1alpha1.GroupVersion.Group, Version: v1alpha1.GroupVersion.Version, Kind: v1alpha1.Kind, Namespace: p.Namespace, Name: p.Name,
	}]
	path, err := fieldpath.Parse(strings.NewReplacer("[", ".", "]", "").Replace(field))
	if !found || err != nil {
		return origin.Location{}
	}
	matches := path.Find(doc.root)
	if len(matches) == 0 {
		return origin.Location{}
	}
	rule := matches[0].Node
	ref := rule.Get("valueFrom", "configMapKeyRef")
	if configMap, ok := b.documents[core("ConfigMap", p.Namespace, ref.Text("name"))]; ok && configMap.root.Get("data", ref.Text("key")) != nil {
		return origin.Location{File: configMap.file, Line: configMap.root.Get("data", ref.Text("key")).Style.Line}
	}
	value := cmp.Or(rule.Get("value"), rule.Get("sourceValue"), rule.Get("source", "fieldPath"), rule.Get("source"), rule)
	return origin.Location{File: doc.file, Line: value.Style.Line}
}
