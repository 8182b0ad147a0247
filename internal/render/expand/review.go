package expand

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"renderplan.dev/renderplan/internal/base/phrase"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/render/helm"
	"renderplan.dev/renderplan/internal/transform/filter"
)

// A generated is a chart that a kustomization has rendered.
type generated struct {
	name, namespace string
	templates       map[helm.Member]string
}

// template returns the template that gave a built object, or "".
func (g generated) template(o *manifest.Object) string {
	id := o.ID()
	template := g.templates[helm.Member{Kind: id.Kind, Name: id.Name}]
	for _, previous := range o.Previous {
		template = cmp.Or(template, g.templates[helm.Member{Kind: id.Kind, Name: previous.Name}])
	}
	return template
}

// ReviewCharts takes the objects of a kustomization, leaves out its charts' hooks unless Options.KeepHooks is
// set, and warns of their objects that lack a namespace. It comes after the build, so that patches still find a hook.
func (f *FS) ReviewCharts(objects []*manifest.Object) []*manifest.Object {
	for _, g := range f.generated {
		var omitted []string
		objects = slices.DeleteFunc(objects, func(o *manifest.Object) bool {
			events, template := o.Root.Text("metadata", "annotations", helm.HookAnnotation), g.template(o)
			omit := !f.opts.KeepHooks && template != "" && events != "" && !helm.RunsAtInstall(events)
			if omit {
				omitted = append(omitted, template)
			}
			return omit
		})
		f.warnOfHooks(g.name, omitted, "build.helm.keepHooks")
		if g.namespace != "" {
			lacking := slices.DeleteFunc(helm.LackingNamespace(objects), func(o *manifest.Object) bool { return g.template(o) == "" })
			f.warnOfNamespace(g.name, g.namespace, lacking, "build.helm.setNamespace")
			f.warnOfStaleNames(g.name, lacking, objects)
		}
	}
	return objects
}

// warnOfStaleNames finds the references that kustomize did not update, because it takes an object without a namespace to be in another one.
func (f *FS) warnOfStaleNames(chart string, referrers, objects []*manifest.Object) {
	renamed := map[helm.Member]manifest.ID{}
	for _, o := range objects {
		for _, previous := range o.Previous {
			renamed[helm.Member{Kind: o.ID().Kind, Name: previous.Name}] = o.ID()
		}
	}
	present := map[helm.Member]bool{}
	for _, o := range objects {
		present[helm.Member{Kind: o.ID().Kind, Name: o.ID().Name}] = true
	}
	maps.DeleteFunc(renamed, func(old helm.Member, _ manifest.ID) bool { return present[old] })
	for _, referrer := range referrers {
		for _, ref := range filter.References(referrer.Root) {
			if now, ok := renamed[helm.Member{Kind: ref.Kind, Name: ref.Name}]; ok {
				f.warn(chart, fmt.Sprintf("%s refers to %s, which no longer exists by that name: it is now %s. kustomize updates a reference only within one namespace: set build.helm.setNamespace",
					referrer.ID(), ref, now))
			}
		}
	}
}

func (f *FS) warn(chart string, warnings ...string) {
	for _, warning := range warnings {
		// A second rendering's would be the same, but for names that vary.
		if !f.second {
			f.warnings = append(f.warnings, "chart "+chart+": "+warning)
		}
	}
}

func (f *FS) warnOfHooks(chart string, templates []string, field string) {
	if len(templates) > 0 {
		f.warn(chart, fmt.Sprintf("the delete, rollback or test hooks in %s were left out, since a sync would run them at once: set %s to keep them", some(templates), field))
	}
}

func (f *FS) warnOfCRDs(chart string, files []string, advice string) {
	if len(files) > 0 {
		f.warn(chart, fmt.Sprintf("the CRDs in %s are left out: %s", some(files), advice))
	}
}

func (f *FS) warnOfNamespace(chart, namespace string, lacking []*manifest.Object, field string) {
	var names []string
	for _, o := range lacking {
		names = append(names, o.ID().String())
	}
	if namespace != "" && len(names) > 0 {
		verb := "has"
		if len(names) > 1 {
			verb = "have"
		}
		f.warn(chart, fmt.Sprintf("%s %s no namespace, where Helm would use %s: set %s to write it", some(names), verb, namespace, field))
	}
}

// some lists the first few of the names.
func some(names []string) string {
	return phrase.List(slices.Compact(slices.Sorted(slices.Values(names))), 3)
}
