package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/test/cluster"
	"renderplan.dev/renderplan/test/ports"
	"renderplan.dev/renderplan/test/services"
)

// alertsFire has Prometheus scrape a controller as the ServiceMonitor says, and evaluate the chart's rules.
// Each rule must be seen both firing and silent, which none can be with a metric that the controller lacks.
func alertsFire(t team) {
	objects := t.objects(t.run(services.Path(t, services.Helm), "template", "renderplan", chart, "--namespace", cluster.SystemNamespace, "--set",
		"image.repository=renderplan,metrics.serviceMonitor.enabled=true,metrics.prometheusRule.enabled=true,metrics.prometheusRule.for=0s"))
	rules, err := yaml.Marshal(objects["PrometheusRule renderplan-alerts"].Object["spec"])
	t.must(err)
	var monitor struct {
		Spec struct {
			Endpoints []struct {
				HonorLabels bool
				Relabelings []struct{ TargetLabel, Replacement string }
			}
		}
	}
	text, err := objects["ServiceMonitor renderplan-metrics"].MarshalJSON()
	t.must(err)
	t.must(json.Unmarshal(text, &monitor))
	endpoint := monitor.Spec.Endpoints[0]

	metrics, prometheus := ports.One(t).String(), ports.One(t).String()
	dir := t.dir(map[string]string{"rules.yaml": string(rules), "prometheus.yaml": fmt.Sprintf(`
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [rules.yaml]
scrape_configs:
- job_name: pods
  honor_labels: %t
  static_configs: [{targets: [%q], labels: {namespace: %s}}]
  relabel_configs: [{target_label: %s, replacement: %q}]
`, endpoint.HonorLabels, metrics, cluster.SystemNamespace, endpoint.Relabelings[0].TargetLabel, endpoint.Relabelings[0].Replacement)})
	cluster.Run(t, nil, services.Path(t, services.Prometheus), "--config.file", filepath.Join(dir, "prometheus.yaml"), "--web.listen-address", prometheus)

	var seen []string
	seen = append(seen, t.awaitAlerts(prometheus, "RenderPlanControllerDown: No replica of renderplan-system/renderplan is running plans.")...)

	_, repo := t.shopRepo()
	t.plan(repo.URL, nil)
	t.plan(repo.URL+"-absent", func(rp *v1alpha1.RenderPlan) { rp.Name = "broken" })
	t.plan(repo.URL+"-absent", func(rp *v1alpha1.RenderPlan) { rp.Name, rp.Spec.Suspend = "suspended", true })
	// The Git server has no forge's API.
	t.plan(repo.URL, func(rp *v1alpha1.RenderPlan) {
		rp.Name, rp.Spec.Output.Git.Branch = "previews", "previewed"
		rp.Spec.Source.SecretRef = t.secret("git", map[string][]byte{"username": []byte("bot"), "password": []byte("token")})
		t.must(yaml.UnmarshalStrict([]byte("pullRequests: {provider: gitea, apiURL: "+strings.TrimSuffix(repo.URL, "/shop.git")+"}"), &rp.Spec.Source))
	})
	t.cluster.Controller(t, cluster.ControllerOptions{Args: []string{"--leader-elect", "--metrics-bind-address", metrics}})
	seen = append(seen, t.awaitAlerts(prometheus,
		"RenderPlanNotReady: The plan "+t.namespace+"/broken is not Ready.",
		"RenderPlanPreviewsFailing: The plan "+t.namespace+"/previews cannot report on pull requests.")...)

	for _, rule := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(string(rules), -1) {
		t.contains(strings.Join(seen, "\n"), rule[1]+":")
	}
}

// awaitAlerts waits until just these alerts fire, given in order as "Name: summary", and returns them.
func (t team) awaitAlerts(prometheus string, want ...string) (firing []string) {
	t.Helper()
	cluster.Eventually(t, func() error {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+prometheus+"/api/v1/alerts", nil)
		t.must(err)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		defer func() { _ = response.Body.Close() }()
		var answer struct {
			Data struct {
				Alerts []struct{ Labels, Annotations map[string]string }
			}
		}
		if err := json.NewDecoder(response.Body).Decode(&answer); err != nil {
			return err
		}
		firing = nil
		for _, alert := range answer.Data.Alerts {
			firing = append(firing, alert.Labels["alertname"]+": "+alert.Annotations["summary"])
		}
		if slices.Sort(firing); !slices.Equal(firing, want) {
			return fmt.Errorf("the alerts are %q, want %q", firing, want)
		}
		return nil
	})
	return firing
}
