//go:build linux

package faults

import (
	"fmt"
	"sync/atomic"
	"testing"
)

func TestASlowRunYieldsAndARollbackPublishes(t *testing.T) {
	t.Parallel()
	for name, at := range map[string]moment{
		"listed": {fetch, 1, false}, "fetched": fetched, "looked again": lastLook, "about to push": aboutToPush,
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			rp, slowHome, quickHome := s.plan(shop, withRegistry), t.TempDir(), t.TempDir()
			first := s.advance()
			s.publish(rp, slowHome)

			held := s.hold(at)
			s.advance()
			slow := s.startPublisher(rp, slowHome)
			held.await(t)
			s.advance()
			s.publish(rp, quickHome)
			held.open()
			if slow.succeed().Changed {
				t.Error("the slow run says that it published")
			}
			s.wantHistory(shop, 1, 3)

			s.reset(s.source, "main", first)
			s.publish(rp, slowHome)
			s.wantHistory(shop, 1, 3, 1)
			s.wantArtifacts(1, 3, 1)
		})
	}
}

// The output does not move here, so only another look at the source can stop the slow run.
func TestASlowRunYieldsToARollback(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	rp, home := s.plan(shop), t.TempDir()
	first := s.advance()
	s.publish(rp, home)

	held := s.hold(fetched)
	s.advance()
	slow := s.startPublisher(rp, home)
	held.await(t)
	s.reset(s.source, "main", first)
	held.open()
	slow.succeed()
	s.wantHistory(shop, 1)
}

func TestASlowRunLeavesTheRegistryToANewerOne(t *testing.T) {
	t.Parallel()
	for name, at := range map[string]moment{"pushed to Git": pushed, "uploading": {upload, 1, false}} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			rp := s.plan(shop, withRegistry)
			held := s.hold(at)
			s.advance()
			slow := s.startPublisher(rp, t.TempDir())
			held.await(t)
			s.advance()
			s.publish(rp, t.TempDir())
			held.open()
			slow.succeed()
			s.wantHistory(shop, 1, 2)
			s.wantArtifacts(2)
		})
	}
}

func TestTwentyPublishersAllLand(t *testing.T) {
	const publishers = 20
	for name, newScene := range map[string]func(*testing.T) *scene{"on an output branch": newScene, "on their source branch": newSourceScene} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.advance()
			// All make their first push on the same tip, so that all but one lose.
			var ready atomic.Int64
			start := newGate(t)
			s.observe(func(now moment) {
				if now.step == push && !now.after {
					ready.Add(1)
					start.pass()
				}
			})
			sharedHome := t.TempDir()
			all := map[string]*publisher{}
			for i := range publishers {
				name, home := fmt.Sprint("team-", i), sharedHome
				if i%2 == 0 {
					home = t.TempDir()
				}
				all[name] = s.startPublisher(s.plan(name), home)
			}
			await(t, "every publisher's first push", func() bool { return ready.Load() == publishers })
			start.open()
			s.intrude("team-0")

			for name, p := range all {
				if !p.succeed().Changed {
					t.Errorf("%s says that it changed nothing", name)
				}
			}
			for name := range all {
				if s.wantHistory(name, 1); !s.holds(name, 1) {
					t.Errorf("the branch lacks the render of %s", name)
				}
			}
			t.Logf("%d publishers landed with %+v", publishers, s.git.Counts())
		})
	}
}
