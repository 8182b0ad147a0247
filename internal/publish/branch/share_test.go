package branch_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/publish"
	"renderplan.dev/renderplan/internal/publish/branch"
	"renderplan.dev/renderplan/test/gittest"
)

// A waiter is a plan that publishes one file.
type waiter struct {
	config  branch.Config
	file    string
	prepare func() // called each time that it prepares
	cancel  context.CancelFunc
	queued  bool

	outcome publish.Outcome
	err     error
}

func (s *site) waiters(n int) (all []*waiter) {
	for i := range n {
		all = append(all, &waiter{config: s.config(fmt.Sprint("p", i), ""), file: fmt.Sprint("f", i), prepare: func() {}})
	}
	return all
}

// queue holds another plan's push until the waiters wait behind it, in order, and returns the pushes that they then make.
func (s *site) queue(waiters []*waiter) (pushes int) {
	var group sync.WaitGroup
	s.server.ResetCounts()
	s.beforePush(func(w http.ResponseWriter, r *http.Request, git http.Handler) {
		for _, a := range waiters {
			var ctx context.Context
			ctx, a.cancel = context.WithCancel(s.Context())
			watched := &watchedContext{Context: ctx, waiting: make(chan struct{})}
			group.Go(func() {
				d := branch.New(s.client, a.config)
				d.Queued = func() bool { a.queued = true; return false }
				a.outcome, a.err = d.Publish(watched, func(context.Context, *publish.State) (publish.Proposal, error) {
					a.prepare()
					return proposal(files{a.file: a.config.Name}), nil
				})
			})
			<-watched.waiting
			time.Sleep(20 * time.Millisecond) // from there it is a few instructions to its place in the queue
		}
		git.ServeHTTP(w, r)
	})
	s.publish(s.config("first", ""), files{"first": time.Now().String()})
	group.Wait()
	return s.server.Counts().Pushes - 1
}

// A watchedContext tells when someone first waits for it.
type watchedContext struct {
	context.Context
	once    sync.Once
	waiting chan struct{}
}

func (c *watchedContext) Done() <-chan struct{} {
	c.once.Do(func() { close(c.waiting) })
	return c.Context.Done()
}

// wantCommits wants a commit of its own for each of the published waiters, and nothing of the others.
func (s *site) wantCommits(waiters []*waiter, published ...bool) {
	s.Helper()
	tree := s.repo.Files(s.T, "out")
	for i, a := range waiters {
		if (a.err == nil) != published[i] || (tree[a.file] == a.config.Name) != published[i] {
			s.Fatalf("%s: %v, and its file has %q", a.config.Name, a.err, tree[a.file])
		}
		if published[i] {
			s.equal([]string{"ns/" + a.config.Name, ".renderplan/ns." + a.config.Name + ".lock", a.file},
				strings.Fields(s.repo.Git(s.T, "show", "--name-only", "--format=%(trailers:key=RenderPlan,valueonly)", a.outcome.Revision)))
		}
	}
	s.repo.Git(s.T, "fsck", "--strict")
}

func TestWaitingPlansShareAPush(t *testing.T) {
	t.Parallel()
	s := newSite(t).process(t.TempDir())
	waiters := s.waiters(6)
	waiters[2].file = waiters[1].file
	waiters[4].prepare = func() { panic("a bug") }
	s.equal(1, s.queue(waiters))
	s.wantCommits(waiters, true, true, false, true, false, true)
	s.equal([]any{fault.OwnershipConflict, fault.InternalError, s.repo.Tip("out"), 0},
		[]any{fault.ReasonOf(waiters[2].err), fault.ReasonOf(waiters[4].err), waiters[0].outcome.Head, s.server.Counts().Fetches})
}

func TestOnlyAPlanBehindAnotherIsQueued(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	waiters := s.waiters(2)
	waiters[1].config.Remote.Secret = map[string][]byte{"username": []byte("other"), "password": []byte("other")}
	s.queue(waiters)
	s.equal([]bool{true, false}, []bool{waiters[0].queued, waiters[1].queued})
}

func TestPlansThatWereDueTogetherShareAListing(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	head := func(since time.Time) string {
		d := branch.New(s.client, s.config("p", ""))
		d.ListSince = since
		token, err := d.Head(t.Context())
		s.equal(nil, err)
		return token
	}
	due := time.Now()
	s.equal([]any{"absent", "absent", 1}, []any{head(due), head(due), s.server.Counts().Lists})
	s.byHand(files{"a": "1"})
	s.equal(s.repo.Tip("out"), head(time.Now()))
}

func TestASharedPushSurvivesALostRaceAndSeesEditsByHand(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	waiters := s.waiters(3)
	s.publish(waiters[2].config, files{waiters[2].file: "old"})
	waiters[1].prepare = sync.OnceFunc(func() { s.byHand(files{waiters[2].file: "by hand"}) })
	s.queue(waiters)
	s.equal([]string{"restored files that were edited by hand: f2; make such changes in the source"}, waiters[2].outcome.Warnings)
	s.wantCommits(waiters[:2], true, true)
	s.equal("p2", s.repo.Files(t, "out")["f2"])
}

func TestARefusedCommitStopsNoOtherPlan(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.repo.Hook(t, "pre-receive", `read old new ref; ! git cat-file -e "$new:f1" 2>/dev/null`)
	waiters := s.waiters(3)
	s.queue(waiters)
	s.wantCommits(waiters, true, false, true)
	s.equal(fault.PushRejected, fault.ReasonOf(waiters[1].err))
}

func TestACancelledPlanLeavesASharedPush(t *testing.T) {
	t.Parallel()
	for cancelled := range 2 { // the leader, and then another
		s := newSite(t)
		waiters := s.waiters(3)
		waiters[2].prepare = func() { waiters[cancelled].cancel() }
		s.equal(1, s.queue(waiters))
		s.wantCommits(waiters, cancelled != 0, cancelled != 1, true)
	}
}

func TestAPlanCancelledWhileTheServerGetsReadyLeavesASharedPush(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	waiters := s.waiters(3)
	waiters[2].prepare = func() {
		s.server.Intercept(func(kind gittest.Kind, w http.ResponseWriter, r *http.Request, git http.Handler) {
			if kind == gittest.PushList {
				waiters[1].cancel()
			}
			git.ServeHTTP(w, r)
		})
	}
	s.equal(1, s.queue(waiters))
	s.wantCommits(waiters, true, false, true)
}

func TestOtherCredentialsShareNoPush(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	waiters := s.waiters(2)
	waiters[1].config.Remote.Secret = map[string][]byte{"username": []byte("other"), "password": []byte("other")}
	s.equal(2, s.queue(waiters))
	s.wantCommits(waiters, true, true)
}
