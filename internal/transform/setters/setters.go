// Package setters fills the fields of source files that carry a marker comment,
// kpt's or Flux's, and changes no other byte.
package setters

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/limit"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// An Applier applies one set of values to the files of one build. It is not safe for concurrent use.
type Applier struct {
	values   map[string]string
	limits   limit.Limits
	seen     map[string]bool
	matches  []match
	warnings []string
}

// A match is a marked field for which a value was supplied.
type match struct {
	manifest.Edit
	changed bool
	names   []string
}

// New returns an Applier of values, which are keyed by setter name.
func New(values map[string]string, limits limit.Limits) *Applier {
	return &Applier{values: values, limits: limits, seen: map[string]bool{}}
}

// Apply returns text with its marked fields set. The markers stay, and text without
// any is returned unparsed. file names the text in messages, and tells a kustomization that has no kind.
func (a *Applier) Apply(file string, text []byte) ([]byte, error) {
	return a.apply(source{file: file}, text)
}

func (a *Applier) apply(from source, text []byte) ([]byte, error) {
	fields, err := from.fields(text, a.limits)
	if err != nil {
		return nil, err
	}
	var edits []yamltext.Replacement
	for _, f := range fields {
		value, err := a.fill(f)
		if err != nil {
			return nil, err
		}
		if value != nil {
			edits = append(edits, yamltext.Replacement{Old: f.node, New: value})
		}
	}
	if text, err = yamltext.Splice(text, edits); err != nil {
		return nil, from.wrap(err)
	}
	return text, nil
}

// fill returns the new value of f, or nil if none is supplied.
func (a *Applier) fill(f field) (*yamltext.Node, error) {
	var supplied []string
	if f.marker != nil {
		for _, name := range f.marker.names() {
			a.seen[name] = true
			if _, ok := a.values[name]; ok {
				supplied = append(supplied, name)
			}
		}
	}
	switch {
	case len(supplied) > 0:
		return a.set(f, supplied)
	case f.embeds:
		text, err := a.apply(f.embedded(), []byte(f.node.Value))
		return yamltext.NewString(string(text)), err
	default:
		return nil, nil
	}
}

func (a *Applier) set(f field, names []string) (*yamltext.Node, error) {
	rule := "setter " + strings.Join(names, ", ")
	location := fmt.Sprintf("%s:%d", f.from.file, f.line())
	if f.node.Kind == yamltext.Map {
		return nil, fault.New(fault.BuildFailed,
			"%s: %s: the marker is on a map; put it on the line of a single value or of a list's key", location, rule)
	}
	value, err := f.marker.value(f, a.values, a.limits)
	if err != nil {
		return nil, fault.Default(fault.BuildFailed, fmt.Errorf("%s: %s: %w", location, rule, err))
	}
	if value.Surprises(f.node) {
		a.warnings = append(a.warnings, fmt.Sprintf("%s: %s: the field is a number, so %s is read as %s; if it is text, quote the field's value in the source",
			location, rule, f.show(value), f.show(&yamltext.Node{Kind: value.Kind, Value: value.Value})))
	}
	a.matches = append(a.matches, match{
		Edit:    manifest.Edit{Rule: rule, Location: location, Old: f.show(f.node), New: f.show(value)},
		changed: !yamltext.Equal(f.node, value), names: names,
	})
	return value, nil
}

// Seen returns the names that the markers met so far refer to, supplied or not, sorted.
// The results of Apply depend on the values of these names alone.
func (a *Applier) Seen() []string { return slices.Sorted(maps.Keys(a.seen)) }

// Warnings tell of values that a field will not read as they were typed, such as 1.10 or 010 in a number.
func (a *Applier) Warnings() []string { return a.warnings }

// Edits returns the changes made so far, in order.
func (a *Applier) Edits() []manifest.Edit {
	var edits []manifest.Edit
	for _, m := range a.matches {
		if m.changed {
			edits = append(edits, m.Edit)
		}
	}
	return edits
}

// Matches is like Edits, and includes the fields that had their value already.
func (a *Applier) Matches() []manifest.Edit {
	var edits []manifest.Edit
	for _, m := range a.matches {
		edits = append(edits, m.Edit)
	}
	return edits
}

// Filled returns the names of the setters that filled the marker at a location, which is file:line.
func (a *Applier) Filled(location string) []string {
	for _, m := range a.matches {
		if m.Location == location {
			return m.names
		}
	}
	return nil
}

// A Marker is a marked field, for display.
type Marker struct {
	Line  int
	Names []string
	// Pattern is the marker's own text: "${image}:${tag}" or "ns:policy:tag".
	Pattern string
	// Value is the field's current value, or manifest.Hidden in a Secret.
	Value string
}

// List returns the markers of text, in order.
func List(file string, text []byte, limits limit.Limits) ([]Marker, error) {
	return list(source{file: file}, text, limits)
}

func list(from source, text []byte, limits limit.Limits) ([]Marker, error) {
	fields, err := from.fields(text, limits)
	if err != nil {
		return nil, err
	}
	var markers []Marker
	for _, f := range fields {
		if f.marker != nil {
			markers = append(markers, Marker{Line: f.line(), Names: f.marker.names(), Pattern: f.marker.String(), Value: f.show(f.node)})
		}
		if f.embeds {
			inner, err := list(f.embedded(), []byte(f.node.Value), limits)
			if err != nil {
				return nil, err
			}
			markers = append(markers, inner...)
		}
	}
	return markers, nil
}
