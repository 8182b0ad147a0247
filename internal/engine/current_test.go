package engine_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"renderplan.dev/renderplan/test/gittest"
)

func TestABusySourcePublishesItsNewestRender(t *testing.T) {
	server := gittest.NewServer(t)
	source, output := server.Repo(t, "source"), server.Repo(t, "output")
	app := func(version int) map[string]string {
		return map[string]string{"app/c.yaml": fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c}\ndata: {version: v%d}\n", version)}
	}
	source.Commit(t, "main", "Start", app(1))
	// Every look at the source finds a new commit. The sixth, at the end of the third pass, finds one that matters.
	var mu sync.Mutex
	var looks int
	server.Intercept(func(kind gittest.Kind, w http.ResponseWriter, r *http.Request, git http.Handler) {
		if kind == gittest.List && strings.HasPrefix(r.URL.Path, "/source") {
			mu.Lock()
			looks++
			files := map[string]string{"unrelated": fmt.Sprint(looks)}
			if looks == 6 {
				files = app(2)
			}
			source.Commit(t, "main", "Change", files)
			mu.Unlock()
		}
		git.ServeHTTP(w, r)
	})
	report := publish(t, newEngine(t, ""), newPlan(t, "busy", source, output, "  targets: [{path: app, plain: true}]"))
	if history := output.Git(t, "log", "--patch", "busy"); !report.Changed || !strings.Contains(history, "version: v2") || strings.Contains(history, "version: v1") {
		t.Errorf("reported %+v, and published %s", report, history)
	}
}

func TestOneListingServesSourceAndOutput(t *testing.T) {
	server, source, _ := fleetRepos(t, 1)
	e, p := newEngine(t, t.TempDir()), newPlan(t, "rendered", source, source, overlays)
	publish(t, e, p)
	server.ResetCounts()
	if report := publish(t, e, p); !report.Idle || server.Counts() != (gittest.Counts{Lists: 1}) {
		t.Errorf("reported %+v after the requests %+v", report, server.Counts())
	}
}
