package engine

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"renderplan.dev/renderplan/internal/change/delta"
	"renderplan.dev/renderplan/internal/change/layout"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
	"renderplan.dev/renderplan/internal/publish"
	"renderplan.dev/renderplan/internal/transform/filter"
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

// claim counts the files that the render would adopt as published, so that change
// filters, gates and reviewers see what they hold. It fails as publishing would.
func claim(out *output, state *publish.State) error {
	if state.Claim == nil {
		return nil
	}
	adopted, err := state.Claim(out.files)
	maps.Copy(state.Files, adopted)
	return err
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
	gone := sync.OnceValue(func() *filter.Gone { return goneFrom(d, out.files) })
	texts := map[string]map[manifest.ID][]byte{}
	for _, change := range d.Changes {
		if change.Old == nil || change.New == nil || change.Old.Unreadable || len(filters[change.New.Dir()]) == 0 {
			continue
		}
		text, held, err := r.hold(filters[change.New.Dir()], change)
		if err == nil && len(held) > 0 {
			err = gone().Dangling(change.Old.Dir(), change.New.ID, held)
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
	next := &manifest.Object{Root: root, History: change.New.History}
	held := filters.Hold(published, next)
	r.warn(filters.HoldWarnings(next, held)...)
	text, err := yamltext.Emit(next.Root, yamltext.EmitOptions{KeepIntegerKeys: r.plan.Spec.Output.KeepIntegerKeys})
	return text, held, err
}

// goneFrom collects the published objects that can no longer be named: from
// their own directory, or from any if no target renders them.
func goneFrom(d *delta.Delta, files []manifest.File) *filter.Gone {
	present := map[manifest.ID]bool{}
	for _, file := range files {
		for _, o := range file.Objects {
			present[o.ID] = true
		}
	}
	gone := &filter.Gone{}
	for _, c := range d.Changes {
		switch {
		case c.Old == nil || c.New != nil && c.New.ID.Name == c.Old.ID.Name:
		case present[c.Old.ID]:
			gone.Add(c.Old.Dir(), c.Old.ID)
		default:
			gone.Add(filter.Everywhere, c.Old.ID)
		}
	}
	return gone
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
