// Package trace serves a build its files and records what it depended on, so
// that a later run can tell whether the result still holds.
package trace

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strings"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/subpath"
	"renderplan.dev/renderplan/internal/base/vfs"
	"renderplan.dev/renderplan/internal/follow"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/source"
)

// A View is the worker.Files of one build.
type View struct {
	ctx       context.Context // the build's: its calls carry none.
	origin    *Origin
	inventory *follow.Inventory
	mounts    map[string]*source.Snapshot
	reads     map[string]int // index into Trace.Reads
	Trace     Trace
	// Err is the first failure to serve something that may exist. It fails the
	// build whatever the worker says, as kustomize swallows some read errors.
	Err error
}

// View returns a view for a new build. Only a followed one has an inventory.
func (o *Origin) View(ctx context.Context, inventory *follow.Inventory) *View {
	return &View{ctx: ctx, origin: o, inventory: inventory, mounts: map[string]*source.Snapshot{vfs.Source: o.Source}, reads: map[string]int{}}
}

// A place is an entry, the mount it is under, and its record if it is in the source.
type place struct {
	source.Entry
	tree  *source.Snapshot
	mount string
	read  *Read
}

func (v *View) find(name string) (place, error) {
	mount, relative, err := v.split(path.Clean(name))
	if err != nil {
		return place{}, v.fail(err)
	}
	p := place{tree: v.mounts[mount], mount: mount, read: &Read{}}
	p.Entry, err = p.tree.Lookup(relative)
	if mount == vfs.Source {
		i, seen := v.reads[relative]
		if !seen {
			i = len(v.Trace.Reads)
			v.reads[relative] = i
			v.Trace.Reads = append(v.Trace.Reads, observe(relative, p.Entry, err))
		}
		p.read = &v.Trace.Reads[i]
	}
	return p, v.fail(err)
}

func (v *View) split(name string) (mount, relative string, err error) {
	for mount := range v.mounts {
		if rest, ok := subpath.Rel(name, mount); ok {
			return mount, path.Clean(rest), nil
		}
	}
	if v.origin.Source.Whole() {
		return vfs.Source, path.Clean("./" + name), nil
	}
	// Show the path as the kustomization reached it.
	up := ""
	for dir := vfs.Source; dir != "/"; dir, up = path.Dir(dir), up+"../" {
		if rest, ok := strings.CutPrefix(name+"/", dir+"/"); ok {
			name = path.Clean(up + rest)
			break
		}
	}
	return "", "", fault.New(fault.UnsupportedSource, "%s is outside the repository", name)
}

func (v *View) fail(err error) error {
	if err != nil && v.Err == nil && !source.IsAbsent(err) {
		v.Err = err
	}
	return err
}

// Stat implements vfs.FS.
func (v *View) Stat(name string) (vfs.Info, error) {
	p, err := v.find(name)
	return vfs.Info{Path: path.Join(p.mount, p.Path), Dir: p.Kind == source.Dir, InSubmodule: p.InSubmodule()}, err
}

// ReadFile implements vfs.FS.
func (v *View) ReadFile(name string) ([]byte, error) {
	p, err := v.find(name)
	if err != nil {
		return nil, err
	}
	if p.Kind == source.Dir {
		return nil, fmt.Errorf("%s is a directory", name)
	}
	data, err := p.tree.ReadFile(p.Entry)
	if err == nil {
		p.read.Content, err = content(p.tree, p.Entry)
	}
	return data, v.fail(err)
}

// ReadDir implements vfs.FS.
func (v *View) ReadDir(name string) ([]string, error) {
	p, err := v.find(name)
	if err != nil {
		return nil, err
	}
	if p.Kind != source.Dir {
		return nil, fmt.Errorf("%s is not a directory", name)
	}
	names, err := list(p.tree, p.Entry)
	p.read.Content = digestNames(names)
	return names, v.fail(err)
}

// Offer implements pool.Files, for the small directories of a commit. A
// working tree's are not offered, as its names may match in any letter case.
func (v *View) Offer(dir string) *vfs.Offer {
	const maxEntries, maxBytes = 24, 64 << 10
	mount, relative, err := v.split(dir)
	if err != nil || !v.mounts[mount].IsCommit() {
		return nil
	}
	tree := v.mounts[mount]
	entry, err := tree.Lookup(relative)
	if err != nil || entry.InSubmodule() {
		return nil
	}
	entries, err := tree.ReadDir(entry)
	if err != nil || len(entries) > maxEntries {
		return nil
	}
	offer, size := &vfs.Offer{Files: map[string][]byte{}}, 0
	for _, e := range entries {
		if e.Kind == source.File && tree.IsFetched(e) && size < maxBytes {
			data, err := tree.ReadFile(e)
			if size += len(data); err == nil && size < maxBytes {
				offer.Files[e.Name()] = data
				continue
			}
		}
		offer.Others = append(offer.Others, e.Name())
	}
	return offer
}

// Mount implements vfs.Mounter. Its failure is not Err: a build may try a URL as a file and then as a repository.
func (v *View) Mount(request vfs.Request) (string, error) {
	pin, tree, err := v.origin.open(v.ctx, request)
	if err != nil {
		return "", fault.Default(fault.RemoteFetchFailed, err)
	}
	if !slices.Contains(v.Trace.Pins, pin) {
		v.Trace.Pins = append(v.Trace.Pins, pin)
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", request))
	dir := fmt.Sprintf("%s/%x", vfs.Remotes, sum[:12])
	v.mounts[dir] = tree
	return dir, nil
}

// Find implements follow.Finder.
func (v *View) Find(q follow.Query) []manifest.Rendered {
	if lookup := v.inventory.Record(q); !slices.Contains(v.Trace.Lookups, lookup) {
		v.Trace.Lookups = append(v.Trace.Lookups, lookup)
	}
	return v.inventory.Find(q)
}
