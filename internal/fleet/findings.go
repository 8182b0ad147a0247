package fleet

import (
	"context"
	"path"
	"slices"
	"strings"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/internal/base/distinct"
	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/glob"
	"renderplan.dev/renderplan/internal/base/phrase"
	"renderplan.dev/renderplan/internal/change/delta"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/fieldpath"
	"renderplan.dev/renderplan/internal/manifest/finding"
	"renderplan.dev/renderplan/internal/manifest/origin"
	"renderplan.dev/renderplan/internal/manifest/selector"
)

// An ignored is an element of checks.ignore.
type ignored struct {
	code finding.Code
	// only is nil for every object.
	only *selector.Selector
}

// Visible returns the findings that checks.ignore does not hide, and counts the others.
func (r *Plan) Visible(findings []finding.Finding) (visible []finding.Finding, hidden int) {
	visible = slices.DeleteFunc(slices.Clone(findings), func(f finding.Finding) bool {
		return slices.ContainsFunc(r.ignored, func(i ignored) bool {
			selects := func(id manifest.ID) bool { return i.only.MatchesID(id, manifest.History{Applier: f.Applier}) }
			return i.code == f.Code && (i.only == nil || selects(f.Object) || f.Aim != manifest.ID{} && selects(f.Aim))
		})
	})
	return visible, len(findings) - len(visible)
}

// Refusals returns, by output directory, the new errors among the findings of a change that checks.schemas does not let through.
func (r *Plan) Refusals(findings []finding.Finding) map[string]error {
	findings, _ = r.Visible(findings)
	texts := map[string][]string{}
	for _, f := range findings {
		if r.Spec.Checks.Schemas == v1alpha1.SchemasDeny && f.New && f.Severity == finding.Error && f.IsRefusal() {
			texts[f.Target] = append(texts[f.Target], f.String())
		}
	}
	refusals := make(map[string]error, len(texts))
	for dir, lines := range texts {
		refusals[dir] = fault.New(fault.SchemaViolation, "the cluster would refuse these objects (checks.schemas is Deny):\n%s", strings.Join(lines, "\n"))
	}
	return refusals
}

// Objections are the warnings of a run that goes on although the cluster may refuse what the change brings in. Each text comes once.
func (r *Plan) Objections(findings []finding.Finding) []string {
	findings, _ = r.Visible(findings)
	var order []string
	targets := map[string][]string{}
	for _, f := range findings {
		if f.New && f.IsRefusal() {
			if targets[f.String()] == nil {
				order = append(order, f.String())
			}
			targets[f.String()] = distinct.Append(targets[f.String()], f.Target)
		}
	}
	return phrase.Each(order, func(text string) string { return phrase.List(targets[text], 3) + ": " + text })
}

// Refused returns the units that have one of the refusals, each with that one alone.
func (r *Render) Refused(refusals map[string]error) (units []Unit) {
	for u := range r.In(Built) {
		if u.Refusals = []error{refusals[u.Dir]}; refusals[u.Dir] != nil {
			units = append(units, u)
		}
	}
	return units
}

// findingsIn leaves out the findings about the units that match none of the patterns.
func (r *Render) findingsIn(findings []finding.Finding, only []glob.Pattern) []finding.Finding {
	outside := map[string]bool{}
	for _, u := range r.Units {
		outside[u.Dir] = u.Dir != "" && !u.Matches(only)
	}
	return slices.DeleteFunc(slices.Clone(findings), func(f finding.Finding) bool { return outside[f.Target] })
}

// mostLocated bounds the targets that are built again for the lines of their findings.
const mostLocated = 30

// Locate gives new findings, the gravest first, the line of the repository that set their field. For
// an object of a remote chart that is the line of its owner. What cannot be traced gets no line.
func (b *Builder) Locate(ctx context.Context, r *Render, d *delta.Delta, findings []finding.Finding) {
	var wanted []*finding.Finding
	for i, f := range findings {
		if f.New && f.Origin.File == "" && f.Target != "" {
			wanted = append(wanted, &findings[i])
		}
	}
	if len(wanted) == 0 {
		return
	}
	slices.SortStableFunc(wanted, func(a, b *finding.Finding) int { return a.Severity.Rank() - b.Severity.Rank() })
	byDir, units, dirs := map[string][]origin.Object{}, map[string]Unit{}, map[string]bool{}
	for _, o := range r.Objects() {
		byDir[path.Dir(o.Path)] = append(byDir[path.Dir(o.Path)], o)
	}
	for _, u := range r.Units {
		units[u.Dir] = u
	}
	var objects []origin.Object
	want := func(dir string, is func(manifest.ID) bool) int {
		i := slices.IndexFunc(byDir[dir], func(o origin.Object) bool { return is(o.ID) })
		if i < 0 || !dirs[dir] && len(dirs) == mostLocated {
			return -1
		}
		dirs[dir], objects = true, append(objects, byDir[dir][i])
		return len(objects) - 1
	}
	candidates, fields := make([][2]int, len(wanted)), make([]string, len(wanted))
	for i, f := range wanted {
		u := units[f.Target]
		candidates[i][0] = want(f.Target, func(id manifest.ID) bool {
			return id.Kind == f.Object.Kind && id.Name == f.Object.Name && (id.Namespace == f.Object.Namespace || id.Namespace == "" || f.Object.Namespace == "")
		})
		candidates[i][1], fields[i] = want(u.Parent, u.ID.IsOwner), f.Field
		if candidates[i][0] >= 0 {
			fields[i] = changedPart(d, *f)
		}
	}
	for i := range wanted {
		for _, at := range candidates[i] {
			if at >= 0 {
				objects[at].Focus = []string{fields[i]}
			}
		}
	}
	_ = b.TraceBriefly(ctx, r, objects) // It fills in what it can.
	for i, f := range wanted {
		for j, field := range []string{fields[i], ""} {
			if at := candidates[i][j]; at >= 0 && f.Origin.File == "" {
				f.Origin = lineOf(objects[at], field)
			}
		}
	}
}

// changedPart narrows a finding's field to the first part of it that the change sets. That is what a reviewer has to look at.
func changedPart(d *delta.Delta, f finding.Finding) string {
	for _, c := range d.Changes {
		if f.Field == "" || c.Old == nil || c.New == nil || c.New.ID != f.Object || c.New.Dir() != f.Target {
			continue
		}
		old, next, err := c.Roots()
		if err != nil {
			break
		}
		for _, changed := range fieldpath.Diff(old, next) {
			if changed.New != nil && strings.HasPrefix(changed.Path, f.Field+".") {
				return changed.Path
			}
		}
	}
	return f.Field
}

// lineOf returns the line that set a field, or else one near it, or else the object's first.
func lineOf(o origin.Object, field string) finding.Place {
	for {
		for _, f := range o.Fields {
			if set := f.History[0]; (field == "" || f.Path == field || strings.HasPrefix(f.Path, field+".")) && set.Remote == "" && set.File != "" {
				return finding.Place{File: set.File, Line: set.Line}
			}
		}
		if field == "" {
			return finding.Place{}
		}
		field = field[:max(0, strings.LastIndex(field, "."))]
	}
}
