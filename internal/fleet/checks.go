package fleet

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/check"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/finding"
	"renderplan.dev/renderplan/internal/source/remote"
	"renderplan.dev/renderplan/internal/source/target"
)

// check gathers the units' findings, and makes the checks that need every target.
func (r *Render) check(targets []target.Target) {
	r.warnNotFollowing()
	r.gatherFindings()
	r.gatherPins()
	if r.input.Targets != nil {
		return
	}
	r.Problem = r.checkOverlap()
	// A unit that was not built may be the one that uses a filter, a setter or a directory.
	if !r.has(Failed) && !r.has(Deferred) {
		r.warnIdle()
		r.Problem = errors.Join(r.Problem, r.warnSkipped(targets))
	}
	r.Problem = errors.Join(r.Problem, r.checkUsed())
	for _, problem := range fault.Parts(r.Problem) {
		r.Findings = append(r.Findings, finding.Finding{Code: finding.Unpublishable, Severity: finding.Error, Message: problem.Error()})
	}
}

// checkUsed only warns of an unused setter or replacement if a failed unit may be the one that uses it.
func (r *Render) checkUsed() error {
	var markers, matched []string
	var ids []manifest.ID
	hasPreviews := false
	byEntry, failed := make([][]string, len(r.plan.Targets)), map[int]bool{}
	for _, u := range r.Units {
		result := u.result()
		if u.State == Unfollowed && u.task != nil {
			result = u.task.result
		}
		markers, matched = append(markers, result.Markers...), append(matched, result.Matched...)
		byEntry[u.Entry], failed[u.Entry] = append(byEntry[u.Entry], result.Markers...), failed[u.Entry] || u.State == Failed
		if u.task != nil && !u.task.follow.TakesEdits() {
			hasPreviews = true
			continue
		}
		for _, o := range u.Objects {
			ids = append(ids, o.ID)
		}
	}
	unmatched := r.plan.replacements.Unmatched(matched, ids)
	if unmatched != nil && hasPreviews {
		unmatched = fmt.Errorf("%w. Replacements do not reach a preview, such as a HelmRelease's: edit the spec of the object that makes it", unmatched)
	}
	errs := []error{check.SettersUsed("spec", r.plan.Spec.Setters, markers), unmatched}
	var inDoubt []error
	if r.has(Failed) {
		inDoubt, errs = errs, nil
	} else if !r.has(Deferred) {
		r.warn(finding.EditWarning, r.plan.replacements.Idle(matched)...)
	}
	for i, entry := range r.plan.Targets {
		if err := check.SettersUsed(entry.At.String(), entry.Spec.Setters, byEntry[i]); failed[i] {
			inDoubt = append(inDoubt, err)
		} else {
			errs = append(errs, err)
		}
	}
	if r.has(Deferred) {
		r.undecided = errors.Join(errs...) != nil
		return nil
	}
	r.Doubt = errors.Join(inDoubt...)
	return errors.Join(errs...)
}

func (r *Render) checkStable(u Unit) error {
	result := u.result()
	if !result.Unstable {
		return nil
	}
	return check.Stable(result.Objects, result.Second, r.plan.entries[u.Entry].changeFilters, r.input.limits)
}

func (r *Render) checkOverlap() error {
	if !r.input.HoldsOutput {
		return nil
	}
	var outputs []string
	for _, u := range r.Units {
		if u.Dir != "" {
			outputs = append(outputs, path.Join(r.plan.Git.Path, u.Root()))
		}
	}
	return check.Overlap(outputs, func(yield func(target, name string) bool) {
		for u := range r.In(Built) {
			for _, read := range u.Trace.Reads {
				if read.Content != "" && !yield(u.ID.String(), cmp.Or(read.Real, read.Path)) {
					return
				}
			}
		}
	})
}

func (r *Render) gatherPins() {
	byLine := map[string]remote.Pin{}
	for _, u := range r.Units {
		for _, pin := range u.Trace.Pins {
			if u.State != Failed {
				byLine[pin.String()] = pin
			}
		}
	}
	for _, line := range slices.Sorted(maps.Keys(byLine)) {
		if r.Pins = append(r.Pins, byLine[line]); byLine[line].Warning != "" {
			r.warn(finding.OutputWarning, byLine[line].Warning)
		}
	}
}
