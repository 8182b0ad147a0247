package gitrepo

import (
	"context"
	"crypto/sha256"
	"errors"
	"slices"
	"sync"
	"time"

	"renderplan.dev/renderplan/internal/base/fault"
)

const (
	// maxShared bounds the commits of one push.
	maxShared = 64
	// gatherTime is the least that an Append waits for others once Queued has made way for them.
	gatherTime = 500 * time.Millisecond
)

// An Append adds at most one commit to a branch. Those that wait for one branch with the same
// credentials share a push: the first to have its turn makes all their commits, each on top of the last.
type Append struct {
	Remote Remote
	Ref    string
	// Known, if set, serves the first attempt while it is fresh.
	Known *Listing
	// Queued, if set, is called if another Append is ahead. It reports whether it has made way for
	// further ones, which are then given a moment to join the push.
	Queued func() bool
	// Commit returns a child of the tip, or nil for no change. It may be called several times and
	// from another goroutine, but never after Client.Append has returned. Only the last call counts.
	Commit func(ctx context.Context, tip Tip) (*Commit, error)
}

// A Tip is the end of a branch, where an Append adds its commit.
type Tip struct {
	Listing *Listing
	// Listed is the commit that the remote has. Commit is that one, or the last of those that
	// are to be pushed on top of it. Either is nil if there is none.
	Listed, Commit *Commit
	// ReadAt is a time after the listing was received, and after Client.Append was called.
	ReadAt time.Time
}

// Appended tells how an Append ended.
type Appended struct {
	// Head is the branch's commit afterwards, or "" if there is no branch.
	Head    string
	Retries int // lost races
	// At is a time after the push, the same for all who shared it.
	At time.Time
}

type appendKey struct {
	remote [sha256.Size]byte
	ref    string
}

// An appender is an Append in progress. Its results are written by the holder of the branch's lock.
type appender struct {
	Append
	ctx context.Context
	// calling is held while Commit runs.
	calling sync.Mutex

	// alone is set once a push that it shared has failed.
	alone bool
	done  bool
	Appended
	err error
}

var errWithdrawn = errors.New("a commit was withdrawn before the push")

// Append runs a until its commit is pushed, it fails for another reason than a race, or ctx ends.
// If ctx ends before the push is sent, the commit is left out of it.
func (c *Client) Append(ctx context.Context, a Append) (Appended, error) {
	own, key := &appender{Append: a, ctx: ctx}, appendKey{a.Remote.identity(), a.Ref}
	c.mu.Lock()
	c.appenders[key] = append(c.appenders[key], own)
	behind := len(c.appenders[key]) > 1
	c.mu.Unlock()
	var gathered time.Time
	if behind && a.Queued != nil && a.Queued() {
		gathered = time.Now().Add(gatherTime)
	}
	leave := func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.appenders[key] = slices.DeleteFunc(c.appenders[key], func(other *appender) bool { return other == own }); len(c.appenders[key]) == 0 {
			delete(c.appenders, key)
		}
	}

	unlock, err := c.lockRef(ctx, a.Remote, a.Ref)
	if err != nil {
		leave()
		own.calling.Lock() // A call that has begun must end first, and no other begins now that ctx has ended.
		defer own.calling.Unlock()
		if own.done {
			return own.Appended, own.err
		}
		return Appended{}, err
	}
	defer unlock()
	defer leave()
	for !own.done {
		time.Sleep(time.Until(gathered))
		c.lead(own, key)
	}
	return own.Appended, own.err
}

// lead makes one push for own and those that wait. If it fails, nothing is decided for the others: the next of them leads.
func (c *Client) lead(own *appender, key appendKey) {
	var chain chain
	retries, err := c.attempt(own.ctx, Update{Remote: own.Remote, Ref: own.Ref, Known: own.Known, Attempt: func(listing *Listing) (err error) {
		for err = errWithdrawn; errors.Is(err, errWithdrawn); {
			chain, err = pushChain(own, listing, func() []*appender { return c.sharing(own, key) })
		}
		return err
	}})
	own.Known = nil
	own.Retries += retries
	switch {
	case err == nil:
		now := time.Now()
		for i, a := range chain.members {
			a.calling.Lock()
			a.done, a.Head, a.At, a.err = true, chain.head, now, chain.errs[i]
			a.calling.Unlock()
		}
	case own.ctx.Err() == nil && slices.ContainsFunc(chain.committed, func(a *appender) bool { return a != own }):
		// The server may have refused just one of the commits.
		for _, a := range chain.members {
			a.alone = true
		}
	default:
		own.done, own.err = true, err
	}
}

// sharing returns own and the others that can join its push, in the order of their arrival.
func (c *Client) sharing(own *appender, key appendKey) []*appender {
	c.mu.Lock()
	defer c.mu.Unlock()
	members := []*appender{own}
	for _, a := range c.appenders[key] {
		if a != own && !own.alone && !a.alone && !a.done && a.ctx.Err() == nil && len(members) < maxShared {
			members = append(members, a)
		}
	}
	return members
}

// A chain is the commits of one push.
type chain struct {
	members   []*appender
	errs      []error // of each member
	committed []*appender
	head      string
}

// withdrawn reports whether the context of one of the commits has ended.
func (c chain) withdrawn() bool {
	return slices.ContainsFunc(c.committed, func(a *appender) bool { return a.ctx.Err() != nil })
}

func pushChain(own *appender, listing *Listing, members func() []*appender) (c chain, err error) {
	tip := Tip{Listing: listing}
	if listed := listing.Tip(own.Ref); listed.Commit != "" {
		if tip.Listed, err = listing.Fetch(own.ctx, listed); err != nil {
			return c, err
		}
	}
	c.members = members()
	tip.Commit, tip.ReadAt = tip.Listed, time.Now()
	for _, a := range c.members {
		commit, err := a.call(own, tip)
		if c.errs = append(c.errs, err); err == nil && commit != nil {
			tip.Commit, c.committed = commit, append(c.committed, a)
		}
	}
	switch {
	case own.ctx.Err() != nil: // The others have read through its context.
		if c.errs[0] != nil {
			return c, c.errs[0]
		}
		return c, listing.failure(own.ctx, "pushing to", own.ctx.Err())
	case c.withdrawn():
		return c, errWithdrawn
	case tip.Commit == nil:
		return c, nil
	}
	c.head = tip.Commit.Hash
	return c, listing.push(own.ctx, own.Ref, tip.Commit, c.withdrawn)
}

// call runs Commit until the appender's context or that of the leader ends.
func (a *appender) call(leader *appender, tip Tip) (_ *Commit, err error) {
	defer fault.Recover(&err)
	a.calling.Lock()
	defer a.calling.Unlock()
	if err := a.ctx.Err(); err != nil {
		return nil, tip.Listing.failure(a.ctx, "pushing to", err)
	}
	if a == leader {
		return a.Commit(a.ctx, tip)
	}
	ctx, cancel := context.WithCancel(a.ctx)
	defer cancel()
	defer context.AfterFunc(leader.ctx, cancel)()
	return a.Commit(ctx, tip)
}
