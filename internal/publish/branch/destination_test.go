package branch_test

import (
	"context"
	"errors"
	"maps"
	"slices"
	"testing"
	"time"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/change/review"
	"renderplan.dev/renderplan/internal/publish"
	"renderplan.dev/renderplan/internal/publish/branch"
	"renderplan.dev/renderplan/test/gittest"
)

func TestLifeOfAPlan(t *testing.T) {
	s := newSite(t)
	config := s.config("a", "./prod/")
	start := time.Now()
	first := s.publish(config, files{"x/1.yaml": "1", "x.yaml": "x", "y/2.yaml": "2"})
	s.equal(publish.Outcome{Revision: s.repo.Tip("out"), Head: s.repo.Tip("out"), Changed: true, WrittenAt: first.WrittenAt}, first)
	s.equal(true, first.WrittenAt.After(start))

	unchanged := proposal(files{"x/1.yaml": "1", "x.yaml": "x", "y/2.yaml": "2"})
	unchanged.Describe = func() (review.Description, error) { return review.Description{}, errors.New("nothing to describe") }
	again, err := branch.New(s.client, config).Publish(t.Context(), propose(unchanged))
	s.equal(nil, err)
	s.equal(publish.Outcome{Revision: first.Revision, Head: first.Head, WrittenAt: again.WrittenAt}, again)

	s.byHand(files{"prod/x/README": "mine"})
	s.equal([]string(nil), s.publish(config, files{"x/1.yaml": "one"}).Warnings)
	s.wantFiles(files{"prod/.renderplan/ns.a.lock": lock("x/1.yaml"), "prod/x/1.yaml": "one", "prod/x/README": "mine"})

	for revision, want := range map[string][]string{"": {"x/1.yaml"}, first.Revision: {"x.yaml", "x/1.yaml", "y/2.yaml"}} {
		state, err := branch.New(s.process("").client, config).Read(t.Context(), revision)
		s.equal(nil, err)
		s.equal(want, slices.Sorted(maps.Keys(state.Files)))
		data, err := state.Files["x/1.yaml"].Read()
		s.equal([]any{nil, true, false}, []any{err, state.Files["x/1.yaml"].Equals(data), state.Files["x/1.yaml"].Equals(nil)})
	}

	for _, changed := range []bool{true, false} {
		outcome, err := branch.New(s.client, config).Remove(t.Context(), "")
		s.equal([]any{nil, changed}, []any{err, outcome.Changed})
		s.wantFiles(files{"prod/x/README": "mine"})
	}
	s.repo.Git(t, "fsck", "--strict")
}

func TestNewBranchIsAnOrphanAndMayEndEmpty(t *testing.T) {
	s := newSite(t)
	s.repo.Commit(t, "main", "source", files{"src": ""})
	destination := branch.New(s.client, s.config("a", ""))
	if outcome, err := destination.Remove(t.Context(), ""); err != nil || outcome.Changed || s.repo.Tip("out") != "" {
		t.Fatalf("removing from a missing branch: %+v, %v", outcome, err)
	}
	s.publish(s.config("a", ""), files{"f": "1"})
	s.equal("1", s.repo.Git(t, "rev-list", "--count", "out"))
	_, err := destination.Remove(t.Context(), "")
	s.equal(nil, err)
	s.wantFiles(files{})
	s.process("").publish(s.config("a", ""), files{"f": "2"})
	s.repo.Git(t, "fsck", "--strict")
}

func TestNewProcessFetchesNothingBack(t *testing.T) {
	s, cache := newSite(t), t.TempDir()
	s.process(cache).publish(s.config("a", ""), files{"f": "1", "g": "1"})
	s.server.ResetCounts()
	destination := branch.New(s.process(cache).client, s.config("a", ""))
	before, err := destination.Head(t.Context())
	s.equal(nil, err)
	outcome, err := destination.Publish(t.Context(), propose(proposal(files{"f": "2", "g": "1"})))
	s.equal(nil, err)
	counts := s.server.Counts()
	s.equal([]int{0, 1}, []int{counts.Fetches, counts.Pushes})
	after, err := destination.Head(t.Context())
	s.equal([]any{nil, outcome.Head, false}, []any{err, after, after == before})
}

func TestErrorOfPrepareChangesNothing(t *testing.T) {
	s := newSite(t)
	held := fault.New(fault.DeletionsHeld, "held")
	_, err := branch.New(s.client, s.config("a", "")).Publish(t.Context(), func(context.Context, *publish.State) (publish.Proposal, error) {
		return proposal(files{"f": ""}), held
	})
	s.equal([]any{true, ""}, []any{errors.Is(err, held), s.repo.Tip("out")})
}

func TestOtherEntriesStayExactly(t *testing.T) {
	s := newSite(t)
	s.repo.Apply(t, gittest.Change{
		Branch: "out", Message: "By hand", Files: files{"d.x": "", "d-x/f": "", "d0": "", "d/ü \\x": ""},
		Executables: files{"d/run": "#!"}, Symlinks: files{"d/link": "../x"}, Submodules: files{"d/sub": "1111111111111111111111111111111111111111"},
	})
	s.publish(s.config("a", ""), files{"d/f": "1"})
	s.equal("A\t.renderplan/ns.a.lock\nA\td/f", s.repo.Git(t, "diff", "--name-status", "out~", "out"))
	s.repo.Git(t, "fsck", "--strict")
}

func TestProtectedBranch(t *testing.T) {
	s := newSite(t)
	s.repo.Hook(t, "pre-receive", "echo 'branch out is protected' >&2; exit 1")
	s.refused(s.config("a", ""), files{"f": ""}, fault.PushRejected, "pre-receive hook declined: branch out is protected")
	s.equal(1, s.server.Counts().Pushes)
}
