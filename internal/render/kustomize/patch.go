package kustomize

import (
	"slices"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/kustomization"
	"renderplan.dev/renderplan/internal/manifest/selector"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
	"renderplan.dev/renderplan/internal/render/sideeffect"
)

// A patch is a strategic merge patch, a JSON patch, or the sketch of a generator that merges or replaces.
type patch struct {
	sideeffect.Patch
	// dir is the directory of the kustomization that applies the patch.
	dir string
	// target is nil if the patch names its object itself.
	target *patchTarget
	// targeted is set if a target is written, even one that could not be read.
	targeted bool
	// secretType is what a generator names, if anything.
	secretType string
}

type patchTarget struct {
	types.Selector
	patterns *types.SelectorRegex
	metadata *selector.Selector
}

// selectorOf reads a patch's target. It returns nil if there is none, or if kustomize is going to refuse it.
func selectorOf(target *yamltext.Node) *patchTarget {
	if target == nil || target.Kind != yamltext.Map {
		return nil
	}
	s := &patchTarget{Selector: types.Selector{
		ResId: resid.ResId{
			Gvk:  resid.Gvk{Group: kustomization.Text(target, "group"), Version: kustomization.Text(target, "version"), Kind: kustomization.Text(target, "kind")},
			Name: kustomization.Text(target, "name"), Namespace: kustomization.Text(target, "namespace"),
		},
		LabelSelector:      kustomization.Text(target, "labelSelector"),
		AnnotationSelector: kustomization.Text(target, "annotationSelector"),
	}}
	var err error
	if s.patterns, err = types.NewSelectorRegex(&s.Selector); err != nil {
		return nil
	}
	if s.metadata, err = selector.Compile(v1alpha1.Selector{LabelSelector: s.LabelSelector, AnnotationSelector: s.AnnotationSelector}, nil); err != nil {
		return nil
	}
	return s
}

// mayHaveKind reports whether the target selects a kind in any group and version.
func (t *patchTarget) mayHaveKind(kind string) bool {
	patterns, err := types.NewSelectorRegex(&types.Selector{ResId: resid.ResId{Gvk: resid.Gvk{Kind: t.Kind}}})
	return err != nil || patterns.MatchGvk(resid.Gvk{Kind: kind})
}

// A use is a patch of a kustomization that an object passes through.
type use struct {
	*patch
	// name is the object's when the patch is applied.
	name manifest.Name
}

// mayName judges by all the identities that the object has had, and leaves its labels and annotations aside.
func (p *patch) mayName(identities []manifest.ID) bool {
	if p.target == nil {
		own := manifest.IDOf(p.Root)
		return slices.ContainsFunc(identities, func(id manifest.ID) bool { return keyOf(id) == keyOf(own) })
	}
	patterns := p.target.patterns
	return slices.ContainsFunc(identities, func(id manifest.ID) bool { return patterns.MatchName(id.Name) }) &&
		slices.ContainsFunc(identities, func(id manifest.ID) bool { return patterns.MatchNamespace(keyOf(id).namespace) }) &&
		slices.ContainsFunc(identities, func(id manifest.ID) bool {
			return patterns.MatchGvk(resid.Gvk{Group: id.Group, Version: id.Version, Kind: id.Kind})
		})
}

// surelyNames is mayName for the two identities that kustomize compares: the object's first, and the one that it has by then.
func (u use) surelyNames(first, last manifest.ID) bool {
	then := first
	then.Name, then.Namespace = u.name.Name, u.name.Namespace
	if last.Namespace == "" {
		then.Namespace = ""
	}
	return first.Kind == last.Kind && u.mayName([]manifest.ID{first, then})
}

// selects reports whether the object at root has the labels and annotations that the patch's target asks for.
func (p *patch) selects(root *yamltext.Node) bool {
	return p.target == nil || p.target.metadata.Matches(&manifest.Object{Root: root})
}
