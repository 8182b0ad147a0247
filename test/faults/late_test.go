//go:build linux

package faults

import "testing"

// No server can refuse these two writes: the branch has not moved, and a registry
// has no compare-and-swap. The run must notice afterwards, and publish again.
func TestALateWriteIsPutRight(t *testing.T) {
	t.Parallel()
	t.Run("a push after a rollback", func(t *testing.T) {
		s := newScene(t)
		rp, home := s.plan(shop), t.TempDir()
		first := s.advance()
		s.publish(rp, home)

		held := s.hold(aboutToPush)
		s.advance()
		slow := s.startPublisher(rp, home)
		held.await(t)
		s.reset(s.source, "main", first)
		s.publish(rp, t.TempDir())
		held.open()
		slow.succeed()
		s.wantHistory(shop, 1, 2, 1)
	})
	t.Run("a tag after a newer one", func(t *testing.T) {
		s := newScene(t)
		rp := s.plan(shop, withRegistry)
		held := s.hold(moment{tagLatest, 1, false})
		s.advance()
		slow := s.startPublisher(rp, t.TempDir())
		held.await(t)
		s.advance()
		s.publish(rp, t.TempDir())
		held.open()
		slow.succeed()
		s.wantHistory(shop, 1, 2)
		s.wantArtifacts(2, 1, 2)
	})
}
