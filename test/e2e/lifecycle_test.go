package e2e

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/test/cluster"
	"renderplan.dev/renderplan/test/gittest"
)

// The scenarios run one after another, so that each can tell its own share of the metrics.
func TestLifecycle(t *testing.T) {
	t.Parallel()
	c := cluster.New(t)
	controller := c.Controller(t, cluster.ControllerOptions{Unprivileged: true, Args: []string{"--min-retry-delay", "50ms"}})
	for name, scenario := range map[string]func(team){
		"a run writes the status twice":       statusWrites,
		"idle runs write nothing":             func(t team) { idle(t, controller) },
		"forceAt builds everything once":      func(t team) { force(t, controller) },
		"a good commit mends a broken one":    brokenCommit,
		"a broken target keeps its files":     brokenTarget,
		"a passing fault is retried":          retry,
		"a run has a timeout":                 timeout,
		"an invalid plan stalls":              stall,
		"a ConfigMap's change is rendered":    configMap,
		"a suspended plan rests":              suspend,
		"an approval releases deletions":      approve,
		"a moved output is warned of":         move,
		"deleting leaves the files":           deleteOrphan,
		"deleting removes the files":          deleteFiles,
		"deleting a suspended plan":           deleteSuspended,
		"deleting a plan without its Secret":  deleteWithoutSecret,
		"deleting waits for a failing remote": deleteRefused,
	} {
		t.Run(name, func(t *testing.T) { scenario(newTeam(t, c)) })
	}
}

func often(rp *v1alpha1.RenderPlan) {
	rp.Spec.Interval = &metav1.Duration{Duration: 100 * time.Millisecond}
}

// awaitRuns returns after a plan that runs often has ended two more runs. Each lists the source and the output.
func awaitRuns(t team, server *gittest.Server) {
	t.Helper()
	goal := server.Counts().Lists + 7
	cluster.Eventually(t, func() error {
		if lists := server.Counts().Lists; lists < goal {
			return fmt.Errorf("%d lists of %d", lists, goal)
		}
		return nil
	})
}

func statusWrites(t team) {
	_, repo := t.shopRepo()
	rp := t.plan(repo.URL, nil)
	watch, err := t.cluster.Client.Watch(t.Context(), &v1alpha1.RenderPlanList{}, client.InNamespace(t.namespace),
		&client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: rp.ResourceVersion}})
	t.must(err)
	defer watch.Stop()
	next := func() []string { return states(receive(t, watch.ResultChan()).Object.(*v1alpha1.RenderPlan)) }

	t.equal("first write", []string{"Reconciling=True/Progressing", "Ready=Unknown/Progressing"}, next())
	t.equal("second write", []string{"Ready=True/Succeeded"}, next())

	repo.Commit(t, "main", "Promote", t.promote("2.0.0"))
	t.request(rp)
	t.equal("our annotation", []string{"Ready=True/Succeeded"}, next())
	t.equal("first write for a new commit", []string{"Reconciling=True/Progressing", "Ready=True/Succeeded"}, next())
	t.equal("second write for a new commit", []string{"Ready=True/Succeeded"}, next())
}

func idle(t team, controller *cluster.Controller) {
	server, repo := t.shopRepo()
	rp := t.plan(repo.URL, often)
	t.wait(rp, cluster.Ready)
	awaitRuns(t, server)
	t.reload(rp)
	version, counts, before := rp.ResourceVersion, server.Counts(), controller.Metrics(t)

	awaitRuns(t, server)
	t.reload(rp)
	after := controller.Metrics(t)
	t.equal("resourceVersion", version, rp.ResourceVersion)
	t.equal("fetches and pushes", []int{counts.Fetches, 1}, []int{server.Counts().Fetches, server.Counts().Pushes})
	// A patch that changes nothing would leave the resourceVersion as it is.
	patches := fmt.Sprintf(`rest_client_requests_total{code="200",host=%q,method="PATCH"}`, strings.Trim(strings.TrimPrefix(t.cluster.Config.Host, "https:"), "/"))
	const idleRuns = `renderplan_runs_total{result="idle"}`
	if before[patches] == 0 || after[patches] != before[patches] || after[idleRuns] <= before[idleRuns] {
		t.Errorf("patches went from %v to %v, and idle runs from %v to %v", before[patches], after[patches], before[idleRuns], after[idleRuns])
	}
	t.events("Published")
}

func force(t team, controller *cluster.Controller) {
	_, repo := t.shopRepo()
	rp := t.plan(repo.URL, nil)
	t.wait(rp, cluster.Ready)
	builtAndReused := func(act func()) []float64 {
		const built, reused = `renderplan_targets_total{result="built"}`, `renderplan_targets_total{result="reused"}`
		before := controller.Metrics(t)
		act()
		after := controller.Metrics(t)
		return []float64{after[built] - before[built], after[reused] - before[reused]}
	}
	t.equal("targets when forced", []float64{2, 0}, builtAndReused(func() {
		t.must(t.cluster.Annotate(t.Context(), rp, meta.ForceRequestAnnotation, "now"))
		t.wait(rp, func(rp *v1alpha1.RenderPlan) bool { return rp.Status.LastHandledForceAt == "now" })
	}))
	t.equal("targets after one overlay's change", []float64{1, 1}, builtAndReused(func() {
		repo.Commit(t, "main", "Promote", t.promote("2.0.0"))
		t.request(rp)
	}))
	all := fmt.Sprint(controller.Metrics(t))
	for _, series := range []string{
		`renderplan_stage_duration_seconds_count{stage="publish"}`, "renderplan_push_retries_total:", "renderplan_worker_restarts_total:",
	} {
		t.contains(all, series)
	}
}

func brokenCommit(t team) {
	server, repo := t.shopRepo()
	rp := t.plan(repo.URL, often)
	t.wait(rp, cluster.Ready)
	published := rp.Status

	repo.Commit(t, "main", "Lose a file", nil, "base/service.yaml")
	t.wait(rp, cluster.Failed(fault.BuildFailed))
	t.contains(readyMessage(rp), "service.yaml")
	awaitRuns(t, server)
	t.reload(rp)
	t.equal("the branch", published.Output.Commit, repo.Tip("rendered"))
	t.equal("the status of the output", published.Output, rp.Status.Output)
	t.equal("the published revision", published.SourceRevision, rp.Status.SourceRevision)

	t.wait(rp, cluster.Rendered(repo.Commit(t, "main", "Bring it back", t.shop())))
	t.events("Published", "BuildFailed", "Recovered")
}

func brokenTarget(t team) {
	_, repo := t.shopRepo()
	rp := t.plan(repo.URL, func(rp *v1alpha1.RenderPlan) { rp.Spec.OnTargetError = v1alpha1.TargetErrorKeepPublished })
	t.wait(rp, cluster.Ready)
	const stagingOverlay = "overlays/staging/kustomization.yaml"
	want := repo.Files(t, "rendered")
	want[prodCart] = strings.Replace(want[prodCart], "cart:1.4.2", "cart:2.0.0", 1)

	change := t.promote("2.0.0")
	change[stagingOverlay] = "resources: [absent.yaml]\n"
	repo.Commit(t, "main", "Promote, and break staging", change)
	// The second run finds that nothing has moved, and must say the same.
	for range 2 {
		t.request(rp)
		t.equal("conditions", []string{"Ready=False/BuildFailed"}, states(rp))
		t.contains(readyMessage(rp), "target overlays/staging")
		t.equal("warnings", []string{"because a target failed, these directories stay as they are published: staging"}, rp.Status.Warnings)
		t.equal("the branch", want, repo.Files(t, "rendered"))
		t.equal("the status of the output", repo.Tip("rendered"), rp.Status.Output.Commit)
	}

	mended := repo.Commit(t, "main", "Mend staging", map[string]string{stagingOverlay: t.shop()[stagingOverlay]})
	t.request(rp)
	t.wait(rp, cluster.Rendered(mended))
	t.equal("warnings once it is mended", []string(nil), rp.Status.Warnings)
}

func retry(t team) {
	server, repo := t.shopRepo()
	server.Intercept(func(_ gittest.Kind, w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.WriteHeader(http.StatusServiceUnavailable)
	})
	rp := t.plan(repo.URL, nil)
	t.wait(rp, cluster.Failed(fault.GitOperationFailed))
	t.equal("conditions", []string{"Reconciling=True/ProgressingWithRetry", "Ready=False/GitOperationFailed"}, states(rp))
	server.Intercept(nil)
	t.wait(rp, cluster.Ready)
}

// hang makes a server hold every request until release.
func hang(server *gittest.Server) (release func()) {
	released := make(chan struct{})
	server.Intercept(func(_ gittest.Kind, w http.ResponseWriter, r *http.Request, git http.Handler) {
		select {
		case <-released:
			git.ServeHTTP(w, r)
		case <-r.Context().Done():
		}
	})
	return func() { close(released) }
}

func timeout(t team) {
	server, repo := t.shopRepo()
	hang(server)
	rp := t.plan(repo.URL, func(rp *v1alpha1.RenderPlan) { rp.Spec.Timeout = &metav1.Duration{Duration: 200 * time.Millisecond} })
	t.wait(rp, cluster.Failed(fault.Timeout))
}

func stall(t team) {
	_, repo := t.shopRepo()
	rp := t.plan("file://"+repo.Dir, nil)
	t.wait(rp, cluster.Failed(fault.InvalidPlan))
	t.equal("conditions", []string{"Stalled=True/InvalidPlan", "Ready=False/InvalidPlan"}, states(rp))
	t.edit(rp, func() { rp.Spec.Source.URL = repo.URL })
	t.wait(rp, cluster.Ready)
	t.equal("conditions", []string{"Ready=True/Succeeded"}, states(rp))
}

func configMap(t team) {
	_, repo := t.shopRepo()
	rp := t.plan(repo.URL, func(rp *v1alpha1.RenderPlan) {
		rp.Spec.Setters = []v1alpha1.Setter{{
			Name: "region", ValueFrom: &v1alpha1.ValueSource{ConfigMapKeyRef: v1alpha1.ConfigMapKeyRef{Name: "site", Key: "region"}},
		}}
	})
	t.wait(rp, cluster.Failed(fault.InvalidReference))
	for _, region := range []string{"north", "south"} {
		last := rp.Status.Output.Commit
		t.put(&corev1.ConfigMap{ObjectMeta: t.meta("site"), Data: map[string]string{"region": region}})
		t.wait(rp, func(rp *v1alpha1.RenderPlan) bool { return rp.Status.Output.Commit != last })
		t.contains(repo.Files(t, "rendered")[prodCart], "value: "+region+"\n")
	}
	t.must(t.cluster.Client.Delete(t.Context(), &corev1.ConfigMap{ObjectMeta: t.meta("site")}))
	t.wait(rp, cluster.Failed(fault.InvalidReference))
}

func suspend(t team) {
	server, repo := t.shopRepo()
	rp := t.plan(repo.URL, nil)
	t.wait(rp, cluster.Ready)
	t.edit(rp, func() { rp.Spec.Suspend = true })
	t.wait(rp, observed)

	server.ResetCounts()
	commit := repo.Commit(t, "main", "Promote", t.promote("2.0.0"))
	t.must(t.cluster.Annotate(t.Context(), rp, meta.ReconcileRequestAnnotation, "while suspended"))
	t.edit(rp, func() { often(rp) })
	t.wait(rp, observed)
	t.equal("requests to Git", gittest.Counts{}, server.Counts())

	t.edit(rp, func() { rp.Spec.Suspend = false })
	t.wait(rp, cluster.Rendered(commit))
	t.equal("the request", "while suspended", rp.Status.LastHandledReconcileAt)
}

func approve(t team) {
	_, repo := t.shopRepo()
	rp := t.plan(repo.URL, nil)
	t.wait(rp, cluster.Ready)
	commit := repo.Commit(t, "main", "Empty production by mistake", map[string]string{prodOverlay: "resources: []\n"})
	t.request(rp)
	t.equal("conditions", []string{"Ready=False/DeletionsHeld"}, states(rp))
	t.contains(repo.Files(t, "rendered")[prodCart], "kind: Deployment")

	digest := regexp.MustCompile(v1alpha1.ApproveAnnotation + `=([\w:]+)`).FindStringSubmatch(readyMessage(rp))
	if digest == nil {
		t.Fatalf("the message does not say how to approve: %s", readyMessage(rp))
	}
	t.must(t.cluster.Annotate(t.Context(), rp, v1alpha1.ApproveAnnotation, digest[1]))
	t.wait(rp, cluster.Rendered(commit))
	t.equal("production's Deployment", "", repo.Files(t, "rendered")[prodCart])
}

func move(t team) {
	_, repo := t.shopRepo()
	rp := t.plan(repo.URL, nil)
	t.wait(rp, cluster.Ready)
	first := rp.Status.Output.Location
	t.edit(rp, func() { rp.Spec.Source.URL = strings.TrimSuffix(repo.URL, ".git") })
	t.wait(rp, cluster.Ready)
	t.equal("warnings for another form of the URL", []string(nil), rp.Status.Warnings)

	t.edit(rp, func() { rp.Spec.Output.Git.Branch = "elsewhere" })
	t.wait(rp, cluster.Ready)
	repo.Commit(t, "main", "Promote", t.promote("2.0.0"))
	t.request(rp)
	t.equal("warnings a run later", []string{"the output has moved, and its old files were left at " + first}, rp.Status.Warnings)
	t.contains(repo.Files(t, "rendered")[prodCart], "cart:1.4.2\n")
	t.events("Published", "Published", "NewWarnings", "Published")
}
