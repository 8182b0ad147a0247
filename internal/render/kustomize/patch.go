package kustomize

import (
	"slices"

	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"

	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
	"renderplan.dev/renderplan/internal/render/restyle"
)

// A patch is a strategic merge patch, a JSON patch, or the sketch of a generator that merges or replaces.
type patch struct {
	restyle.Source
	line int
	// dir is the directory of the kustomization that applies the patch.
	dir string
	// target is nil if the patch names its object itself.
	target *selector
}

type selector struct {
	types.Selector
	patterns *types.SelectorRegex
}

// selectorOf reads a patch's target. It returns nil if there is none, or if kustomize is going to refuse it.
func selectorOf(target *yamltext.Node) *selector {
	if target == nil || target.Kind != yamltext.Map {
		return nil
	}
	s := &selector{Selector: types.Selector{
		ResId: resid.ResId{
			Gvk:  resid.Gvk{Group: settingText(target, "group"), Version: settingText(target, "version"), Kind: settingText(target, "kind")},
			Name: settingText(target, "name"), Namespace: settingText(target, "namespace"),
		},
		LabelSelector:      settingText(target, "labelSelector"),
		AnnotationSelector: settingText(target, "annotationSelector"),
	}}
	var err error
	if s.patterns, err = types.NewSelectorRegex(&s.Selector); err != nil {
		return nil
	}
	return s
}

// mayHaveChanged judges by the finished object and the identities it has had. Only style depends on the answer.
func (p *patch) mayHaveChanged(built *resource.Resource, identities []manifest.ID) bool {
	if p.target == nil {
		own := manifest.IDOf(p.Root)
		return slices.ContainsFunc(identities, func(id manifest.ID) bool { return keyOf(id) == keyOf(own) })
	}
	patterns := p.target.patterns
	return slices.ContainsFunc(identities, func(id manifest.ID) bool { return patterns.MatchName(id.Name) }) &&
		slices.ContainsFunc(identities, func(id manifest.ID) bool { return patterns.MatchNamespace(keyOf(id).namespace) }) &&
		slices.ContainsFunc(identities, func(id manifest.ID) bool {
			return patterns.MatchGvk(resid.Gvk{Group: id.Group, Version: id.Version, Kind: id.Kind})
		}) &&
		selects(built.MatchesLabelSelector, p.target.LabelSelector) &&
		selects(built.MatchesAnnotationSelector, p.target.AnnotationSelector)
}

func selects(matches func(string) (bool, error), expression string) bool {
	if expression == "" {
		return true
	}
	matched, err := matches(expression)
	return err == nil && matched
}
