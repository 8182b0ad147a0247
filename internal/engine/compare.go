package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/giturl"
	"renderplan.dev/renderplan/internal/change"
	"renderplan.dev/renderplan/internal/change/sourcemap"
	"renderplan.dev/renderplan/internal/check"
	"renderplan.dev/renderplan/internal/publish"
	"renderplan.dev/renderplan/internal/source"
	"renderplan.dev/renderplan/internal/transform/filter"
)

func (r *run) sourcesOf(targets []built) sourcemap.Map {
	settings := make([]string, len(r.plan.Targets))
	for i, entry := range r.plan.Targets {
		settings[i] = entry.SettingsDigest()
	}
	sources := sourcemap.Map{Repository: r.plan.Repository(), Directories: make(map[string]sourcemap.Directory, len(targets))}
	for _, b := range targets {
		dir := sourcemap.Directory{Source: b.Source(), InRepository: b.Source() == b.Dir, Settings: settings[b.Entry]}
		if b.Root != b.Into {
			dir.Cluster = b.Root
		}
		sources.Directories[b.Into] = dir
	}
	return sources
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

// compare applies the change filters to a render, and compares it with what is published.
func (r *run) compare(out *output, state *publish.State) (*change.Comparison, error) {
	filters := map[string]filter.Rules{}
	for _, b := range out.targets {
		if rules := r.rules.entries[b.Entry].changeFilters; len(rules) > 0 {
			filters[b.Into] = rules
		}
	}
	if out.failed.err != nil && state.Lost != nil {
		return nil, fmt.Errorf("%w: the registry has lost the published files", change.ErrCannotKeep)
	}
	c, err := r.compareRender(change.Render{Files: out.files, Sources: out.sources, Filters: filters, Gaps: out.failed.gaps}, state)
	if err == nil {
		r.warnKept(c.Kept)
	}
	return c, err
}

func (r *run) compareRender(render change.Render, state *publish.State) (*change.Comparison, error) {
	published := change.Published{Files: state.Files}
	if state.Sources != nil {
		published.Sources = *state.Sources
	}
	if r.isSource(published.Sources.Repository) {
		published.Sources.Repository = render.Sources.Repository
	}
	render.Exists, render.KeepIntegerKeys = r.hasDirectory, r.plan.Spec.Output.KeepIntegerKeys
	c, err := change.Compare(published, render, r.options.Limits)
	if err == nil {
		r.warn(c.Warnings...)
	}
	return c, err
}

func (r *rules) hasChangeFilters() bool {
	return slices.ContainsFunc(r.entries, func(e entryRules) bool { return len(e.changeFilters) > 0 })
}

// isSource reports whether a recorded repository is the plan's source, or one of its aliases.
func (r *run) isSource(repository string) bool {
	return slices.ContainsFunc(r.plan.SourceURLs(), func(url string) bool { return giturl.Identity(url) == repository })
}

// hasDirectory counts what cannot be looked into, such as a link out of the repository.
func (r *run) hasDirectory(dir string) (bool, error) {
	has, err := r.tree.Has(dir, source.Dir)
	if fault.ReasonOf(err) == fault.UnsupportedSource {
		return true, nil
	}
	return has, err
}

// deletionHold returns nil if the comparison's removals need no approval, or have it.
func (r *run) deletionHold(ctx context.Context, state *publish.State, c *change.Comparison) (*check.Hold, error) {
	previous := check.Previous{OtherRepository: c.OtherRepository}
	if state.Lost != nil {
		// What went to Git has passed the gate there, and a layer that is uploaded again changes nothing.
		if r.plan.Git != nil || state.Lost(c.Files) {
			return nil, nil
		}
		// The registry may find the layer again while every tag stays.
		previous.Lost, previous.Filtered, r.registryInDoubt = state.Revision, r.rules.hasChangeFilters(), true
	}
	// A version 1 lock file does not record the repository, but the last render's trailers do.
	if state.Sources != nil && state.Sources.Repository == "" && len(c.Delta.Removed()) > 0 {
		last, err := state.Provenance(ctx)
		switch {
		case err != nil:
			return nil, err
		case last == nil || giturl.Identity(last.SourceURL) == "":
			previous.UnknownRepository = true
		case !r.isSource(giturl.Identity(last.SourceURL)):
			previous.OtherRepository = giturl.Identity(last.SourceURL)
		}
	}
	hold := check.Deletions(c, previous, r.plan.Spec.Checks)
	if hold != nil && hold.Approved(r.Approve) {
		return nil, nil
	}
	return hold, nil
}
