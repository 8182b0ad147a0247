package engine

import (
	"fmt"
	"slices"

	"renderplan.dev/renderplan/internal/delta"
	"renderplan.dev/renderplan/internal/layout"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/publish"
	"renderplan.dev/renderplan/internal/render/filter"
	"renderplan.dev/renderplan/internal/yamltext"
)

// A HeldField is a change that a change filter holds back.
type HeldField struct {
	File   string
	Object manifest.ID
	Path   string
}

// A comparison is a render, after change filters, against what is published.
type comparison struct {
	files []manifest.File
	delta *delta.Delta
	held  []HeldField
}

func (r *run) compare(out *output, state *publish.State) (*comparison, error) {
	d, err := delta.Compare(state.Files, out.files, r.options.Limits)
	if err != nil {
		return nil, err
	}
	filters := map[string]filter.Rules{}
	for _, b := range out.targets {
		filters[b.Into] = r.rules.entries[b.Entry].changeFilters
	}
	c := &comparison{files: out.files, delta: d}
	gone := goneFrom(d, out.files)
	texts := map[string]map[manifest.ID][]byte{}
	for _, change := range d.Changes {
		if change.Old == nil || change.New == nil || change.Old.Unreadable || len(filters[change.New.Dir()]) == 0 {
			continue
		}
		text, held, err := r.hold(filters[change.New.Dir()], change)
		if err == nil && len(held) > 0 {
			err = filter.Dangling(change.New.ID, held, gone(change.Old.Dir()))
		}
		if err != nil {
			return nil, fmt.Errorf("target %s: %w", change.New.Target, err)
		}
		if texts[change.New.Path] == nil {
			texts[change.New.Path] = map[manifest.ID][]byte{}
		}
		texts[change.New.Path][change.New.ID] = text
		for _, h := range held {
			c.held = append(c.held, HeldField{File: change.New.Path, Object: change.New.ID, Path: h.Path})
		}
	}
	if len(texts) > 0 {
		c.files = withTexts(out.files, texts)
		c.delta, err = delta.Compare(state.Files, c.files, r.options.Limits)
	}
	return c, err
}

// hold returns the changed object's text with the held fields as they are published.
func (r *run) hold(filters filter.Rules, change delta.Change) ([]byte, []filter.Held, error) {
	published, err := change.Old.Root()
	if err != nil {
		return nil, nil, err
	}
	root, err := change.New.Root()
	if err != nil {
		return nil, nil, err
	}
	next := &manifest.Object{Root: root.Clone(), History: change.New.History}
	held := filters.Hold(published, next)
	r.warn(filters.HoldWarnings(next, held)...)
	text, err := yamltext.Emit(next.Root, yamltext.EmitOptions{KeepIntegerKeys: r.plan.Spec.Output.KeepIntegerKeys})
	return text, held, err
}

// goneFrom lists the published objects that something in a directory can no
// longer name: those that left it and are not moved, and those that left the whole output.
func goneFrom(d *delta.Delta, files []manifest.File) func(dir string) []manifest.ID {
	var present map[manifest.ID]bool
	known := map[string][]manifest.ID{}
	return func(dir string) []manifest.ID {
		if present == nil {
			present = map[manifest.ID]bool{}
			for _, file := range files {
				for _, o := range file.Objects {
					present[o.ID] = true
				}
			}
		}
		gone, ok := known[dir]
		if ok {
			return gone
		}
		for _, c := range d.Changes {
			left := c.Old != nil && (c.New == nil || c.New.ID.Name != c.Old.ID.Name)
			if left && (c.Old.Dir() == dir || !present[c.Old.ID]) {
				gone = append(gone, c.Old.ID)
			}
		}
		known[dir] = gone
		return gone
	}
}

func withTexts(files []manifest.File, texts map[string]map[manifest.ID][]byte) []manifest.File {
	files = slices.Clone(files)
	for i, file := range files {
		replaced := texts[file.Path]
		if replaced == nil {
			continue
		}
		file.Objects = slices.Clone(file.Objects)
		for j, o := range file.Objects {
			if text, ok := replaced[o.ID]; ok {
				file.Objects[j].Text = text
			}
		}
		file.Data = layout.Stream(file.Objects)
		files[i] = file
	}
	return files
}
