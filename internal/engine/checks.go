package engine

import (
	"cmp"
	"errors"
	"path"
	"slices"

	"renderplan.dev/renderplan/internal/check"
	"renderplan.dev/renderplan/internal/manifest"
)

func (r *run) checkUsed(targets []built) error {
	var markers, matched []string
	var ids []manifest.ID
	byEntry := make([][]string, len(r.plan.Targets))
	for _, b := range targets {
		markers, matched = append(markers, b.Markers...), append(matched, b.Matched...)
		byEntry[b.Entry] = append(byEntry[b.Entry], b.Markers...)
		for _, o := range b.Objects {
			ids = append(ids, o.ID)
		}
	}
	r.warn(r.rules.replacements.Idle(matched)...)
	errs := []error{check.SettersUsed("spec", r.plan.Spec.Setters, markers), r.rules.replacements.Unmatched(matched, ids)}
	for i, entry := range r.plan.Targets {
		errs = append(errs, check.SettersUsed(entry.At.String(), entry.Spec.Setters, byEntry[i]))
	}
	return errors.Join(errs...)
}

func (r *run) checkStable(b built) error {
	if !b.Unstable {
		return nil
	}
	return check.Stable(b.Objects, b.Second, r.rules.entries[b.Entry].changeFilters, r.options.Limits)
}

func (r *run) checkOverlap(targets []built) error {
	if !r.onSourceBranch() {
		return nil
	}
	outputs := make([]string, len(targets))
	for i, b := range targets {
		outputs[i] = path.Join(r.plan.Git.Path, b.Root)
	}
	return check.Overlap(outputs, func(yield func(target, name string) bool) {
		for _, b := range targets {
			for _, read := range b.Trace.Reads {
				if read.Content != "" && !yield(b.Source(), cmp.Or(read.Real, read.Path)) {
					return
				}
			}
		}
	})
}

func (r *run) checkSchemas(out *output) error {
	// A preview's placeholders fit no schema.
	applied := slices.DeleteFunc(slices.Clone(out.targets), func(b built) bool { return b.Preview })
	sources := make(map[string]bool, len(applied))
	for _, b := range applied {
		sources[b.Source()] = true
	}
	files := slices.DeleteFunc(slices.Clone(out.files), func(f manifest.File) bool { return !sources[f.Target] })
	builtIn := gather(applied, func(b built) []string { return b.Findings })
	warnings, err := check.SchemaGate(r.plan.Spec.Checks.Schemas, builtIn, files, r.options.Limits)
	r.report.Warnings = append(r.report.Warnings, warnings...)
	return err
}
