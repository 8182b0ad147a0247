package branch

import (
	"errors"

	"renderplan.dev/renderplan/internal/git/gitrepo"
	"renderplan.dev/renderplan/internal/publish/lock"
)

// A Part is some of the files that a plan is known to own at one commit. Their content
// can be replaced without reading the lock file or any other of the plan's files.
type Part struct {
	// Head is what Destination.Head returned for that commit.
	Head string
	// Lock has those of the lock file's entries that concern the files.
	Lock lock.Lock
}

// ErrWholeNeeded ends the publication of a Part, unchanged, if the branch has moved or the lock file would change.
var ErrWholeNeeded = errors.New("the change cannot be published as a part of the output")

// Only returns a destination that publishes nothing but new content for the part's files.
func (d *Destination) Only(part Part) *Destination {
	narrowed := *d
	narrowed.part, d.listing = &part, nil
	return &narrowed
}

// open reads the plan's files at commit, or only those of the destination's part.
func (d *Destination) open(commit *gitrepo.Commit) (*Output, error) {
	if d.part == nil {
		return d.config.Open(commit)
	}
	if commit == nil || head(commit.Hash) != d.part.Head {
		return nil, ErrWholeNeeded
	}
	o := d.config.at(commit)
	o.partial, o.locked, o.lock = true, true, d.part.Lock
	return o.open(commitTree{commit})
}
