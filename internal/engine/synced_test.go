package engine_test

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"renderplan.dev/renderplan/internal/engine"
	"renderplan.dev/renderplan/internal/plan"
	"renderplan.dev/renderplan/test/gittest"
)

const repointed = "repoint: {sourceRef: {kind: GitRepository, name: rendered}}"

// A syncedFleet publishes a model under repoint, and reads the output as Flux would.
type syncedFleet struct {
	t              *testing.T
	engine         *engine.Engine
	charts         *chartHost
	source, output *gittest.Repo
	files          map[string]string
	plan           *plan.Plan
}

func newSyncedFleet(t *testing.T) *syncedFleet {
	server := gittest.NewServer(t)
	return &syncedFleet{t: t, engine: newEngine(t, t.TempDir()), charts: newChartHost(t), source: server.Repo(t, "source"), output: server.Repo(t, "output")}
}

func (f *syncedFleet) publish(m model) (engine.Report, error) {
	earlier := slices.Collect(maps.Keys(f.files))
	f.files = m.files(f.charts.url)
	f.source.Commit(f.t, "main", "Change", f.files, earlier...)
	f.charts.down.Store(m.down)
	f.plan = newPlan(f.t, "fleet", f.source, f.output, "  onTargetError: KeepPublished\n"+m.spec(f.charts.url, repointed))
	return f.engine.Publish(f.t.Context(), f.plan, engine.Run{})
}

// A syncedApp is what the output gives an application. One that keeps its source has only onSource.
type syncedApp struct {
	onSource       bool
	hasPreview     bool
	image, setting string
	claims         []string
}

func (f *syncedFleet) synced() (apps [3]syncedApp) {
	dirs := map[string]string{}
	for name, text := range f.output.Files(f.t, "fleet") {
		if dirs[path.Dir(name)] += text; path.Dir(name) == "prod/entry" {
			dirs[name] = text
		}
	}
	find := func(pattern, text string) string {
		return append(regexp.MustCompile(pattern).FindStringSubmatch(text), "", "")[1]
	}
	for i := range apps {
		owner := dirs[fmt.Sprintf("prod/entry/flux-system_kustomization.kustomize.toolkit.fluxcd.io_app-%d.yaml", i)]
		if apps[i].onSource = owner != "" && !strings.Contains(owner, "name: rendered"); owner == "" || apps[i].onSource {
			continue
		}
		text := dirs[fmt.Sprint("prod/kustomizations/flux-system/app-", i)]
		apps[i].image, apps[i].setting = cmp.Or(find(`image: '?([^' }\n]+)`, text), "missing"), find(`V: "?([\w-]+)`, text)
		apps[i].hasPreview = dirs[fmt.Sprintf("prod/helmreleases/app-%d/release-%[1]d", i)] != ""
		if strings.Contains(text, "PersistentVolumeClaim") {
			apps[i].claims = append(apps[i].claims, fmt.Sprint("data-", i))
		}
		// helm-controller acts on the published values, whatever the preview has.
		if strings.Contains(text, "claim: true") {
			apps[i].claims = append(apps[i].claims, fmt.Sprint("release-", i))
		}
	}
	return apps
}

// gives reports whether the source, as the model, gives what each application syncs from the output.
func (m model) gives(apps [3]syncedApp) bool {
	for i, app := range apps {
		image, setting, claims := m.applied(i)
		if !app.onSource && (app.image != image || app.setting != setting || !slices.Equal(app.claims, claims)) {
			return false
		}
	}
	return true
}

func TestRandomWalkUnderRepoint(t *testing.T) {
	random, steps := seeded(t, 60, 600)
	f, m := newSyncedFleet(t), model{}
	for i := range m.apps {
		m.apps[i].claim, m.apps[i].releaseClaim = true, true
	}
	var history []model
	var before [3]syncedApp
	var unseen [3]bool
	var published, failed, held int
	for step := range steps {
		history = append(history, m)
		report, err := f.publish(m)
		approved := false
		if digest := regexp.MustCompile(`--approve (\w+)`).FindStringSubmatch(fmt.Sprint(err)); digest != nil {
			if held++; random.IntN(2) == 0 {
				report, err = f.engine.Publish(t.Context(), f.plan, engine.Run{Approve: digest[1]})
				approved = true
			}
		} else if err != nil {
			failed++
		}
		now := f.synced()
		if !slices.ContainsFunc(history, func(m model) bool { return m.gives(now) }) {
			t.Fatalf("step %d, %+v: no commit of the source gives %+v (%v)", step, m, now, err)
		}
		for i, app := range now {
			// The plan has said that it does not look into a skipped release. That lasts until its preview is published again.
			unseen[i] = m.apps[i].releaseSkips || unseen[i] && !before[i].hasPreview
			for _, claim := range before[i].claims {
				unwatched := unseen[i] && strings.HasPrefix(claim, "release")
				if !app.onSource && !approved && !unwatched && !slices.Contains(app.claims, claim) {
					t.Fatalf("step %d, %+v: the claim %s is lost without approval (%v)", step, m, claim, err)
				}
			}
		}
		if before = now; report.Changed {
			published++
		}
		// Two changes at once meet a failure with a removal. A broken state would hide all that follows.
		if err != nil && random.IntN(2) == 0 {
			m.root, m.down = sound, false
			for i := range m.apps {
				m.apps[i].mode = sound
			}
		}
		m.step(random)
		m.step(random)
	}
	t.Logf("%d steps: %d published, %d failed, %d held", steps, published, failed, held)
	if published < steps/4 || failed < steps/8 || held < steps/15 {
		t.Error("the walk publishes, fails or holds too little to show anything")
	}
}

func TestAFailureLetsNoRemovalThrough(t *testing.T) {
	for name, change := range map[string]func(*model){
		"an owner leaves while a new target fails":  func(m *model) { m.apps[0].absent, m.stray = true, true },
		"a release's values change in an outage":    func(m *model) { m.apps[0].releaseClaim, m.down = false, true },
		"the root is skipped":                       func(m *model) { m.root = skipped },
		"the root's source can no longer be opened": func(m *model) { m.root = unfollowable },
	} {
		t.Run(name, func(t *testing.T) {
			f, m := newSyncedFleet(t), model{apps: [3]modelApp{{claim: true, releaseClaim: true}}}
			if _, err := f.publish(m); err != nil {
				t.Fatal(err)
			}
			start := m
			change(&m)
			if _, err := f.publish(m); err == nil || !start.gives(f.synced()) || f.synced()[0].onSource {
				t.Errorf("the run gave %v, and the cluster has %+v", err, f.synced())
			}
		})
	}
}

// Its cluster would apply the bare entry, without the root's patches, before it came to the root's new directory.
func TestARootThatTurnsToAnotherBranchIsNotRepointed(t *testing.T) {
	var files map[string]string
	f := newBrokenFleet(t, "[{path: cluster, into: out, flux: {"+repointed+"}}]", func(url string) map[string]string {
		files = map[string]string{
			"cluster/source.yaml": fluxCluster(url)["cluster/source.yaml"], "cluster/o.yaml": settingsMap("a", "${V}"),
			"cluster/root.yaml": fluxSync("flux-system", "./cluster", "postBuild: {substitute: {V: set}}"),
		}
		return files
	})
	trial := map[string]string{"cluster/source.yaml": strings.Replace(files["cluster/source.yaml"], "branch: main", "branch: trial", 1)}
	maps.Copy(files, trial)
	f.source.Commit(t, "trial", "Try", files)
	f.change(trial, nil, "applies the entry directory of another", "")
}

func TestACachedRenderFollowsNewTagsAndANewDefaultBranch(t *testing.T) {
	server := gittest.NewServer(t)
	source, library, output := server.Repo(t, "source"), server.Repo(t, "library"), server.Repo(t, "output")
	app := func(name, url, revision string) string {
		return fmt.Sprintf("---\n{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: %s, namespace: argocd}, spec: {project: default, "+
			"destination: {name: in-cluster, namespace: %[1]s}, source: {repoURL: %q, targetRevision: %q, path: app}}}\n", name, url, revision)
	}
	value := func(text string) map[string]string { return map[string]string{"app/o.yaml": settingsMap(text, text)} }
	source.Commit(t, "main", "Start", value("main"))
	source.Commit(t, "main", "Hub", map[string]string{"hub/apps.yaml": app("range", library.URL, "1.x") + app("head", source.URL, "HEAD")})
	source.Commit(t, "develop", "Start", value("develop"), "app")
	library.Commit(t, "1.x", "Start", value("branch"))
	tagged := library.Commit(t, "main", "Start", value("tag"), "app")
	e := newEngine(t, t.TempDir())
	p := loadPlan(t, fmt.Sprintf("metadata: {name: fleet}\nspec:\n  source: {url: %q, ref: {branch: main}}\n  output: {git: {url: %q, branch: fleet}}\n"+
		"  targets: [{path: hub, argocd: {}}]\n  checks: {deletions: Allow}\n  build: {remotes: [{prefix: %q}]}\n", source.URL, output.URL, library.URL))
	want := func(app, name string) {
		t.Helper()
		publish(t, e, p)
		if files := output.Files(t, "fleet"); files["hub/applications/argocd/"+app+"/flux-system_configmap_"+name+".yaml"] == "" {
			t.Errorf("%s does not have %s among %q", app, name, slices.Sorted(maps.Keys(files)))
		}
	}
	want("range", "branch")
	library.Git(t, "tag", "1.2.0", tagged)
	want("range", "tag")
	want("head", "main")
	source.Git(t, "symbolic-ref", "HEAD", "refs/heads/develop")
	want("head", "develop")
}
