// Package fleet turns a source tree and a plan into a Render: every target, all that Flux's and
// Argo CD's objects in them lead to, and what could not be built. It knows no destination.
package fleet

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"renderplan.dev/renderplan/internal/base/distinct"
	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/glob"
	"renderplan.dev/renderplan/internal/base/phrase"
	"renderplan.dev/renderplan/internal/change"
	"renderplan.dev/renderplan/internal/follow"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/finding"
	"renderplan.dev/renderplan/internal/source/remote"
	"renderplan.dev/renderplan/internal/source/trace"
)

// A State says whether a unit has objects, and otherwise why not. Apart from Built and Deferred it is a finding.Reason.
type State string

// The states.
const (
	Built      State = "Built"
	Failed           = State(finding.Failed)
	Blocked          = State(finding.Blocked)
	Unfollowed       = State(finding.Unfollowed)
	Skipped          = State(finding.Skipped)
	// Deferred is the state of a unit that nobody has asked for.
	Deferred State = "Deferred"
)

// A Unit is one of a plan's targets, or what one followed object applies.
type Unit struct {
	ID manifest.UnitID
	// Entry is the index in spec.targets.
	Entry int
	// Dir is the output directory that the unit has, or would have. It is empty for an entry of the plan that matches nothing.
	Dir string
	// Cluster is the `into` of the entry that was followed to get here, or "" for an ordinary target.
	Cluster string
	// Parent is the Dir of the unit that applies Lead, which is nil unless the unit was followed to.
	// The root, whose path is the entry directory, has a Lead and the entry's ID.
	Parent string
	Lead   *follow.Lead
	// Preview is set if the objects are only shown, and never applied from the output.
	Preview bool

	State State
	// Err is why the unit is neither Built nor Deferred.
	Err error
	// Remote is the entry of build.remotes that a Failed unit lacks, if that is why it failed.
	Remote string
	// Refusals are why a Built unit cannot be published, such as a Secret that is not encrypted.
	Refusals []error

	Objects []manifest.Rendered
	Files   []manifest.File
	// Edits is filled with Input.Explain.
	Edits []manifest.Edit
	// Trace is what its build read, also if that failed.
	Trace trace.Trace

	// task is nil if no build was tried.
	task *task
}

// Root is the output directory of the plan's target that the unit belongs to.
func (u Unit) Root() string { return cmp.Or(u.Cluster, u.Dir) }

// Name is unique within a render. A commit records the failed units by it.
func (u Unit) Name() string {
	id := u.ID
	id.Dir, id.Chart = u.Root(), ""
	return id.String()
}

// IsGap reports whether the unit's objects cannot be known.
func (u Unit) IsGap() bool { return u.State != Built && u.State != Deferred }

// Matches reports whether the unit's source or output directory matches one of the patterns, or lies below a match. With no pattern, any unit does.
func (u Unit) Matches(patterns []glob.Pattern) bool {
	return len(patterns) == 0 || change.Chosen(patterns, u.Dir, u.ID)
}

// Failure is why the unit failed or is refused, with its name, or nil.
func (u Unit) Failure() error {
	switch {
	case u.State == Failed && u.Dir == "":
		return u.Err
	case u.State == Failed:
		return fmt.Errorf("target %s: %w", u.ID, u.Err)
	case len(u.Refusals) > 0:
		return fmt.Errorf("target %s: %w", u.ID, errors.Join(u.Refusals...))
	default:
		return nil
	}
}

// Unstable reports whether a chart of the unit renders differently each time.
func (u Unit) Unstable() bool { return u.result().Unstable }

// result is the unit's build. It is empty unless the unit is Built.
func (u Unit) result() *Build {
	if u.State != Built {
		return &Build{}
	}
	return u.task.result
}

// A Render is all that could be built of a plan. It is never changed: its methods return other views of it.
type Render struct {
	Units []Unit
	// Findings are those of the units and of the plan. Warnings has them as text, each once for all its targets.
	Findings []finding.Finding
	Warnings []string
	// Pins are what the remotes resolved to, sorted. One without a digest was absent.
	Pins []remote.Pin
	// Problem is what stops a publication of the plan as a whole, such as a setter that nothing uses.
	Problem error
	// Doubt would be a Problem, unless a failed unit mends it.
	Doubt error
	// Builds counts the units that no earlier result served for.
	Builds int

	plan  *Plan
	input Input
	// undecided is set if there would be a Problem, unless a deferred unit mends it.
	undecided bool
	// entries are the targets that follow, by their output directories.
	entries map[string]*entry
	// kept is set by Around.
	kept []change.Gap
	// base and changed are those of the Pair whose head this is.
	base    *Render
	changed []string
}

// with returns the render with other units.
func (r *Render) with(units []Unit) *Render {
	view := *r
	view.Units = units
	return &view
}

// In yields the units that are in a state.
func (r *Render) In(state State) iter.Seq[Unit] {
	return func(yield func(Unit) bool) {
		for _, u := range r.Units {
			if u.State == state && !yield(u) {
				return
			}
		}
	}
}

// Count counts the units in a state, and their objects.
func (r *Render) Count(state State) (units, objects int) {
	for u := range r.In(state) {
		units, objects = units+1, objects+len(u.Objects)
	}
	return units, objects
}

// Only returns the render with just the units that match.
func (r *Render) Only(patterns []glob.Pattern) *Render {
	return r.deferring(func(u Unit) bool { return !u.Matches(patterns) })
}

// WithoutPreviews returns the render with its previews deferred.
func (r *Render) WithoutPreviews() *Render {
	return r.deferring(func(u Unit) bool { return u.Preview })
}

func (r *Render) deferring(unwanted func(Unit) bool) *Render {
	units := slices.Clone(r.Units)
	for i, u := range units {
		if unwanted(u) {
			units[i] = Unit{ID: u.ID, Entry: u.Entry, Dir: u.Dir, Cluster: u.Cluster, Parent: u.Parent, Lead: u.Lead, State: Deferred}
		}
	}
	return r.with(units)
}

// Err is all that keeps the render from being published whole, or nil.
func (r *Render) Err() error { return cmp.Or(Failures(r.Units), r.Problem) }

// Failures joins the failures of the units. Those that lack a remote are one error.
func Failures(units []Unit) error {
	var errs []error
	var lacking []Unit
	for _, u := range units {
		if u.Remote != "" {
			lacking = append(lacking, u)
		} else {
			errs = append(errs, u.Failure())
		}
	}
	switch len(lacking) {
	case 0:
	case 1:
		errs = slices.Insert(errs, 0, lacking[0].Failure())
	default:
		entries := strings.Join(phrase.Each(MissingRemotes(lacking), remote.Entry), "\n- ")
		errs = slices.Insert(errs, 0, fmt.Errorf("%w\n%d targets need remotes that are not permitted. To permit all of them, add to spec.build.remotes:\n- %s",
			lacking[0].Failure(), len(lacking), entries))
	}
	return errors.Join(errs...)
}

// MissingRemotes are the prefixes, sorted, whose absence from build.remotes failed some of the units.
func MissingRemotes(units []Unit) (prefixes []string) {
	for _, u := range units {
		if u.Remote != "" {
			prefixes = append(prefixes, u.Remote)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(prefixes)))
}

// Unfetched are the followed units that failed because a remote was out of reach.
func (r *Render) Unfetched() (ids []manifest.UnitID) {
	reasons := []fault.Reason{fault.HostNotAllowed, fault.AuthenticationFailed, fault.RemoteFetchFailed, fault.GitOperationFailed}
	for u := range r.In(Failed) {
		if u.ID.Followed() && slices.Contains(reasons, fault.ReasonOf(u.Err)) {
			ids = append(ids, u.ID)
		}
	}
	return ids
}

// Used are the pins of all builds, also of those that failed, or that were repeated or left out.
func (r *Render) Used() (pins []remote.Pin) {
	for _, u := range r.Units {
		pins = distinct.Append(pins, u.Trace.Pins...)
	}
	for _, e := range r.entries {
		for _, t := range e.traces {
			pins = distinct.Append(pins, t.Pins...)
		}
	}
	return pins
}

// Bytes is what the render counts towards the limit on a plan's output.
func (r *Render) Bytes() (size int64) {
	for u := range r.In(Built) {
		size += u.result().bytes()
	}
	return size
}
