//go:build linux

package faults

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/internal/plan"
	"renderplan.dev/renderplan/internal/publish/forge/forgetest"
	"renderplan.dev/renderplan/test/cluster"
	"renderplan.dev/renderplan/test/gittest"
)

// A saboteur breaks one chosen request of a run.
type saboteur struct {
	mu           sync.Mutex
	seen, target int
	fault        gittest.Fault
}

// arm chooses the nth request from now, or none for 0, and returns how many there have been since the last call.
func (b *saboteur) arm(nth int, fault gittest.Fault) (seen int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	seen, b.seen, b.target, b.fault = b.seen, 0, nth, fault
	return seen
}

// next counts a request, and tells whether and how to break it.
func (b *saboteur) next() (gittest.Fault, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.seen++
	return b.fault, b.seen == b.target
}

func (b *saboteur) serve(w http.ResponseWriter, r *http.Request, server http.Handler) {
	if fault, due := b.next(); due {
		fault.Serve(w, r, server)
		return
	}
	server.ServeHTTP(w, r)
}

// A trial is one kind of plan, whose requests a saboteur sees.
type trial struct {
	option option
	// check looks at the outputs when the plan is Ready at a source commit, and may then act as others would.
	check func(rp *v1alpha1.RenderPlan, commit string)
}

func TestFaultsAtRandomRequests(t *testing.T) {
	t.Parallel()
	sh := newShard(t)
	sh.start(t, "--min-retry-delay=20ms")
	var injected atomic.Int64
	var trials sync.WaitGroup
	for name, prepare := range map[string]func(*scene, *saboteur) trial{
		"SSH": overSSH, "pull request": byPullRequest, "OCI": toRegistry, "Promoter": forPromoter, "followed": followingFlux,
	} {
		trials.Go(func() {
			t.Run(name, func(t *testing.T) {
				s, b := newScene(t), &saboteur{}
				s.endure(sh, b, prepare(s, b), seeded(t), scale(4, 210), &injected)
			})
		})
	}
	trials.Wait()
	t.Logf("%d faults injected in all", injected.Load())
}

// endure publishes one version after another, each through a fault, with no help but the controller's retries.
func (s *scene) endure(sh shard, b *saboteur, tr trial, random *rand.Rand, faults int, injected *atomic.Int64) {
	s.intrude(shop)
	commit := s.advance()
	rp := s.apply(sh, shop, tr.option)
	shared.Wait(s.t, rp, cluster.Rendered(commit))
	tr.check(rp, commit)
	publish := func(nth int, fault gittest.Fault) (requests int) {
		b.arm(nth, fault)
		commit := s.advance()
		s.announce(rp)
		shared.Wait(s.t, rp, cluster.Rendered(commit))
		requests = b.arm(0, 0)
		if tr.check(rp, commit); s.t.Failed() {
			s.t.Fatalf("at version %d, with fault %d at request %d", s.version, fault, nth)
		}
		return requests
	}
	kinds := []gittest.Fault{gittest.Refuse, gittest.Lose, gittest.Cut, gittest.Truncate}
	usual := publish(0, 0)
	for struck := 0; struck < faults; {
		// Some runs make a few more requests, as when they open a pull request.
		if nth := 1 + random.IntN(usual+usual/8); publish(nth, kinds[random.IntN(len(kinds))]) >= nth {
			struck++
			injected.Add(1)
		}
	}
	s.t.Logf("%d faults in %d versions, at up to %d requests a run", faults, s.version, usual)
}

// sabotage gives the saboteur the requests to the Git server and the registry.
func (s *scene) sabotage(b *saboteur) {
	s.meddle(func(_ step, w http.ResponseWriter, r *http.Request, server http.Handler) { b.serve(w, r, server) })
}

func (s *scene) secret(data map[string]string) *v1alpha1.SecretRef {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: uniqueName()}, StringData: data}
	s.create(secret)
	return &v1alpha1.SecretRef{Name: secret.Name}
}

// onBranch wants each version pushed exactly once. Now and then someone else commits too.
func (s *scene) onBranch(rp *v1alpha1.RenderPlan, _ string) {
	s.wantHistory(shop, upTo(s.version)...)
	if tip := s.output.Tip(s.branch); rp.Status.Output.Commit != tip {
		s.t.Errorf("status.output.commit is %s, want %s", rp.Status.Output.Commit, tip)
	}
	if s.version%10 == 3 {
		s.intrude(shop)
	}
}

// onProposed returns a check for a plan that proposes on another branch. At every third
// version it fast-forwards the scene's branch, which the plan itself must never move.
func (s *scene) onProposed(branch func() string, merged func()) func() {
	var audited, base string
	return func() {
		if audited == "" {
			base = s.output.Tip(s.branch)
			audited = base
		}
		tip := s.output.Tip(branch())
		s.auditPush(audited, tip)
		audited = tip
		s.wantHistory(shop, upTo(s.version)...)
		if now := s.output.Tip(s.branch); now != base {
			s.t.Errorf("the plan moved %s from %s to %s", s.branch, base, now)
		}
		if s.version%3 == 0 {
			base = tip
			s.reset(s.output, s.branch, tip)
			merged()
		}
	}
}

func overSSH(s *scene, b *saboteur) trial {
	address, secret := s.serveSSH(b)
	return trial{check: s.onBranch, option: func(s *scene, spec *v1alpha1.RenderPlanSpec) {
		spec.Output.Git.URL, spec.Output.Git.SecretRef = address, s.secret(secret)
	}}
}

func toRegistry(s *scene, b *saboteur) trial {
	s.sabotage(b)
	s.t.Cleanup(func() { s.wantArtifacts(upTo(s.version)...) })
	return trial{
		option: func(s *scene, spec *v1alpha1.RenderPlanSpec) {
			withRegistry(s, spec)
			spec.Output.Git = nil
		},
		check: func(_ *v1alpha1.RenderPlan, commit string) {
			if tagged := s.registry.tagged(); !strings.HasSuffix(revisionOf(tagged[len(tagged)-1]), commit) {
				s.t.Errorf("the plan is Ready, but the registry does not hold version %d", s.version)
			}
		},
	}
}

func byPullRequest(s *scene, b *saboteur) trial {
	s.sabotage(b)
	api := forgetest.GitHub(s.t, "shop/output", nil)
	s.output = s.git.Repo(s.t, "shop/output")
	address, err := url.Parse(api.URL)
	must(s.t, err)
	forge := httputil.NewSingleHostReverseProxy(address)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { b.serve(w, r, forge) }))
	s.t.Cleanup(front.Close)

	proposed := s.onProposed(func() string { return api.Pulls()[0].Head }, func() {
		api.Change(len(api.Pulls()), func(p *forgetest.Pull) { p.Closed, p.Merged = time.Now(), true })
	})
	return trial{
		option: func(s *scene, spec *v1alpha1.RenderPlanSpec) {
			spec.Output.Git.PullRequest = &v1alpha1.PullRequest{
				Provider: "github", APIURL: front.URL + "/api/v3", SecretRef: s.secret(map[string]string{"username": "bot", "password": api.Token}),
			}
		},
		check: func(_ *v1alpha1.RenderPlan, commit string) {
			pulls := api.Pulls()
			if want := (s.version + 2) / 3; len(pulls) != want || !pulls[want-1].Closed.IsZero() || !strings.Contains(pulls[want-1].Body, commit[:7]) {
				s.t.Fatalf("want %d pull requests, the last one open and about %s; got %d, ending in %+v", want, commit, len(pulls), pulls[max(0, len(pulls)-1):])
			}
			proposed()
		},
	}
}

// promoterMetadata is the one file that a plan writes outside its path.
const promoterMetadata = "hydrator.metadata"

func forPromoter(s *scene, b *saboteur) trial {
	s.sabotage(b)
	next := s.branch + "-next"
	proposed := s.onProposed(func() string { return next }, func() {})
	s.unaudited = promoterMetadata
	return trial{
		option: func(_ *scene, spec *v1alpha1.RenderPlanSpec) { spec.Output.Git.Promoter = &v1alpha1.Promoter{} },
		check: func(_ *v1alpha1.RenderPlan, commit string) {
			note, file := s.output.Git(s.t, "notes", "--ref="+promoterMetadata, "show", next), s.output.Git(s.t, "show", next+":"+promoterMetadata)
			if !strings.Contains(note, commit) || !strings.Contains(file, commit) {
				s.t.Errorf("the note %s and the file %s must both name %s", note, file, commit)
			}
			proposed()
		},
	}
}

// followingFlux reaches the targets through Kustomizations, and the stable one in another repository.
// When a fault strikes there, that one keeps its files and the others are published.
func followingFlux(s *scene, b *saboteur) trial {
	s.sabotage(b)
	library := s.git.Repo(s.t, "library")
	library.Commit(s.t, "main", "Start", map[string]string{"apps/stable/stable.yaml": objects(0)["stable/stable"]})

	entry, source := map[string]string{}, map[string]string{}
	add := func(group, kind, name, spec string) {
		text := fmt.Sprintf("apiVersion: %s/v1\nkind: %s\nmetadata:\n  name: %s\n  namespace: flux-system\nspec:\n  interval: 1h\n%s", group, kind, name, spec)
		entry["prod/entry/flux-system_"+strings.ToLower(kind)+"."+group+"_"+name+".yaml"], source["cluster/"+name+".yaml"] = text, text
	}
	for name, repo := range map[string]*gittest.Repo{"flux-system": s.source, "library": library} {
		add("source.toolkit.fluxcd.io", "GitRepository", name, "  url: "+repo.URL+"\n  ref:\n    branch: main\n")
	}
	target := v1alpha1.Target{Path: "cluster", Into: "prod", Flux: &v1alpha1.FluxTarget{}}
	s.directories = "settings " + plan.Target{Spec: target}.SettingsDigest() + "\ndirectory prod/entry source cluster cluster prod\n"
	for _, app := range [][2]string{{"cart", "flux-system"}, {"stable", "library"}, {"web", "flux-system"}} {
		add("kustomize.toolkit.fluxcd.io", "Kustomization", app[0], "  prune: true\n  path: apps/"+app[0]+"\n  sourceRef:\n    kind: GitRepository\n    name: "+app[1]+"\n")
		s.directories += fmt.Sprintf("directory prod/kustomizations/flux-system/%[1]s object cluster#Kustomization/flux-system/%[1]s cluster prod\n", app[0])
	}
	s.source.Commit(s.t, "main", "Add the cluster", source)
	s.render = func(version int) map[string]string {
		files := maps.Clone(entry)
		for name, text := range render(version) {
			files["prod/kustomizations/flux-system/"+name] = text
		}
		return files
	}
	return trial{
		option: func(_ *scene, spec *v1alpha1.RenderPlanSpec) {
			spec.Targets, spec.OnTargetError = []v1alpha1.Target{target}, v1alpha1.TargetErrorKeepPublished
			spec.Build.Remotes = []v1alpha1.Remote{{Prefix: library.URL}}
		},
		check: func(rp *v1alpha1.RenderPlan, commit string) {
			s.onBranch(rp, commit)
			library.Commit(s.t, "main", "Make the next run fetch", map[string]string{"README.md": commit})
		},
	}
}
