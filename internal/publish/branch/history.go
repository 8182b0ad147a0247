package branch

import (
	"context"
	"fmt"

	"renderplan.dev/renderplan/internal/git/gitrepo"
	"renderplan.dev/renderplan/internal/publish"
)

// How many commits a search for the plan's last render goes back.
const (
	firstLookBack      = 16
	handEditLookBack   = 256
	provenanceLookBack = 4096
)

func (v *View) provenance(ctx context.Context) (*publish.Provenance, error) {
	commit, err := v.lastRender(ctx, provenanceLookBack)
	if commit == nil {
		return nil, err
	}
	return v.config.record(commit), nil
}

// lastRender finds the newest commit with the plan's trailers, or nil. It
// fetches history only if the view's own commit is not that one.
func (v *View) lastRender(ctx context.Context, limit int) (*gitrepo.Commit, error) {
	if !v.locked {
		return nil, nil
	}
	var history *gitrepo.History
	commit, depth := v.Commit, 1
	for generation := 1; v.config.record(commit) == nil; generation++ {
		_, locked, err := commit.Find(v.config.lockPath())
		if err != nil || !locked || len(commit.Parents) == 0 || generation == limit {
			return nil, err
		}
		if generation == depth {
			depth *= firstLookBack
			if history, err = v.Commit.History(ctx, depth); err != nil {
				return nil, err
			}
		}
		if commit, err = v.config.origin(history, commit); commit == nil {
			return nil, err
		}
	}
	return commit, nil
}

// origin returns the parent that a commit has the plan's files from: of a merge, the
// first that has the same ones. It returns nil where the server's history ends.
func (c Config) origin(history *gitrepo.History, commit *gitrepo.Commit) (*gitrepo.Commit, error) {
	// A lock file that cannot be opened matches nothing.
	if len(commit.Parents) > 1 {
		merged, mergedErr := c.Open(commit)
		for _, hash := range commit.Parents {
			parent, err := history.Commit(hash)
			if err != nil {
				return nil, err
			}
			if view, err := c.Open(parent); mergedErr == nil && err == nil && view.fingerprint() == merged.fingerprint() {
				return parent, nil
			}
		}
	}
	return history.Commit(commit.Parents[0])
}

// HandEdits returns warnings about the changes by others that the stage undoes.
// The listing is the one that the view was opened through.
func (s *Stage) HandEdits(ctx context.Context, listing *gitrepo.Listing) (warnings []string) {
	if len(s.restored) > 0 {
		warnings = append(warnings, "restored files that were removed by hand: "+some(s.restored, ", "))
	}
	if len(s.replaced) == 0 || listing.Recall(s.view.config.hintKey()) == s.view.fingerprint() {
		return warnings
	}
	edited, err := s.edited(ctx)
	if err != nil {
		return append(warnings, fmt.Sprintf("could not look for edits made by hand: %v", err))
	}
	if len(edited) > 0 {
		warnings = append(warnings, "restored files that were edited by hand: "+some(edited, ", ")+"; make such changes in the source")
	}
	return warnings
}

func (s *Stage) edited(ctx context.Context) (paths []string, err error) {
	last, err := s.view.lastRender(ctx, handEditLookBack)
	if last == nil || last == s.view.Commit {
		return nil, err
	}
	rendered, err := s.view.config.Open(last)
	if err != nil {
		return nil, err
	}
	for _, name := range s.replaced {
		if rendered.places[name].Entry != s.view.places[name].Entry {
			paths = append(paths, s.view.config.inRepository(name))
		}
	}
	return paths, nil
}

// Published notes that the staged files are on the branch. While they stay as
// they are, HandEdits needs no history, whoever commits elsewhere.
func (s *Stage) Published(listing *gitrepo.Listing) {
	listing.Remember(s.view.config.hintKey(), fingerprintOf(s.paths(), func(name string) string { return s.hashes[name] }))
}

func (c Config) hintKey() string { return c.Ref() + " " + c.lockPath() }
