package replace

import (
	"errors"
	"fmt"
	"iter"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/phrase"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/selector"
)

const (
	maxNearest = 3
	maxListed  = 10
)

// Unmatched returns a fault.BuildFailed if a target that is not optional chose
// no object in any build. matched joins the Reports of all the plan's builds,
// and all lists their objects.
func (rules Rules) Unmatched(matched []string, all []manifest.ID) error {
	seen := sets.New(matched...)
	var errs []error
	for t := range rules.required() {
		if seen.Has(t.at) {
			continue
		}
		unless := ""
		if len(t.reject) > 0 {
			unless = " that reject leaves in"
		}
		errs = append(errs, fmt.Errorf("%s.select: %s matches no object in the plan%s%s; correct it, or set options.optional",
			t.at, t.selector, unless, nearest(t.selector, all)))
	}
	return fault.Default(fault.BuildFailed, errors.Join(errs...))
}

// Idle returns a warning for each target that is not optional, chose objects,
// and whose regex matched none of their fields in any build.
func (rules Rules) Idle(matched []string) []string {
	seen := sets.New(matched...)
	var warnings []string
	for t := range rules.required() {
		if t.regex != nil && seen.Has(t.at) && !seen.Has(t.regexAt()) {
			warnings = append(warnings, fmt.Sprintf("%s: %q matches no selected field in the plan; correct it, or set options.optional", t.regexAt(), t.regex))
		}
	}
	return warnings
}

func (t *target) regexAt() string { return t.at + ".options.regex" }

// required yields each target that is not optional once, also where the rules
// of several builds were joined.
func (rules Rules) required() iter.Seq[*target] {
	return func(yield func(*target) bool) {
		done := map[string]bool{}
		for _, r := range rules {
			for i := range r.targets {
				t := &r.targets[i]
				if !t.options.Optional && !done[t.at] && !yield(t) {
					return
				}
				done[t.at] = true
			}
		}
	}
}

func nearest(s *selector.Selector, ids []manifest.ID) string {
	if len(ids) == 0 {
		return ""
	}
	return " (nearest: " + list(s.Nearest(ids, maxNearest)) + ")"
}

func idsOf(objects []*manifest.Object) []manifest.ID {
	ids := make([]manifest.ID, len(objects))
	for i, o := range objects {
		ids[i] = o.ID()
	}
	return ids
}

func list(ids []manifest.ID) string {
	return strings.Join(phrase.First(phrase.Each(ids, manifest.ID.String), maxListed), ", ")
}
