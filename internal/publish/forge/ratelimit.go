package forge

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"maps"
	"net/http"
	"strconv"
	"sync"
	"time"

	"renderplan.dev/renderplan/internal/base/fault"
)

const (
	// longestWait is how long a run waits for a rate limit. Beyond it the run fails and frees its worker.
	longestWait = 10 * time.Second
	// unstatedPause is what GitHub asks for when it names no time.
	unstatedPause = time.Minute
	// longestPause is the longest window of any forge, and bounds the harm of a wrong header.
	longestPause = time.Hour
)

// rateLimit reports whether an answer says that a rate limit is reached, and until when.
// GitLab answers 429. GitHub answers 429 or 403, for a secondary limit possibly with no header.
func rateLimit(resp *http.Response, body []byte) (until time.Time, limited bool) {
	retryAfter := resp.Header.Get("Retry-After")
	exhausted := cmp.Or(resp.Header.Get("X-RateLimit-Remaining"), resp.Header.Get("RateLimit-Remaining")) == "0"
	says := exhausted || retryAfter != "" || bytes.Contains(bytes.ToLower(body), []byte("rate limit"))
	if limited = resp.StatusCode == http.StatusTooManyRequests || resp.StatusCode == http.StatusForbidden && says; !limited {
		return time.Time{}, false
	}

	// Points in time are by the forge's clock.
	now, err := http.ParseTime(resp.Header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	pause := unstatedPause
	reset := cmp.Or(resp.Header.Get("X-RateLimit-Reset"), resp.Header.Get("RateLimit-Reset"))
	if seconds, err := strconv.ParseInt(retryAfter, 10, 32); err == nil {
		pause = time.Duration(seconds) * time.Second
	} else if date, err := http.ParseTime(retryAfter); err == nil {
		pause = date.Sub(now)
	} else if epoch, err := strconv.ParseInt(reset, 10, 64); err == nil && exhausted {
		pause = time.Unix(epoch, 0).Sub(now)
	}
	return time.Now().Add(min(pause, longestPause)), true
}

func rateLimitError(until time.Time) error {
	return fault.New(fault.PullRequestFailed, "the forge's rate limit is reached until %s", until.UTC().Format(time.RFC3339))
}

// An account is what a forge counts requests by.
type account struct {
	host  string
	token [sha256.Size]byte
}

// pauses outlives a run, because GitHub may ban a client that goes on asking
// while it is limited, as the retries of many plans with one token would.
var pauses pauseTable

type pauseTable struct {
	mu    sync.Mutex
	until map[account]time.Time
}

func (p *pauseTable) set(a account, until time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.until == nil {
		p.until = map[account]time.Time{}
	}
	maps.DeleteFunc(p.until, func(_ account, until time.Time) bool { return time.Now().After(until) })
	p.until[a] = until
}

func (p *pauseTable) wait(ctx context.Context, a account) error {
	p.mu.Lock()
	until := p.until[a]
	p.mu.Unlock()
	if time.Until(until) > longestWait {
		return rateLimitError(until)
	}
	select {
	case <-time.After(time.Until(until)):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
