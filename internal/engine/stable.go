package engine

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/fieldpath"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

const unstable = "a chart renders differently each time, so every rebuild would make a commit"

// checkStable refuses a target whose two builds differ in a field that no change filter holds.
func (r *run) checkStable(b built) error {
	if !b.Unstable {
		return nil
	}
	if len(b.Second) != len(b.Objects) {
		return fault.New(fault.BuildFailed, "%s: even the number of objects varies; give the chart fixed values", unstable)
	}
	var advice []string
	for i, first := range b.Objects {
		second := b.Second[i]
		if bytes.Equal(first.Text, second.Text) {
			continue
		}
		if first.ID != second.ID {
			return fault.New(fault.BuildFailed, "%s: the name of %s varies, which no change filter can hold; give the chart fixed values", unstable, first.ID)
		}
		paths, err := r.unheld(b.Entry, first, second)
		if err != nil {
			return err
		}
		if len(paths) > 0 {
			name, _ := json.Marshal(regexp.QuoteMeta(first.ID.Name))
			exclude, _ := json.Marshal(paths)
			advice = append(advice, fmt.Sprintf("- {select: {kind: %s, name: %s}, exclude: %s}", first.ID.Kind, name, exclude))
		}
	}
	if advice != nil {
		return fault.New(fault.BuildFailed, "%s. Give the chart fixed values for these fields, or hold them at their published values:\nchangeFilters:\n%s",
			unstable, strings.Join(advice, "\n"))
	}
	return nil
}

// unheld lists the fields that would change if second were rendered while first is published.
func (r *run) unheld(entry int, first, second manifest.Rendered) ([]string, error) {
	var roots []*yamltext.Node
	for _, o := range []manifest.Rendered{first, second} {
		parsed, err := yamltext.ParseObject(o.Text, r.options.Limits)
		if err != nil {
			return nil, err
		}
		roots = append(roots, parsed...)
	}
	next := &manifest.Object{Root: roots[1], History: second.History}
	r.rules.entries[entry].changeFilters.Hold(roots[0], next)
	var paths []string
	for _, change := range fieldpath.Diff(roots[0], next.Root) {
		paths = append(paths, change.Path)
	}
	return paths, nil
}
