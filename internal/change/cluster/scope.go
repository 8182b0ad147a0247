package cluster

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"

	"renderplan.dev/renderplan/internal/change/delta"
	"renderplan.dev/renderplan/internal/follow"
	"renderplan.dev/renderplan/internal/manifest"
)

// mayBeClusterWide spares parsing most CRDs, which are large.
var mayBeClusterWide = regexp.MustCompile(`scope["']?: *["']?Cluster`)

// IsCRD reports whether the object defines a custom kind.
func IsCRD(id manifest.ID) bool {
	return id.Group == "apiextensions.k8s.io" && id.Kind == "CustomResourceDefinition"
}

// Redefines reports whether a change adds a CRD, removes one, or may touch its spec. Most bumps of a chart only label them anew.
func Redefines(c delta.Change) bool {
	if c.Old == nil || c.New == nil {
		return IsCRD(cmp.Or(c.New, c.Old).ID)
	}
	if !IsCRD(c.New.ID) {
		return false
	}
	_, old, _ := bytes.Cut(c.Old.Text, []byte("\nspec:\n"))
	_, next, found := bytes.Cut(c.New.Text, []byte("\nspec:\n"))
	return !found || c.Old.ID != c.New.ID || c.Moved() || !bytes.Equal(old, next)
}

// IsNamespace reports whether the object is a Namespace.
func IsNamespace(id manifest.ID) bool { return id.Group == "" && id.Kind == "Namespace" }

// Defines returns the group and the kind that a CRD defines.
func Defines(crd *delta.Object) manifest.ID {
	root, _ := crd.Root()
	return manifest.ID{Group: root.Text("spec", "group"), Kind: root.Text("spec", "names", "kind")}
}

// Namespaced reports whether an object lives in a namespace. A custom kind does, unless it is well known not to, or a CRD of its entry says otherwise on either side.
func (v *View) Namespaced(o *delta.Object) bool {
	if namespaced, known := o.ID.Namespaced(); known || o.ID.ClusterWide() {
		return namespaced
	}
	dir := o.Dir()
	if follow.ToolOf(o.ID) != "" || !v.Followed(dir) {
		return true
	}
	kind := manifest.ID{Group: o.ID.Group, Kind: o.ID.Kind}
	return !v.entry(dir).clusterWide(kind) && !v.twin.entry(v.twinEntry(dir)).clusterWide(kind)
}

// twinEntry returns a directory that the other side has of the same entry, or "".
func (v *View) twinEntry(dir string) string {
	for _, sibling := range v.entry(dir).dirs {
		if twin := v.Twin(sibling); twin != "" {
			return twin
		}
	}
	return ""
}

func (e *entry) clusterWide(kind manifest.ID) bool {
	if _, read := e.wide[kind.Group]; !read {
		e.wide[kind.Group] = nil
		for _, crd := range e.crds[kind.Group] {
			if !mayBeClusterWide.Match(crd.Text) {
				continue
			}
			if root, _ := crd.Root(); root.Text("spec", "scope") == "Cluster" {
				e.wide[kind.Group] = append(e.wide[kind.Group], root.Text("spec", "names", "kind"))
			}
		}
	}
	return slices.Contains(e.wide[kind.Group], kind.Kind)
}
