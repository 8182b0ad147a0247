// Package gitrepo reads and writes remote Git repositories without a checkout.
//
// Everything starts from a Listing, which proves that the remote has accepted
// one plan's credentials. Commits are fetched at depth 1, as the difference
// from the last one in the cache, and new ones are built from tree objects.
//
// The package speaks protocol version 0 over transports of its own, with
// go-git's packet and pack readers. go-git's client keeps its transports in a
// global table, has no bound on what it inflates, and is not safe for concurrent use.
package gitrepo

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/golang/groupcache/lru"

	"renderplan.dev/renderplan/internal/base/egress"
	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/limit"
	"renderplan.dev/renderplan/internal/git/store"
)

// A Remote is a repository and one plan's means of reaching it.
type Remote struct {
	URL URL
	// Secret has Flux's keys. Nil means anonymous access, or the user's own credentials.
	Secret map[string][]byte
	// CheckRedirect, if set, can refuse an HTTP redirect before anything is sent there.
	CheckRedirect func(to *url.URL) error
}

// identity is equal for remotes that have the same URL and the same credentials.
func (r Remote) identity() (sum [sha256.Size]byte) {
	h := sha256.New()
	user, password := r.URL.Login()
	_, _ = fmt.Fprintf(h, "%q %q %q %t", r.URL, user, password, r.Secret == nil)
	for _, key := range slices.Sorted(maps.Keys(r.Secret)) {
		_, _ = fmt.Fprintf(h, " %q %d %s", key, len(r.Secret[key]), r.Secret[key])
	}
	return [sha256.Size]byte(h.Sum(nil))
}

// Options configure a Client. A limit of zero means the default.
type Options struct {
	// CacheDir gets a subdirectory for Git objects. Empty keeps nothing on disk.
	CacheDir   string
	CacheBytes int64
	// CacheKey encrypts the objects on disk. Without it, no other Client can read them.
	CacheKey []byte
	Policy   egress.Policy
	Limits   limit.Limits
	// UserCredentials lets a Remote without a Secret use the SSH agent and Git's credential helper.
	UserCredentials bool
	// AllowFile permits file:// URLs.
	AllowFile bool
}

const (
	defaultCacheBytes = 2 << 30
	keptTransports    = 256
	keptProofs        = 4096
)

// A Client is safe for concurrent use, and may share its cache directory with other processes.
type Client struct {
	options Options
	cache   *store.Cache
	fetches atomic.Int64
	pushes  atomic.Int64
	queues  queues

	mu         sync.Mutex
	transports *lru.Cache // Remote.identity -> *httpTransport
	proofs     *lru.Cache // proof -> nothing
}

// NewClient touches neither the disk nor the network.
func NewClient(options Options) *Client {
	limits, defaults := &options.Limits, limit.Default()
	limits.FetchBytes = cmp.Or(limits.FetchBytes, defaults.FetchBytes)
	limits.FileBytes = cmp.Or(limits.FileBytes, defaults.FileBytes)
	limits.OutputBytes = cmp.Or(limits.OutputBytes, defaults.OutputBytes)
	options.Policy.MaxBytes = min(cmp.Or(options.Policy.MaxBytes, limits.FetchBytes), limits.FetchBytes)
	if options.CacheDir != "" {
		options.CacheDir = filepath.Join(options.CacheDir, "git")
	}
	c := &Client{
		options:    options,
		cache:      store.NewCache(options.CacheDir, cmp.Or(options.CacheBytes, defaultCacheBytes), options.CacheKey),
		transports: lru.New(keptTransports),
		proofs:     lru.New(keptProofs),
	}
	c.transports.OnEvicted = func(_ lru.Key, t any) { t.(*httpTransport).closeIdle() }
	return c
}

// Fetches counts the requests for objects that the client has made.
func (c *Client) Fetches() int { return int(c.fetches.Load()) }

// Close frees idle connections and the memory of the cache.
func (c *Client) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.transports.Clear()
	c.cache.Release()
	return nil
}

// List asks the remote for its refs.
func (c *Client) List(ctx context.Context, remote Remote) (*Listing, error) {
	l := &Listing{client: c, remote: remote, shelf: c.cache.Shelf(remote.URL.String()), taken: time.Now(), pushes: c.pushes.Load()}
	var err error
	if l.transport, err = c.transport(remote); err == nil {
		l.advertisement, err = l.transport.advertise(ctx, uploadPack)
	}
	if err != nil {
		return nil, l.failure(ctx, "listing", err)
	}
	return l, nil
}

func (c *Client) transport(remote Remote) (transport, error) {
	switch remote.URL.Scheme {
	case "http", "https":
		shared, err := c.httpTransport(remote)
		if err != nil {
			return nil, err
		}
		own := *shared
		own.redirect = remote.CheckRedirect
		return &own, nil
	case "ssh":
		return streamTransport{sshDialer{remote, c.options}.dial, c.options.Policy}, nil
	case "file":
		if c.options.AllowFile {
			return streamTransport{localDialer(remote.URL), c.options.Policy}, nil
		}
		return nil, fault.New(fault.InvalidPlan, "only the command line takes file:// URLs")
	default:
		return nil, fault.New(fault.InvalidPlan, "there is no Git URL")
	}
}

// httpTransport keeps connections and tokens for those who have the same URL and credentials.
func (c *Client) httpTransport(remote Remote) (*httpTransport, error) {
	identity := remote.identity()
	c.mu.Lock()
	defer c.mu.Unlock()
	if kept, ok := c.transports.Get(identity); ok {
		return kept.(*httpTransport), nil
	}
	t, err := newHTTPTransport(remote, c.options)
	if err != nil {
		return nil, err
	}
	c.transports.Add(identity, t)
	return t, nil
}

// failure gives an error of the network its reason and the repository's name.
// The next Listing starts afresh, since a kept connection or token may be the cause.
func (l *Listing) failure(ctx context.Context, doing string, err error) error {
	l.client.mu.Lock()
	l.client.transports.Remove(l.remote.identity())
	l.client.mu.Unlock()
	reason := fault.ReasonOf(fault.Default(fault.GitOperationFailed, err))
	if ctx.Err() != nil {
		if err = ctx.Err(); errors.Is(err, context.DeadlineExceeded) {
			reason = fault.Timeout
		}
	}
	return fault.New(reason, "%s %s: %w", doing, l.remote.URL, redacted{err, l.secrets()})
}
