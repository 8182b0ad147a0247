//go:build linux

package faults

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/test/cluster"
)

// killPoints are moments that every run with a new version has.
func killPoints() (points []moment) {
	for _, at := range []step{list, fetch, pushList, push, readManifest, download, upload, tagCommit, tagLatest} {
		points = append(points, moment{at, 1, false}, moment{at, 1, true})
	}
	// The build follows the fetch, and is the longest stretch between two requests.
	return append(points, lastLook, fetched, fetched)
}

// ambush holds the next run at a moment. The returned function lets it go on for
// a delay, though not past its next request or answer, and kills it there.
// What the servers have received by then still takes effect.
func (s *scene) ambush(at moment) (kill func(*cluster.Controller, time.Duration)) {
	first, next := newGate(s.t), newGate(s.t)
	var sprung atomic.Bool
	s.observe(func(now moment) {
		switch {
		case now == at:
			first.pass()
			if now == (moment{tagLatest, 1, true}) {
				next.pass() // This answer would end the run.
			}
		case sprung.Load():
			next.pass()
		}
	})
	return func(c *cluster.Controller, delay time.Duration) {
		first.await(s.t)
		sprung.Store(true)
		first.open()
		time.Sleep(delay)
		c.Kill()
		s.mend()
		next.open()
	}
}

// someDelay is between 0.1 and 100 ms, each order of magnitude as likely as the others.
func someDelay(random *rand.Rand) time.Duration {
	return time.Duration(math.Pow(1000, random.Float64()) * float64(100*time.Microsecond))
}

func TestKillsAtRandomPoints(t *testing.T) {
	t.Parallel()
	sh, s, random, cache := newShard(t), newScene(t), seeded(t), t.TempDir()
	start := func() *cluster.Controller { return sh.start(t, "--cache-dir", cache) }
	controller := start()
	rp := s.settle(sh, withRegistry)

	points, kills, inGit := killPoints(), scale(10, 100), 0
	for i := range kills {
		if i%len(points) == 0 {
			random.Shuffle(len(points), func(i, j int) { points[i], points[j] = points[j], points[i] })
		}
		kill, commit := s.ambush(points[i%len(points)]), s.advance()
		if controller == nil {
			controller = start()
		} else {
			s.announce(rp)
		}
		kill(controller, someDelay(random))
		awaitNoProcess(t, controller.PID)
		s.wantUnfinished(rp, commit)
		if s.holds(shop, s.version) {
			inGit++
		}
		s.intrude(shop)
		// The other times, it is the next controller's first run that is killed.
		if controller = nil; random.IntN(3) > 0 || i == kills-1 {
			controller = start()
			s.wantRendered(rp, commit)
		}
	}
	pushes := s.published(shop)
	if !slices.IsSorted(pushes) {
		t.Errorf("an older version was pushed over a newer one: %v", pushes)
	}
	t.Logf("%d kills, %d of them after the push; %d commits and %d artifacts audited", kills, inGit, len(pushes), len(s.auditRegistry()))
}

func (s *scene) wantUnfinished(rp *v1alpha1.RenderPlan, commit string) {
	s.t.Helper()
	shared.Wait(s.t, rp, func(*v1alpha1.RenderPlan) bool { return true })
	if cluster.Rendered(commit)(rp) {
		s.t.Fatalf("the run of version %d ended before the fault", s.versions[commit])
	}
}
