package engine_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/engine"
	"renderplan.dev/renderplan/test/fleet"
	"renderplan.dev/renderplan/test/gittest"
)

const overlays = "  targets: [{path: " + fleet.Overlays + "}]\n"

func fleetRepos(t *testing.T, apps int) (server *gittest.Server, source, output *gittest.Repo) {
	t.Helper()
	server = gittest.NewServer(t)
	source, output = server.Repo(t, "source"), server.Repo(t, "output")
	source.Commit(t, "main", "Start", fleet.Files(apps))
	return server, source, output
}

func TestOnlyWhatChangedIsBuilt(t *testing.T) {
	_, source, output := fleetRepos(t, 3)
	cacheDir, p, files := t.TempDir(), newPlan(t, "fleet", source, output, overlays), fleet.Files(3)
	if report := publish(t, newEngine(t, cacheDir), p); report.Built != 9 || report.Objects != 45 {
		t.Fatalf("the first run: %+v", report)
	}
	for _, step := range []struct {
		file, old, new string
		built          int
	}{
		{"apps/app001/overlays/dev/patch.yaml", "100m", "150m", 1},
		{"apps/app002/base/service.yaml", "port: 80", "port: 81", 3},
		{"apps/app002/base/notes.txt", "", "unrelated", 0},
		{"components/hardening/security.yaml", "RuntimeDefault", "Unconfined", 9},
	} {
		source.Commit(t, "main", "Change", map[string]string{step.file: strings.Replace(files[step.file], step.old, step.new, 1)})
		// A new engine is a new process, or a restarted controller.
		if report := publish(t, newEngine(t, cacheDir), p); report.Built != step.built || report.Changed != (step.built > 0) {
			t.Errorf("after a change to %s: %+v, want %d built", step.file, report, step.built)
		}
	}
	report, err := newEngine(t, cacheDir).Publish(t.Context(), p, engine.Run{NoCache: true})
	if err != nil || report.Built != 9 || report.Changed {
		t.Errorf("without the cache: %+v, %v", report, err)
	}
}

func TestAnIdleRunOnlyLists(t *testing.T) {
	server, source, output := fleetRepos(t, 1)
	e, p := newEngine(t, t.TempDir()), newPlan(t, "fleet", source, output, overlays)
	for _, want := range []fault.Reason{"", fault.BuildFailed} {
		first, firstErr := e.Publish(t.Context(), p, engine.Run{})
		server.ResetCounts()
		again, err := e.Publish(t.Context(), p, engine.Run{Started: func() { t.Error("the idle run started") }})
		if counts := server.Counts(); counts != (gittest.Counts{Lists: 2}) || !again.Idle || again.Built != 0 || again.Commit != first.Commit {
			t.Errorf("the idle run made the requests %+v and reported %+v", counts, again)
		}
		if fmt.Sprint(err) != fmt.Sprint(firstErr) || (err != nil) != (want != "") || err != nil && fault.ReasonOf(err) != want {
			t.Errorf("the runs gave %v and %v, want the reason %q", firstErr, err, want)
		}
		source.Commit(t, "main", "Break", nil, "apps/app000/base/hpa.yaml")
	}
}

func TestPlansShareAFetchButNotCredentials(t *testing.T) {
	server, source, _ := fleetRepos(t, 1)
	output := gittest.NewServer(t).Repo(t, "output")
	server.RequireAuth("reader", "right")
	e := newEngine(t, t.TempDir())
	run := func(name, password string) error {
		_, err := e.Publish(t.Context(), loadPlan(t, fmt.Sprintf(`metadata: {name: %s}
spec:
  source: {url: %q, secretRef: {name: git}}
  output: {git: {url: %q, branch: shared, path: %[1]s}}
%[4]s---
{apiVersion: v1, kind: Secret, metadata: {name: git}, stringData: {username: reader, password: %s}}
`, name, source.URL, output.URL, overlays, password)), engine.Run{})
		return err
	}
	var plans sync.WaitGroup
	for i := range 4 {
		plans.Go(func() {
			if err := run(fmt.Sprint("p", i), "right"); err != nil {
				t.Error(err)
			}
		})
	}
	plans.Wait()
	if fetches, files := server.Counts().Fetches, len(output.Files(t, "shared")); fetches != 1 || files != 4*16 {
		t.Errorf("four plans made %d fetches and %d files", fetches, files)
	}
	if err := run("p0", "wrong"); fault.ReasonOf(err) != fault.AuthenticationFailed {
		t.Errorf("with everything cached, a wrong password gave %v", err)
	}
}

func TestPlaintextSecretsAreNotCached(t *testing.T) {
	const value = "not-a-real-secret"
	server, cacheDir := gittest.NewServer(t), t.TempDir()
	source := server.Repo(t, "source")
	source.Commit(t, "main", "Start", map[string]string{
		"door/kustomization.yaml": "resources: [s.yaml]",
		"door/s.yaml":             "{apiVersion: v1, kind: Secret, metadata: {name: door}, stringData: {code: " + value + "}}",
	})
	publish(t, newEngine(t, cacheDir), newPlan(t, "door", source, source, "  targets: [{path: door}]\n  checks: {secrets: Allow}\n"))
	text := source.Files(t, "door")["door/secret_door.yaml"]
	if !strings.Contains(text, value) {
		t.Fatalf("the Secret was published as %q", text)
	}
	wantNowhere(t, cacheDir, value, base64.StdEncoding.EncodeToString([]byte(text)))
}

func TestATokenInAURLIsNotCached(t *testing.T) {
	const token = "not-a-real-token"
	server, cacheDir := gittest.NewServer(t), t.TempDir()
	source, base := server.Repo(t, "source"), server.Repo(t, "base")
	base.Commit(t, "main", "Start", map[string]string{"kustomization.yaml": "resources: [cm.yaml]", "cm.yaml": configMap("base", "x")})
	source.Commit(t, "main", "Start", map[string]string{
		"app/kustomization.yaml": "resources:\n- " + strings.Replace(base.URL, "//", "//bot:"+token+"@", 1) + "?ref=main",
	})
	p := newPlan(t, "app", source, source, fmt.Sprintf("  targets: [{path: app}]\n  build: {remotes: [{prefix: %q}]}\n", base.URL))
	if report := publish(t, newEngine(t, cacheDir), p); report.Objects != 1 {
		t.Fatalf("got %+v", report)
	}
	wantNowhere(t, cacheDir, token)
}

func wantNowhere(t *testing.T, dir string, secrets ...string) {
	t.Helper()
	err := filepath.WalkDir(dir, func(name string, _ fs.DirEntry, err error) error {
		data, _ := os.ReadFile(name)
		for _, secret := range secrets {
			if bytes.Contains(data, []byte(secret)) {
				t.Errorf("%s holds %s", name, secret)
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestARunCatchesUpWithItsSourceWithoutACache(t *testing.T) {
	_, source, output := fleetRepos(t, 2)
	const file = "apps/app001/overlays/dev/patch.yaml"
	var newer string
	report, err := newEngine(t, "").Publish(t.Context(), newPlan(t, "fleet", source, output, overlays), engine.Run{Started: func() {
		newer = source.Commit(t, "main", "Change", map[string]string{file: strings.Replace(fleet.Files(2)[file], "100m", "150m", 1)})
	}})
	if err != nil || !strings.HasSuffix(report.SourceRevision, newer) || report.Built != 6+1 {
		t.Errorf("got %+v, %v; want the revision %s after 7 builds", report, err, newer)
	}
	if commits := output.Git(t, "rev-list", "--count", "fleet"); commits != "1" {
		t.Errorf("%s commits: the outdated render was published", commits)
	}
}
