package branch

import (
	"context"
	"crypto/sha256"
	"errors"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/change/delta"
	"renderplan.dev/renderplan/internal/git/gitrepo"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/publish"
	"renderplan.dev/renderplan/internal/publish/lock"
)

// A View is one plan's part of one commit, or of a directory on disk. It is not safe for concurrent use, though its State's files are.
type View struct {
	// Commit is nil for a branch that does not exist.
	Commit *gitrepo.Commit

	config Config
	index  *index
	// where and name say in messages what is viewed: "on the branch" and "main".
	where, name string
	locked      bool // whether there is a lock file
	lock        lock.Lock
	// places has what the commit holds for each entry.
	places map[string]place
}

// Open reads the plan's lock file at commit, which may be nil.
func (c Config) Open(commit *gitrepo.Commit) (*View, error) {
	if err := c.Validate(); err != nil {
		return nil, err
	}
	v := &View{Commit: commit, config: c, where: "on the branch", name: c.Branch}
	if commit == nil {
		return v.open(nil)
	}
	return v.open(commitTree{commit})
}

func (v *View) open(t tree) (*View, error) {
	v.index = &index{tree: t, ownLock: v.config.lockPath(), dirs: map[string]*directory{}}
	if err := v.readLock(); err != nil {
		return nil, err
	}
	v.places = make(map[string]place, len(v.lock.Paths))
	for _, name := range v.lock.Paths {
		p, err := v.index.at(v.config.inRepository(name))
		if err != nil {
			return nil, err
		}
		v.places[name] = p
	}
	return v, nil
}

// OpenRevision fetches a revision and opens it. An empty one, the tip of a missing branch, has no files.
func (c Config) OpenRevision(ctx context.Context, listing *gitrepo.Listing, revision gitrepo.Revision) (*View, error) {
	if revision.Commit == "" {
		return c.Open(nil)
	}
	commit, err := listing.Fetch(ctx, revision)
	if err != nil {
		return nil, err
	}
	return c.Open(commit)
}

func (v *View) readLock() error {
	name := v.config.lockPath()
	p, err := v.index.at(name)
	if err != nil || !p.exists {
		return err
	}
	if !p.isFile() {
		return fault.New(fault.OwnershipConflict, "the lock file %s is a %s; remove it", name, p.Mode)
	}
	text, err := v.index.tree.read(name, p.Entry)
	if err != nil {
		return err
	}
	v.locked = true
	switch v.lock, err = lock.Parse(text); {
	case errors.Is(err, lock.ErrNewer):
		return fault.New(fault.OwnershipConflict, "the lock file %s %w", name, err)
	case err != nil:
		return fault.New(fault.OwnershipConflict, "the lock file %s %w; revert the edit, or delete the lock file and set output.git.adopt", name, err)
	}
	return nil
}

// Revision is the commit's hash, and empty if there is none.
func (v *View) Revision() string {
	if v.Commit == nil {
		return ""
	}
	return v.Commit.Hash
}

// State is what the plan has published at this commit.
func (v *View) State() *publish.State {
	state := &publish.State{Revision: v.Revision(), Files: make(map[string]delta.PublishedFile, len(v.places)), Claim: v.claim, Provenance: v.provenance}
	for name, p := range v.places {
		if p.isFile() && p.claimant == "" {
			state.Files[name] = v.file(name, p)
		}
	}
	if v.locked {
		state.Sources = &v.lock.Sources
	}
	return state
}

func (v *View) claim(files []manifest.File) (map[string]delta.PublishedFile, error) {
	stage, err := v.Stage(publish.Proposal{Files: files})
	if err != nil {
		return nil, err
	}
	return stage.adopted, nil
}

type file struct {
	tree  tree
	name  string
	entry gitrepo.Entry
}

func (v *View) file(name string, p place) file {
	return file{v.index.tree, v.config.inRepository(name), p.Entry}
}

func (f file) Holds(data []byte) bool { return f.tree.hash(f.name, f.entry) == gitrepo.HashFile(data) }

func (f file) Read() ([]byte, error) { return f.tree.read(f.name, f.entry) }

// A fingerprint is equal where a plan's files are.
type fingerprint = [20]byte

func fingerprintOf(paths []string, hash func(name string) string) fingerprint {
	h := sha256.New()
	for _, name := range paths {
		h.Write([]byte(name + "\x00" + hash(name) + "\x00"))
	}
	return fingerprint(h.Sum(nil))
}

func (v *View) fingerprint() fingerprint {
	return fingerprintOf(v.lock.Paths, func(name string) string { return v.places[name].Hash })
}
