package oci

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	ocidigest "github.com/opencontainers/go-digest"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/change/delta"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/publish"
	"renderplan.dev/renderplan/internal/publish/lock"
)

// state downloads an artifact's files, and reports whether the registry still has all
// of it. A nil artifact is the state before the first push.
func (d *destination) state(ctx context.Context, a *artifact) (state *publish.State, whole bool, err error) {
	if a == nil {
		return &publish.State{Provenance: func(context.Context) (*publish.Provenance, error) { return nil, nil }}, true, nil
	}
	recorded, err := d.readLock(ctx, a)
	if whole = err == nil; !whole && !errors.Is(err, errBlobLost) {
		return nil, false, err
	}
	state = &publish.State{
		Revision:   a.digest.String(),
		Sources:    &recorded.Sources,
		Provenance: func(context.Context) (*publish.Provenance, error) { return a.provenance(), nil },
	}
	archive, err := d.download(ctx, a, a.manifest.Layers[0])
	if errors.Is(err, errBlobLost) {
		state.Files, state.Lost = lostFiles(recorded.Paths), a.packs
		return state, false, nil
	}
	if err != nil {
		return nil, false, err
	}
	if state.Files, err = unpack(archive, d.config.Limits.OutputBytes); err != nil {
		return nil, false, fault.Default(fault.RegistryFailed, fmt.Errorf("%s@%s: %w", d.registry, a.digest, err))
	}
	return state, whole, nil
}

// lostFiles gives each path a content that is no object, so that its removal counts as one of an unreadable file.
func lostFiles(paths []string) map[string]delta.PublishedFile {
	files := make(map[string]delta.PublishedFile, len(paths))
	for _, name := range paths {
		files[name] = delta.Bytes("lost by the registry\n")
	}
	return files
}

// packs reports whether the artifact's layer is that of exactly these files.
func (a *artifact) packs(files []manifest.File) bool {
	archive, _, err := pack(files)
	return err == nil && ocidigest.FromBytes(archive).String() == a.manifest.Layers[0].Digest.String()
}

func (d *destination) download(ctx context.Context, a *artifact, blob v1.Descriptor) ([]byte, error) {
	if most := d.config.Limits.FetchBytes; blob.Size > most {
		return nil, fault.New(fault.LimitExceeded, "%s@%s is larger than %d bytes (--max-fetch-size)", d.registry, a.digest, most)
	}
	return d.registry.download(ctx, blob)
}

// readLock returns an empty lock for an artifact from before they had one.
func (d *destination) readLock(ctx context.Context, a *artifact) (lock.Lock, error) {
	if a.manifest.Annotations[lockAnnotation] == "" {
		return lock.Lock{}, nil
	}
	data, err := d.download(ctx, a, a.manifest.Config)
	if err != nil {
		return lock.Lock{}, err
	}
	var config v1.ConfigFile
	if err := json.Unmarshal(data, &config); err != nil {
		return lock.Lock{}, fault.New(fault.RegistryFailed, "%s@%s: %w", d.registry, a.digest, damaged(err))
	}
	recorded, err := lock.Parse([]byte(config.Config.Labels[lockLabel]))
	if err != nil {
		return lock.Lock{}, fault.New(fault.OwnershipConflict, "the lock file in %s@%s %w", d.registry, a.digest, err)
	}
	return recorded, nil
}
