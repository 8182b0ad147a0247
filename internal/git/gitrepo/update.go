package gitrepo

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"renderplan.dev/renderplan/internal/base/fault"
)

const (
	// freshFor is how long a Listing is a good enough guess at the refs, which the push then checks.
	freshFor = time.Second
	// pushTries bounds the pushes that fail without anyone else's success.
	pushTries = 4
	maxPause  = 5 * time.Second
)

// An Update is a read, a decision and a push that must act as one.
type Update struct {
	Remote Remote
	// Ref is what the updates of one process queue for, so that they do not race each other.
	Ref string
	// Known, if set, serves the first attempt while it is fresh.
	Known *Listing
	// Attempt reads from the listing and pushes through it. It is called
	// again, with a new listing, as long as it returns the error of a lost race.
	Attempt func(*Listing) error
}

// Update runs u until it succeeds, fails for another reason than a race, or ctx ends. It returns the races lost.
func (c *Client) Update(ctx context.Context, u Update) (retries int, err error) {
	unlock, err := c.lockRef(ctx, u.Remote, u.Ref)
	if err != nil {
		return 0, err
	}
	defer unlock()
	return c.attempt(ctx, u)
}

func (c *Client) lockRef(ctx context.Context, remote Remote, ref string) (unlock func(), err error) {
	if unlock, err = c.locks.lock(ctx, "update "+remote.URL.Key()+" "+remote.URL.Port+" "+ref); err != nil {
		return nil, fault.New(fault.Timeout, "waiting for other plans that write to %s in %s: %w", ref, remote.URL, err)
	}
	return unlock, nil
}

// attempt is Update for the holder of the ref's lock.
func (c *Client) attempt(ctx context.Context, u Update) (retries int, err error) {
	listing := u.Known
	for failed := 0; ; listing = nil {
		started := time.Now()
		if listing == nil || time.Since(listing.taken) > freshFor || listing.pushes != c.pushes.Load() || !listing.covers(u.Ref) {
			if listing, err = c.List(ctx, u.Remote); err != nil {
				return retries, err
			}
		}
		switch err = u.Attempt(listing); {
		case errors.Is(err, ErrLostRace):
			retries++
		case errors.Is(err, errRetryPush) && failed+1 < pushTries:
			failed++
		default:
			return retries, err
		}
		select {
		case <-time.After(pause(time.Since(started), retries+failed)):
		case <-ctx.Done():
			return retries, fault.New(fault.Timeout, "%w after %d lost races: %s", ctx.Err(), retries, err.Error())
		}
	}
}

// pause spreads rivals over a time that grows with their failures, in units of one attempt.
func pause(attempt time.Duration, failures int) time.Duration {
	return rand.N(min(max(attempt, 20*time.Millisecond)<<min(failures-1, 4), maxPause))
}
