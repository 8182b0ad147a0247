package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/test/cluster"
)

const shardLabel = "sharding.fluxcd.io/key"

// awaitPlans waits until a controller reports on just these plans.
func awaitPlans(t team, controller *cluster.Controller, names ...string) {
	t.Helper()
	cluster.Eventually(t, func() error {
		var got []string
		for series := range controller.Metrics(t) {
			if rest, ok := strings.CutPrefix(series, `renderplan_plan_ready{name="`); ok {
				got = append(got, rest[:strings.IndexByte(rest, '"')])
			}
		}
		if slices.Sort(got); !slices.Equal(got, names) {
			return fmt.Errorf("the controller runs %v, want %v", got, names)
		}
		return nil
	})
}

func postPush(t team, controller *cluster.Controller, repository, token string) {
	t.Helper()
	body := fmt.Sprintf(`{"ref":"refs/heads/main","project":{"git_http_url":%q}}`, repository)
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, controller.WebhookURL, strings.NewReader(body))
	t.must(err)
	req.Header = http.Header{"X-Gitlab-Event": {"Push Hook"}, "X-Gitlab-Token": {token}}
	resp, err := http.DefaultClient.Do(req)
	t.must(err)
	t.must(resp.Body.Close())
	t.equal("the webhook's answer", http.StatusAccepted, resp.StatusCode)
}

func TestShardsAndReplicas(test *testing.T) {
	test.Parallel()
	t := newTeam(test, cluster.New(test))
	server, repo := t.shopRepo()
	start := func(shard string) *cluster.Controller {
		return t.cluster.Controller(t, cluster.ControllerOptions{Args: []string{
			"--leader-elect", "--leader-election-retry-period", "200ms", "--watch-label-selector", shardLabel + "=" + shard,
		}})
	}
	hook := t.webhook("hook", "token")
	planOf := func(shard string) *v1alpha1.RenderPlan {
		return t.plan(repo.URL, func(rp *v1alpha1.RenderPlan) {
			rp.Name, rp.Labels = shard, map[string]string{shardLabel: shard}
			rp.Spec.Output.Git.Branch, rp.Spec.Source.Webhook = shard, hook
		})
	}

	t.Log("Each shard has a leader of its own, and runs only its plans.")
	stray, one, two := planOf("stray"), planOf("one"), planOf("two")
	first, second := start("one"), start("two")
	t.wait(one, cluster.Ready)
	t.wait(two, cluster.Ready)
	awaitPlans(t, first, "one")
	awaitPlans(t, second, "two")

	t.Log("A replica that does not lead takes a webhook for any shard.")
	standby := start("one")
	commit := repo.Commit(t, "main", "Promote", t.promote("2.0.0"))
	postPush(t, standby, repo.URL, "token")
	t.wait(one, cluster.Rendered(commit))
	t.wait(two, cluster.Rendered(commit))
	awaitPlans(t, standby)
	t.reload(stray)
	t.equal("the status of a plan in neither shard", v1alpha1.RenderPlanStatus{ObservedGeneration: -1}, stray.Status)

	t.Log("A plan follows its label.")
	t.edit(two, func() { two.Labels[shardLabel] = "one" })
	awaitPlans(t, first, "one", "two")
	awaitPlans(t, second)

	t.Log("SIGTERM in a run leaves no worker and no failure, and the standby takes over.")
	release := hang(server)
	server.ResetCounts()
	commit = repo.Commit(t, "main", "Promote again", t.promote("3.0.0"))
	postPush(t, second, repo.URL, "token")
	cluster.Eventually(t, func() error {
		if server.Counts().Lists == 0 {
			return errors.New("no run has begun")
		}
		return nil
	})
	t.must(first.Stop())
	if first.Lingers() {
		t.Error("a worker has outlived its controller")
	}
	for _, rp := range []*v1alpha1.RenderPlan{one, two} {
		t.reload(rp)
		t.equal("conditions", []string{"Ready=True/Succeeded"}, states(rp))
	}
	release()
	t.wait(one, cluster.Rendered(commit))
	t.wait(two, cluster.Rendered(commit))
	awaitPlans(t, standby, "one", "two")
}
