// Package selector chooses objects by identity, labels and annotations.
package selector

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/fieldpath"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// A Selector is safe for concurrent use. The zero value matches every object.
type Selector struct {
	spec v1alpha1.Selector
	// Each of these is nil if its field is not set.
	group, version, kind, name, namespace, appliedBy *regexp.Regexp
	labels, annotations                              labels.Selector
}

// Compile checks spec. Its error is a fault.InvalidPlan that names the field below at.
func Compile(spec v1alpha1.Selector, at *field.Path) (*Selector, error) {
	s := &Selector{spec: spec}
	for _, f := range []struct {
		name, flags, text string
		into              **regexp.Regexp
	}{
		{"group", "", spec.Group, &s.group},
		{"version", "", spec.Version, &s.version},
		{"kind", "(?i)", spec.Kind, &s.kind},
		{"name", "", spec.Name, &s.name},
		{"namespace", "", spec.Namespace, &s.namespace},
		{"appliedBy", "", spec.AppliedBy, &s.appliedBy},
	} {
		if f.text == "" {
			continue
		}
		var err error
		if *f.into, err = fieldpath.Anchored(f.flags + f.text); err != nil {
			return nil, fault.New(fault.InvalidPlan, "%s: %q is not an RE2 expression%s: %w", at.Child(f.name), f.text, globHint(f.text), err)
		}
	}
	var err error
	if s.labels, err = compileLabels(spec.LabelSelector, at.Child("labelSelector")); err != nil {
		return nil, err
	}
	if s.annotations, err = compileLabels(spec.AnnotationSelector, at.Child("annotationSelector")); err != nil {
		return nil, err
	}
	return s, nil
}

func globHint(text string) string {
	if strings.HasPrefix(text, "*") {
		return " (write .* for any text)"
	}
	return ""
}

func compileLabels(text string, at *field.Path) (labels.Selector, error) {
	if text == "" {
		return nil, nil
	}
	parsed, err := labels.Parse(text)
	if err != nil {
		return nil, fault.New(fault.InvalidPlan, "%s: %q is not a Kubernetes label selector: %w", at, text, err)
	}
	return parsed, nil
}

// Matches reports whether all the selector's fields match the object.
func (s *Selector) Matches(o *manifest.Object) bool { return s.MatchesIn("", o) }

// MatchesIn is Matches, taking an object without a namespace to be in the given one.
func (s *Selector) MatchesIn(namespace string, o *manifest.Object) bool {
	id := o.ID()
	id.Namespace = cmp.Or(id.Namespace, namespace)
	return s.MatchesID(id, o.History) &&
		matchesLabels(s.labels, o.Root.Get("metadata", "labels")) &&
		matchesLabels(s.annotations, o.Root.Get("metadata", "annotations"))
}

// MatchesID is Matches, leaving labels and annotations aside.
func (s *Selector) MatchesID(id manifest.ID, history manifest.History) bool {
	return matches(s.kind, id.Kind) && matches(s.group, id.Group) && matches(s.version, id.Version) && s.matchesName(id, history) && s.matchesApplier(history.Applier.Name)
}

func (s *Selector) matchesApplier(by manifest.Name) bool {
	return s.appliedBy == nil || by.Name != "" && (s.appliedBy.MatchString(by.Name) || s.appliedBy.MatchString(by.Namespace+"/"+by.Name))
}

func (s *Selector) matchesName(id manifest.ID, history manifest.History) bool {
	here := matches(s.namespace, id.Namespace)
	if id.Namespace == "" && !id.ClusterWide() {
		here = here || matches(s.namespace, history.Applier.Default)
	}
	if here && (matches(s.name, id.Name) || history.Hashed && matches(s.name, id.WithoutHash().Name)) {
		return true
	}
	return slices.ContainsFunc(history.Previous, func(was manifest.Name) bool {
		return matches(s.name, was.Name) && (here || matches(s.namespace, was.Namespace))
	})
}

func matches(expression *regexp.Regexp, text string) bool {
	return expression == nil || expression.MatchString(text)
}

func matchesLabels(selector labels.Selector, n *yamltext.Node) bool {
	if selector == nil {
		return true
	}
	set := labels.Set{}
	if n != nil {
		for _, f := range n.Fields {
			set[f.Key.Value] = f.Value.Value
		}
	}
	return selector.Matches(set)
}

// String shows the selector much as the plan writes it.
func (s *Selector) String() string {
	var parts []string
	for _, f := range [][2]string{
		{"group", s.spec.Group}, {"version", s.spec.Version}, {"kind", s.spec.Kind},
		{"name", s.spec.Name}, {"namespace", s.spec.Namespace}, {"appliedBy", s.spec.AppliedBy},
		{"labelSelector", s.spec.LabelSelector}, {"annotationSelector", s.spec.AnnotationSelector},
	} {
		if f[1] != "" {
			parts = append(parts, fmt.Sprintf("%s: %s", f[0], f[1]))
		}
	}
	return "{" + strings.Join(parts, ", ") + "}"
}

// CompileEach compiles the entries of the list that a plan has at the given path, up to the first that is wrong.
func CompileEach[S, T any](specs []S, at *field.Path, compile func(S, *field.Path) (T, error)) (all []T, err error) {
	all = make([]T, len(specs))
	for i, spec := range specs {
		if all[i], err = compile(spec, at.Index(i)); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// CompilePath parses a field path of a selected object. Its error is a fault.InvalidPlan that names the field.
func CompilePath(text string, at *field.Path) (fieldpath.Path, error) {
	path, err := fieldpath.Parse(text)
	if err != nil {
		return nil, fault.New(fault.InvalidPlan, "%s: %q is not a field path: %w", at, text, err)
	}
	return path, nil
}
