package helm

import (
	"slices"

	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

const defaultNamespace = "default"

// scopes tells for each custom kind, as an ID with only its group and kind, whether it is namespaced.
type scopes map[manifest.ID]bool

func scopesOf(objects []*manifest.Object) scopes {
	custom := scopes{}
	for _, o := range objects {
		if id := o.ID(); id.Group == "apiextensions.k8s.io" && id.Kind == "CustomResourceDefinition" {
			spec := o.Root.Get("spec")
			custom[manifest.ID{Group: spec.Text("group"), Kind: spec.Text("names", "kind")}] = spec.Text("scope") != "Cluster"
		}
	}
	return custom
}

func (s scopes) namespaced(id manifest.ID) (namespaced, known bool) {
	if namespaced, known = s[manifest.ID{Group: id.Group, Kind: id.Kind}]; known {
		return namespaced, true
	}
	return id.Namespaced()
}

// LackingNamespace returns the objects that need a namespace and have none, as far as
// Kubernetes' own kinds and the CRDs among the objects tell.
func LackingNamespace(objects []*manifest.Object) []*manifest.Object {
	kinds := scopesOf(objects)
	return slices.DeleteFunc(slices.Clone(objects), func(o *manifest.Object) bool {
		namespaced, _ := kinds.namespaced(o.ID())
		return !namespaced || o.ID().Namespace != ""
	})
}

// setNamespace gives a namespace to each object that has none and is not known to be cluster-wide.
func setNamespace(objects []*manifest.Object, namespace string) {
	kinds := scopesOf(objects)
	for _, o := range objects {
		id := o.ID()
		if namespaced, known := kinds.namespaced(id); id.Namespace != "" || known && !namespaced {
			continue
		}
		metadata := o.Root.Get("metadata")
		metadata.Delete("namespace")
		after := max(metadata.Index("name"), metadata.Index("generateName"))
		metadata.Fields = slices.Insert(metadata.Fields, after+1, yamltext.Field{Key: yamltext.NewString("namespace"), Value: yamltext.NewString(namespace)})
	}
}
