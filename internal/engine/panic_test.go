package engine_test

import (
	"context"
	"runtime/debug"
	"strings"
	"testing"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/engine"
	"renderplan.dev/renderplan/test/fleet"
	"renderplan.dev/renderplan/test/gittest"
)

// A buggyContext panics when it is used beneath a function, which puts a bug into any goroutine of a run.
type buggyContext struct {
	context.Context
	beneath string
}

func (c buggyContext) Value(key any) any {
	if strings.Contains(string(debug.Stack()), c.beneath) {
		panic("a bug")
	}
	return c.Context.Value(key)
}

func wantPanic(t *testing.T, where string, err error) {
	t.Helper()
	if err == nil || fault.ReasonOf(err) != fault.InternalError || !strings.Contains(err.Error(), "panic at engine/panic_test.go") {
		t.Errorf("a panic in %s gave %v", where, err)
	}
}

func TestAPanicFailsOneRun(t *testing.T) {
	repo := gittest.NewServer(t).Repo(t, "shop")
	repo.Commit(t, "main", "Start", fleet.Files(1))
	e, p := newEngine(t, t.TempDir()), newPlan(t, "shop", repo, repo, overlays)
	bug := func() { panic("a bug") }

	_, err := e.Publish(buggyContext{t.Context(), "gitrepo.(*Client).list("}, p, engine.Run{})
	wantPanic(t, "a listing", err)
	_, err = e.Publish(t.Context(), p, engine.Run{Started: bug})
	wantPanic(t, "the run's own goroutine", err)
	_, err = e.Publish(t.Context(), p, engine.Run{Progress: func(int, int) { bug() }})
	wantPanic(t, "a build's goroutine", err)
	if report := publish(t, e, p); !report.Changed || repo.Tip("shop") != report.Commit {
		t.Errorf("the next run gave %+v", report)
	}
}

func TestAPanicFailsOnePreview(t *testing.T) {
	s := newSite(t, "github", "", "")
	s.open("main", false, withCPU("200m"))
	_, err := s.previewer.Update(s.Context(), s.plan, engine.Run{Progress: func(int, int) { panic("a bug") }}, &s.tracker, false)
	wantPanic(t, "a preview's build", err)
	s.push(1, withCPU("300m"))
	if outcome := s.update(); outcome.Passed != 1 {
		t.Errorf("the next pass gave %+v", outcome)
	}
}
