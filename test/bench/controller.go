package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/test/cluster"
	"renderplan.dev/renderplan/test/fleet"
	"renderplan.dev/renderplan/test/gittest"
)

const plans = 500

// controller runs one plan for each of 500 apps of one repository, all to one branch of another.
func (b *bench) controller() error {
	ctx, cancel := context.WithTimeout(context.Background(), 15*time.Minute)
	defer cancel()
	files := fleet.Files(plans)
	source, err := b.repo(files)
	if err != nil {
		return err
	}
	c, err := cluster.Start()
	if err != nil {
		return err
	}
	defer c.Stop() //nolint:errcheck // The figures are printed by then.
	if err := b.applyPlans(ctx, c, source); err != nil {
		return err
	}

	b.server.ResetCounts()
	start := time.Now()
	controller, err := c.StartController(ctx, cluster.ControllerOptions{Binary: b.binary})
	if err != nil {
		return err
	}
	defer controller.Close() //nolint:errcheck // As above.
	if err := allRendered(ctx, c, source.Tip("main")); err != nil {
		return err
	}
	row("Controller, 500 plans: all Ready", "%6.2f s", time.Since(start).Seconds())
	counts := b.server.Counts()
	row("  requests", "%6d pushes, %d lists, %d fetches", counts.Pushes, counts.Lists, counts.Fetches)
	row("  CPU time without the workers", "%6.2f s", cpuSeconds(controller.PID))

	const file = "apps/app007/overlays/prod/patch.yaml"
	commit, err := source.Write(gittest.Change{Branch: "main", Message: "Change", Files: map[string]string{file: strings.Replace(files[file], "500m", "600m", 1)}})
	if err != nil {
		return err
	}
	start = time.Now()
	if err := wakeAll(ctx, controller, source); err != nil {
		return err
	}
	if err := allRendered(ctx, c, commit); err != nil {
		return err
	}
	row("  all at the next commit, by webhook", "%6.2f s", time.Since(start).Seconds())
	time.Sleep(40 * time.Second) // idle workers retire
	row("  memory at rest", "%6d MiB", residentMiB(controller.PID))
	return nil
}

func (b *bench) applyPlans(ctx context.Context, c *cluster.Cluster, source *gittest.Repo) error {
	output, err := b.repo(nil)
	if err != nil {
		return err
	}
	if err := c.Install(ctx); err != nil {
		return err
	}
	text := fmt.Appendf(nil, "apiVersion: v1\nkind: Secret\nmetadata: {name: hook, namespace: default}\nstringData: {token: %s}\n", hookToken)
	for i := range plans {
		text = fmt.Appendf(text, `---
apiVersion: renderplan.dev/v1alpha1
kind: RenderPlan
metadata: {name: app%03[1]d, namespace: default}
spec:
  interval: 1h
  source: {url: %q, ref: {branch: main}, webhook: {secretRef: {name: hook}}}
  targets: [{path: apps/app%03[1]d/overlays/*}]
  output: {git: {url: %[3]q, branch: main}}
`, i, source.URL, output.URL)
	}
	return c.Apply(ctx, text)
}

const hookToken = "benchmark"

// wakeAll sends a push webhook, as GitLab would.
func wakeAll(ctx context.Context, controller *cluster.Controller, source *gittest.Repo) error {
	body := fmt.Sprintf(`{"object_kind":"push","ref":"refs/heads/main","project":{"git_http_url":%q}}`, source.URL)
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, controller.WebhookURL, strings.NewReader(body))
	if err != nil {
		return err
	}
	req.Header = http.Header{"Content-Type": {"application/json"}, "X-Gitlab-Event": {"Push Hook"}, "X-Gitlab-Token": {hookToken}}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	if resp.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("the webhook got %s", resp.Status)
	}
	return errors.Join(err, resp.Body.Close())
}

func allRendered(ctx context.Context, c *cluster.Cluster, commit string) error {
	for {
		var list v1alpha1.RenderPlanList
		if err := c.Client.List(ctx, &list); err != nil {
			return err
		}
		if !slices.ContainsFunc(list.Items, func(rp v1alpha1.RenderPlan) bool { return !cluster.Rendered(commit)(&rp) }) {
			return nil
		}
		time.Sleep(time.Second)
	}
}
