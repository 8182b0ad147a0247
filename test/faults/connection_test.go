//go:build linux

package faults

import (
	"sync"
	"testing"
	"time"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/test/gittest"
)

// An outage is one breakage of one step, and what the plan must make of it.
type outage struct {
	name     string
	step     step
	breakage breakage
	// reason is empty if the write goes through, so that the plan must come to Ready while the outage lasts.
	reason fault.Reason
	cause  string // a part of the status's message
}

func (o outage) inGit() bool {
	return o.step == list || o.step == fetch || o.step == pushList || o.step == push
}

// survive publishes a new version through the outage.
func (s *scene) survive(rp *v1alpha1.RenderPlan, o outage) {
	s.t.Helper()
	s.t.Logf("%s, %s", o.step, o.name)
	last, struck := s.version, s.spoil(o.step, o.breakage)
	commit := s.advance()
	s.announce(rp)
	await(s.t, "the fault to strike", func() bool { return struck.Load() > 0 })
	switch {
	case o.reason == "":
		s.wantRendered(rp, commit)
	case o.inGit():
		s.wantFailure(rp, o.reason, s.git.URL, o.cause)
		s.wantHistory(shop, upTo(last)...)
	default:
		s.wantGitAlone(rp, o.reason, o.cause)
		s.wantArtifacts(upTo(last)...)
	}
	s.mend()
	s.wantRendered(rp, commit)
	s.wantHistory(shop, upTo(s.version)...)
	if !o.inGit() {
		s.wantArtifacts(upTo(s.version)...)
	}
}

// wantGitAlone waits for a status which says that Git has the newest version and the registry does not.
func (s *scene) wantGitAlone(rp *v1alpha1.RenderPlan, reason fault.Reason, phrases ...string) {
	s.t.Helper()
	await(s.t, "the render to reach Git", func() bool { return s.holds(shop, s.version) })
	tip := s.output.Tip(s.branch)
	s.wantFailure(rp, reason, append(phrases, "in Git as commit "+tip, "not yet in the registry", s.registry.url())...)
	if got := rp.Status.Output.Commit; got != tip {
		s.t.Errorf("status.output.commit is %s, want %s", got, tip)
	}
}

func TestBrokenConnections(t *testing.T) {
	t.Parallel()
	sh := newShard(t)
	sh.start(t)
	const git, registry, closed = fault.GitOperationFailed, fault.RegistryFailed, "connection was closed"
	refused, unanswered, cut, truncated := gittest.Refuse.Serve, gittest.Lose.Serve, gittest.Cut.Serve, gittest.Truncate.Serve
	fromGit := func(at step) []outage {
		return []outage{
			{"refused", at, refused, git, "without an answer"}, {"cut", at, cut, git, "cut short"}, {"truncated", at, truncated, git, "cut short"},
		}
	}
	fromRegistry := func(at step) []outage {
		return []outage{
			{"refused", at, refused, registry, closed}, {"cut", at, cut, registry, closed}, {"truncated", at, truncated, registry, "sha256"},
		}
	}
	for _, outages := range [][]outage{
		fromGit(list), fromGit(fetch), fromGit(pushList),
		{
			{"refused", push, refused, git, "without an answer"},
			{"unanswered", push, unanswered, "", ""}, {"cut", push, cut, "", ""}, {"truncated", push, truncated, "", ""},
		},
		{{"refused", askRegistry, refused, registry, closed}},
		fromRegistry(readManifest), fromRegistry(download),
		{{"refused", upload, refused, registry, closed}, {"unanswered", upload, unanswered, registry, closed}},
		{{"refused", tagCommit, refused, registry, closed}, {"unanswered", tagCommit, unanswered, "", ""}},
		{{"refused", tagLatest, refused, registry, closed}, {"unanswered", tagLatest, unanswered, "", ""}},
	} {
		t.Run(string(outages[0].step), func(t *testing.T) {
			s := newScene(t)
			rp := s.settle(sh, outages[0].options()...)
			for _, o := range outages {
				s.survive(rp, o)
			}
		})
	}
}

func (o outage) options() []option {
	if o.inGit() {
		return nil
	}
	return []option{withRegistry}
}

func TestStalledConnections(t *testing.T) {
	t.Parallel()
	sh := newShard(t)
	// The delay lets a test see the failure and mend the wire before the retry stalls too.
	sh.start(t, "--concurrent=16", "--min-retry-delay=1s")
	// A healthy run must fit in the timeout, however busy this machine is.
	began := time.Now()
	newScene(t).settle(sh, withRegistry)
	enough := timeout(max(4*time.Second, 5*time.Since(began)))

	// These mostly wait, so they all run at once.
	var stalls sync.WaitGroup
	for _, o := range []outage{
		{"stalled", list, gittest.Stall.Serve, fault.Timeout, "spec.timeout"},
		{"stalled", fetch, gittest.Stall.Serve, fault.Timeout, "spec.timeout"},
		{"stalled", pushList, gittest.Stall.Serve, fault.Timeout, "spec.timeout"},
		{"stalled", push, gittest.Stall.Serve, "", ""},
		{"silent", askRegistry, silence, fault.Timeout, "spec.timeout"},
		{"stalled", download, gittest.Stall.Serve, fault.Timeout, "spec.timeout"},
		{"silent", upload, silence, fault.Timeout, "spec.timeout"},
		{"silent", tagLatest, silence, "", ""},
	} {
		stalls.Go(func() {
			t.Run(string(o.step), func(t *testing.T) {
				s := newScene(t)
				s.survive(s.settle(sh, append(o.options(), enough)...), o)
			})
		})
	}
	stalls.Wait()
}
