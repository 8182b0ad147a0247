//go:build linux

package faults

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"

	"renderplan.dev/renderplan/test/gittest"
)

// A step is a kind of request that a run makes.
type step string

const (
	list     step = "list"
	fetch    step = "fetch"
	pushList step = "push-list"
	push     step = "push"

	askRegistry  step = "ask-registry" // any request but those below
	readManifest step = "read-manifest"
	download     step = "download"
	upload       step = "upload"
	tagCommit    step = "tag-commit"
	tagLatest    step = "tag-latest"
)

// A meddler answers a request in the place of the server, which it may call.
type meddler func(at step, w http.ResponseWriter, r *http.Request, server http.Handler)

// A wire carries the requests to a scene's Git server and registry.
type wire struct{ meddler atomic.Pointer[meddler] }

func (w *wire) meddle(m meddler) { w.meddler.Store(&m) }

func (w *wire) mend() { w.meddler.Store(nil) }

func (w *wire) serve(at step, out http.ResponseWriter, r *http.Request, server http.Handler) {
	if m := w.meddler.Load(); m != nil {
		(*m)(at, out, r, server)
		return
	}
	server.ServeHTTP(out, r)
}

func (w *wire) serveGit(kind gittest.Kind, out http.ResponseWriter, r *http.Request, git http.Handler) {
	steps := map[gittest.Kind]step{gittest.List: list, gittest.Fetch: fetch, gittest.PushList: pushList, gittest.Push: push}
	w.serve(steps[kind], out, r, git)
}

// A breakage is a way to spoil one request.
type breakage func(w http.ResponseWriter, r *http.Request, server http.Handler)

// silence lets the server act, and then says nothing until the client leaves.
func silence(_ http.ResponseWriter, r *http.Request, server http.Handler) {
	server.ServeHTTP(httptest.NewRecorder(), r)
	<-r.Context().Done()
}

// spoil breaks every request of one step until mend, and counts them.
func (w *wire) spoil(target step, b breakage) (struck *atomic.Int64) {
	struck = new(atomic.Int64)
	w.meddle(func(at step, out http.ResponseWriter, r *http.Request, server http.Handler) {
		if at != target {
			server.ServeHTTP(out, r)
			return
		}
		struck.Add(1)
		b(out, r, server)
	})
	return struck
}

// A moment is just before or just after the server carries out a run's nth request of a step.
type moment struct {
	step  step
	nth   int
	after bool
}

// A run lists the source and the output, and the source again before it writes.
var (
	fetched     = moment{fetch, 1, true}
	lastLook    = moment{list, 3, true}
	aboutToPush = moment{push, 1, false}
	pushed      = moment{push, 1, true}
)

// A gate holds requests until it is opened.
type gate struct {
	reached atomic.Bool
	// answered is set once the server has carried out the request that hold stopped.
	answered atomic.Bool
	opened   chan struct{}
	open     func()
}

func newGate(t *testing.T) *gate {
	g := &gate{opened: make(chan struct{})}
	g.open = sync.OnceFunc(func() { close(g.opened) })
	t.Cleanup(g.open)
	return g
}

func (g *gate) pass() {
	g.reached.Store(true)
	<-g.opened
}

func (g *gate) await(t *testing.T) {
	t.Helper()
	await(t, "the run to reach the held request", g.reached.Load)
}

// observe calls f at every moment from now on. The request waits for it.
func (w *wire) observe(f func(moment)) {
	var mu sync.Mutex
	seen := map[step]int{}
	w.meddle(func(at step, out http.ResponseWriter, r *http.Request, server http.Handler) {
		mu.Lock()
		seen[at]++
		nth := seen[at]
		mu.Unlock()

		f(moment{at, nth, false})
		answer := httptest.NewRecorder()
		server.ServeHTTP(answer, r)
		f(moment{at, nth, true})
		maps.Copy(out.Header(), answer.Header())
		out.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(out)
	})
}

// hold stops the next run at a moment, and lets all other requests by.
func (s *scene) hold(at moment) *gate {
	g := newGate(s.t)
	s.observe(func(now moment) {
		if now == at {
			g.pass()
		}
		if now == (moment{at.step, at.nth, true}) {
			g.answered.Store(true)
		}
	})
	return g
}
