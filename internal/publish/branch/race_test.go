package branch_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/publish"
	"renderplan.dev/renderplan/internal/publish/branch"
	"renderplan.dev/renderplan/test/gittest"
)

func (s *site) publishAtOnce(plans int, process func() *site) (retries int) {
	var group sync.WaitGroup
	var lost atomic.Int64
	want := files{}
	for i := range plans {
		name, publisher := fmt.Sprint("p", i), process()
		want[name+"/f"], want[".renderplan/ns."+name+".lock"] = name, lock(name+"/f")
		group.Go(func() {
			outcome, err := publisher.try(s.config(name, ""), files{name + "/f": name})
			s.equal([]any{nil, true}, []any{err, outcome.Changed})
			lost.Add(int64(outcome.Retries))
		})
	}
	group.Wait()
	s.wantFiles(want)
	s.equal(fmt.Sprint(plans), s.repo.Git(s.T, "rev-list", "--count", "out"))
	return int(lost.Load())
}

func TestTwentyPublishersAllLand(t *testing.T) {
	t.Parallel()
	s, cache := newSite(t), t.TempDir()
	t.Logf("%d lost races", s.publishAtOnce(20, func() *site { return s.process(cache) }))
}

func TestPlansOfOneProcessQueue(t *testing.T) {
	s := newSite(t)
	s.equal(0, s.publishAtOnce(8, func() *site { return s }))
	s.equal(0, s.server.Counts().Fetches)
}

// beforePush acts once, between a push's advertisement and its update.
func (s *site) beforePush(act func(w http.ResponseWriter, r *http.Request, git http.Handler)) {
	s.server.Intercept(func(kind gittest.Kind, w http.ResponseWriter, r *http.Request, git http.Handler) {
		if kind != gittest.Push {
			git.ServeHTTP(w, r)
			return
		}
		s.server.Intercept(nil)
		act(w, r, git)
	})
}

func TestLostRaceRedoesTheChecks(t *testing.T) {
	s := newSite(t)
	for _, rival := range []string{"elsewhere", "g"} {
		s.beforePush(func(w http.ResponseWriter, r *http.Request, git http.Handler) {
			s.byHand(files{rival: "theirs"})
			git.ServeHTTP(w, r)
		})
		var seen []string
		outcome, err := branch.New(s.client, s.config("a", "")).Publish(t.Context(), func(_ context.Context, state *publish.State) (publish.Proposal, error) {
			seen = append(seen, state.Revision)
			return proposal(files{map[string]string{"elsewhere": "f", "g": "g"}[rival]: "ours"}), nil
		})
		s.equal([]any{1, 2, rival == "g"}, []any{outcome.Retries, len(seen), fault.ReasonOf(err) == fault.OwnershipConflict})
	}
	s.wantFiles(files{".renderplan/ns.a.lock": lock("f"), "f": "ours", "g": "theirs", "elsewhere": "theirs"})
}

func TestBrokenPushesLandOnce(t *testing.T) {
	s := newSite(t)
	for i, broken := range []gittest.Fault{gittest.Refuse, gittest.Lose, gittest.Cut, gittest.Truncate} {
		s.server.Break(gittest.Push, broken, 1)
		outcome := s.publish(s.config("a", ""), files{"f": fmt.Sprint(i)})
		s.equal([]any{true, s.repo.Tip("out"), fmt.Sprint(i + 1)}, []any{outcome.Changed, outcome.Revision, s.repo.Git(t, "rev-list", "--count", "out")})
	}

	s.beforePush(func(_ http.ResponseWriter, r *http.Request, git http.Handler) {
		git.ServeHTTP(httptest.NewRecorder(), r)
		s.byHand(files{"after": ""})
		panic(http.ErrAbortHandler)
	})
	outcome := s.publish(s.config("a", ""), files{"f": "overtaken"})
	s.equal([]any{true, 0, s.repo.Tip("out~")}, []any{outcome.Changed, outcome.Retries, outcome.Revision})

	s.server.Break(gittest.Push, gittest.Refuse, 99)
	s.refused(s.config("a", ""), files{"f": "never"}, fault.GitOperationFailed, "did not go through")
}

func TestRewoundAndDeletedBranch(t *testing.T) {
	s := newSite(t)
	config := s.config("a", "")
	first := s.publish(config, files{"f": "1"}).Revision
	s.publish(config, files{"f": "2"})
	for _, args := range [][]string{{"refs/heads/out", first}, {"-d", "refs/heads/out"}} {
		s.repo.Git(t, append([]string{"update-ref"}, args...)...)
		s.repo.Git(t, "prune", "--expire=now")
		s.equal(true, s.publish(config, files{"f": "2"}).Changed)
		s.wantFiles(files{".renderplan/ns.a.lock": lock("f"), "f": "2"})
	}
}

func TestRacesEndWithTheContext(t *testing.T) {
	s := newSite(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	attempts := 0
	outcome, err := branch.New(s.client, s.config("a", "")).Publish(ctx, func(context.Context, *publish.State) (publish.Proposal, error) {
		if attempts++; attempts == 3 {
			cancel()
		}
		s.byHand(nil)
		return proposal(files{"f": ""}), nil
	})
	s.equal([]any{true, 2, false}, []any{err != nil, outcome.Retries, outcome.Changed})
}
