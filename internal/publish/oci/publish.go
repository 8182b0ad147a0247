package oci

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/change/delta"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/publish"
)

var errTagsMoved = errors.New("another publisher keeps moving the tags")

// Publish writes the source commit's tag first and then the configured tags in
// order, so that a retry can finish from wherever a run was cut.
func (d *destination) Publish(ctx context.Context, prepare publish.Prepare) (publish.Outcome, error) {
	for retries := range maxAttempts {
		outcome, err := d.attempt(ctx, prepare)
		if !errors.Is(err, errTagsMoved) {
			outcome.Retries = retries
			return outcome, err
		}
	}
	return publish.Outcome{Retries: maxAttempts}, fault.New(fault.RegistryFailed, "%s: %w; run only one for this plan", d.registry, errTagsMoved)
}

func (d *destination) attempt(ctx context.Context, prepare publish.Prepare) (publish.Outcome, error) {
	before, err := d.readTags(ctx)
	if err != nil {
		return publish.Outcome{}, err
	}
	state, whole, err := d.state(ctx, before.current())
	if err != nil {
		return publish.Outcome{}, err
	}
	proposal, err := prepare(ctx, state)
	if err != nil {
		return publish.Outcome{}, err
	}

	want := before.current()
	var warnings []string
	if !whole {
		warnings = []string{fmt.Sprintf("%s had lost part of %s, so the files were uploaded again", d.registry, want.digest)}
		want, before.artifacts = nil, nil
	}
	if want == nil || !want.records(proposal) || !hasExactly(state.Files, proposal.Files) {
		if want, err = d.upload(ctx, before, proposal); err != nil {
			return publish.Outcome{}, err
		}
	}
	outcome := publish.Outcome{
		Revision: want.digest.String(),
		Head:     d.token(slices.Repeat([]v1.Hash{want.digest}, len(d.config.Tags))),
		Changed:  !whole, Warnings: warnings,
	}
	if outcome.Head == d.token(before.digests) {
		return outcome, nil
	}
	if warnings, err = d.moveTags(ctx, before, want); err != nil {
		return publish.Outcome{}, err
	}
	outcome.Changed, outcome.Warnings = true, append(outcome.Warnings, warnings...)
	return outcome, nil
}

func hasExactly(published map[string]delta.PublishedFile, files []manifest.File) bool {
	return len(published) == len(files) && !slices.ContainsFunc(files, func(f manifest.File) bool {
		old, ok := published[f.Path]
		return !ok || !old.Equals(f.Data)
	})
}

// upload returns an artifact with the proposed files whose blobs the registry has.
// It prefers one that some tag names already, whose digest consumers may know.
func (d *destination) upload(ctx context.Context, before tagged, proposal publish.Proposal) (*artifact, error) {
	proposal.Provenance.Plan = d.plan()
	fresh, blobs, err := assemble(proposal, d.config.Created)
	if err != nil {
		return nil, err
	}
	for _, known := range before.artifacts {
		if known.manifest.Layers[0].Digest == fresh.manifest.Layers[0].Digest && known.records(proposal) {
			return known, nil
		}
	}
	for _, blob := range blobs {
		if err := d.registry.upload(ctx, blob); err != nil {
			return nil, err
		}
	}
	return fresh, nil
}

func (d *destination) moveTags(ctx context.Context, before tagged, want *artifact) (warnings []string, err error) {
	// Registries have no compare-and-swap. Looking again after the render and the upload comes nearest to it.
	now, err := d.resolveTags(ctx)
	if err != nil {
		return nil, err
	}
	if !slices.Equal(now, before.digests) {
		return nil, errTagsMoved
	}
	if !slices.Contains(now, want.digest) {
		if warnings, err = d.tagSourceCommit(ctx, want); err != nil {
			return nil, err
		}
	}
	for i, tag := range d.config.Tags {
		if now[i] != want.digest {
			if err := d.registry.tag(ctx, tag, want, now[i]); err != nil {
				return nil, err
			}
		}
	}
	return warnings, nil
}

// tagSourceCommit yields the tag to whoever has it, so that plans on one source can share a repository.
func (d *destination) tagSourceCommit(ctx context.Context, a *artifact) (warnings []string, err error) {
	revision := a.provenance().SourceRevision
	commit := revision[strings.LastIndexByte(revision, ':')+1:]
	if !tagPattern.MatchString(commit) {
		return nil, fault.New(fault.InternalError, "the source revision %q names no commit to tag the artifact with", revision)
	}
	holder, err := d.registry.artifact(ctx, commit)
	switch {
	case err != nil:
		return nil, err
	case holder != nil && holder.digest == a.digest:
		return nil, nil
	case holder != nil && holder.owner() != d.plan():
		return []string{fmt.Sprintf("%s:%s is %s, so this artifact has no tag for its source commit; give each plan its own output.oci.url",
			d.registry, commit, describeOwner(holder.owner()))}, nil
	case holder != nil:
		return nil, d.registry.tag(ctx, commit, a, holder.digest)
	default:
		return nil, d.registry.tag(ctx, commit, a, v1.Hash{})
	}
}
