//go:build linux

package faults

import (
	"testing"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/test/cluster"
)

// wantRestored waits until the plan has put a version back, and its status names the new commit.
func (s *scene) wantRestored(rp *v1alpha1.RenderPlan, version int) {
	s.t.Helper()
	await(s.t, "the render to return", func() bool { return s.holds(shop, version) })
	tip := s.output.Tip(s.branch)
	shared.Wait(s.t, rp, func(rp *v1alpha1.RenderPlan) bool { return cluster.Ready(rp) && rp.Status.Output.Commit == tip })
}

func TestBranchesRewoundAndDeleted(t *testing.T) {
	t.Parallel()
	sh := newShard(t)
	sh.start(t)

	t.Run("source rewound", func(t *testing.T) {
		t.Parallel()
		s := newScene(t)
		rp := s.settle(sh, polling)
		first := s.source.Tip("main")
		s.wantRendered(rp, s.advance())
		s.reset(s.source, "main", first)
		s.wantRendered(rp, first)

		// The cache now holds a commit that the server has never heard of.
		s.wantRendered(rp, s.advance())
		held := s.hold(moment{list, 1, false})
		held.await(t)
		s.reset(s.source, "main", first)
		commit := s.advance()
		s.prune()
		held.open()
		s.wantRendered(rp, commit)
		s.wantHistory(shop, 1, 2, 1, 3, 4)
	})

	t.Run("source deleted", func(t *testing.T) {
		t.Parallel()
		s := newScene(t)
		rp := s.settle(sh, polling)
		held := s.hold(fetched)
		s.advance()
		held.await(t)
		s.reset(s.source, "main", "")
		held.open()
		s.wantFailure(rp, fault.RefNotFound, "main", s.source.URL)
		s.wantHistory(shop, 1)
		s.wantRendered(rp, s.advance())
		s.wantHistory(shop, 1, 3)
	})

	t.Run("output rewound and deleted", func(t *testing.T) {
		t.Parallel()
		s := newScene(t)
		rp := s.settle(sh, polling)
		first := s.output.Tip(s.branch)
		s.wantRendered(rp, s.advance())
		for _, back := range []string{first, first + "~", ""} {
			s.reset(s.output, s.branch, back)
			s.wantRestored(rp, 2)
		}
		s.wantHistory(shop, 1, 2, 2, 2, 2)
	})

	t.Run("output rewound and deleted under a push", func(t *testing.T) {
		t.Parallel()
		s := newScene(t)
		rp := s.settle(sh)
		for _, back := range []string{s.output.Tip(s.branch) + "~", ""} {
			held, commit := s.hold(aboutToPush), s.advance()
			s.announce(rp)
			held.await(t)
			s.reset(s.output, s.branch, back)
			s.prune()
			held.open()
			s.wantRendered(rp, commit)
		}
		s.wantHistory(shop, 1, 2, 3)
	})
}
