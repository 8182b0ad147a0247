package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/change/layout"
	"renderplan.dev/renderplan/internal/change/sourcemap"
	"renderplan.dev/renderplan/internal/check"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/source/remote"
	"renderplan.dev/renderplan/internal/source/target"
	"renderplan.dev/renderplan/internal/transform/setters"
)

// An output is a whole render, before it meets what is published.
type output struct {
	targets []built
	files   []manifest.File
	sources sourcemap.Map
	pins    []remote.Pin // sorted, each once
}

// render builds the open source, and makes the checks that need every target.
func (r *run) render(ctx context.Context) (*output, error) {
	targets, err := target.Find(r.tree, r.plan.Targets, r.ownDirectories())
	if err != nil {
		return nil, err
	}
	out := &output{}
	if out.targets, err = r.buildAll(ctx, targets); err != nil {
		return nil, err
	}

	defer r.timed(StageCheck)()
	r.report.Warnings = append(r.report.Warnings, gather(out.targets, func(b built) []string { return b.Warnings })...)
	out.pins = r.pinsOf(out.targets)
	r.warnIdle(out.targets)
	errOverlap, errSkipped := r.checkOverlap(out.targets), r.warnSkipped(targets, out.targets)
	out.targets = slices.DeleteFunc(out.targets, func(b built) bool { return b.Into == "" })
	if err := errors.Join(errOverlap, errSkipped, r.checkUsed(out.targets), r.arrange(out)); err != nil {
		return nil, err
	}
	out.sources = r.sourcesOf(out.targets)
	return out, r.checkSchemas(out)
}

func (r *run) arrange(out *output) error {
	var errs []error
	r.report.Objects = 0
	for _, b := range out.targets {
		files, err := layout.Arrange(r.plan.Spec.Output.Layout, b.Source(), b.Into, b.Objects)
		if err = cmp.Or(err, r.checkStable(b)); err != nil {
			errs = append(errs, fmt.Errorf("target %s: %w", b.Source(), err))
		}
		out.files = append(out.files, files...)
		r.report.Objects += len(b.Objects)
	}
	out.files = append(out.files, ignoreFiles(out.targets)...)
	return errors.Join(errs...)
}

// gather lists each message once, with the targets that gave it.
func gather(targets []built, messages func(built) []string) []string {
	var order []string
	dirs := map[string][]string{}
	for _, b := range targets {
		for _, message := range messages(b) {
			known := dirs[message]
			if known == nil {
				order = append(order, message)
			}
			if known == nil || known[len(known)-1] != b.Source() {
				dirs[message] = append(known, b.Source())
			}
		}
	}
	for i, message := range order {
		order[i] = fmt.Sprintf("target %s: %s", dirs[message][0], message)
		if more := len(dirs[message]) - 1; more > 0 {
			order[i] = fmt.Sprintf("target %s and %d more: %s", dirs[message][0], more, message)
		}
	}
	return order
}

func (r *run) pinsOf(targets []built) []remote.Pin {
	byLine := map[string]remote.Pin{}
	for _, b := range targets {
		for _, pin := range b.Trace.Pins {
			byLine[pin.String()] = pin
		}
	}
	var pins []remote.Pin
	for _, line := range slices.Sorted(maps.Keys(byLine)) {
		pins = append(pins, byLine[line])
		if warning := byLine[line].Warning; warning != "" {
			r.warn(warning)
		}
	}
	return pins
}

// warnIdle tells of filters and excludes that can do nothing.
func (r *run) warnIdle(targets []built) {
	byEntry := make([][]manifest.Rendered, len(r.plan.Targets))
	for _, b := range targets {
		byEntry[b.Entry] = append(byEntry[b.Entry], b.Objects...)
	}
	r.warn(r.rules.filters.Idle(slices.Concat(byEntry...))...)
	for i, entry := range r.plan.Targets {
		r.warn(r.rules.entries[i].filters.Idle(byEntry[i])...)
		for _, exclude := range entry.Exclude {
			if !entry.Path.Leads(exclude.Base()) && (!entry.Spec.Plain || !entry.Path.Covers(exclude.Base())) {
				r.warn(fmt.Sprintf("%s: %s can exclude nothing that %s matches; both start at the repository's root", entry.At, exclude, entry.Path))
			}
		}
	}
}

// warnSkipped tells of the directories that a glob matches, and from which no build read anything.
func (r *run) warnSkipped(targets []target.Target, results []built) error {
	used := sync.OnceValue(func() map[string]bool {
		dirs := map[string]bool{}
		for _, b := range results {
			for _, read := range b.Trace.Reads {
				for _, name := range []string{read.Path, read.Real} {
					for dir := path.Dir(name); read.Content != "" && !dirs[dir]; dir = path.Dir(dir) {
						dirs[dir] = true
					}
				}
			}
		}
		return dirs
	})
	for _, entry := range r.plan.Targets {
		warnings, err := target.Skipped(r.tree, entry, r.ownDirectories(), targets, func(dir string) bool { return used()[dir] })
		if err != nil {
			return err
		}
		r.warn(warnings...)
	}
	return nil
}

// checkUsed refuses a setter or a replacement that did nothing: it is most likely misspelt.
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
	errs := []error{unusedSetters("spec", r.plan.Spec.Setters, markers), r.rules.replacements.Unmatched(matched, ids)}
	for i, entry := range r.plan.Targets {
		errs = append(errs, unusedSetters(entry.At.String(), entry.Spec.Setters, byEntry[i]))
	}
	return errors.Join(errs...)
}

func unusedSetters(at string, supplied []v1alpha1.Setter, markers []string) error {
	names := make([]string, len(supplied))
	for i, setter := range supplied {
		names[i] = setter.Name
	}
	slices.Sort(markers)
	if err := setters.Unused(names, slices.Compact(markers)); err != nil {
		// Not InvalidPlan: the next source commit may add the marker.
		return fault.New(fault.BuildFailed, "%s.setters: %w", at, err)
	}
	return nil
}

func (r *run) checkSchemas(out *output) error {
	policy := r.plan.Spec.Checks.Schemas
	if policy == v1alpha1.SchemasSkip {
		return nil
	}
	custom, err := check.CustomSchemas(out.files, r.options.Limits)
	if err != nil {
		return err
	}
	findings := append(gather(out.targets, func(b built) []string { return b.Findings }), custom...)
	if policy == v1alpha1.SchemasDeny && len(findings) > 0 {
		return fault.New(fault.SchemaViolation, "objects do not fit their schemas (checks.schemas is Deny):\n%s", strings.Join(findings, "\n"))
	}
	r.report.Warnings = append(r.report.Warnings, findings...)
	return nil
}
