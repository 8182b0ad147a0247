package remotes

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func TestChartsRenderAsKustomizeDoes(t *testing.T) {
	hosts := newChartHosts(t)
	for _, version := range []string{"1.0.0", "1.1.0+build.7", "2.0.0-rc.1"} {
		hosts.release(t, "web", version)
	}
	const overlay = `
-- app/kustomization.yaml --
namespace: shop
namePrefix: prod-
resources: [../base]
patches: [{target: {kind: Deployment}, patch: '[{"op": "add", "path": "/spec/paused", "value": true}]'}]
-- base/prod.yaml --
settings: {colour: red}
`
	const charts = `-- base/kustomization.yaml --
helmCharts:
- {name: web, %[1]s version: 1.0.0, releaseName: a, includeCRDs: true, skipTests: true, valuesInline: {replicas: 3, settings: {size: null}}}
- {name: web, %[1]s version: ^1.0.0, releaseName: b, namespace: own, skipHooks: true, valuesFile: prod.yaml, apiVersions: [monitoring.coreos.com/v1]}
- {name: web, %[1]s devel: true, releaseName: c, additionalValuesFiles: [prod.yaml], valuesFile: charts/web/values-large.yaml, valuesInline: {sidecar: {enabled: false}}}
`
	for name, archive := range map[string]string{
		"local": fmt.Sprintf(charts, "") + chart("base/charts/web", "web"),
		"HTTP":  fmt.Sprintf(charts, "repo: '"+hosts.http+"',"),
		"OCI":   fmt.Sprintf(charts, "repo: '"+hosts.oci+"',"),
	} {
		t.Run(name, func(t *testing.T) {
			wantAsKustomize(t, overlay+archive).want(t, 0, "# The autoscaler takes over from here.")
		})
	}
}

func TestChartTargetRendersAsHelmDoes(t *testing.T) {
	hosts := newChartHosts(t)
	hosts.release(t, "db", "1.0.0")
	hosts.release(t, "queue", "2.0.0")
	archive := chart("lib", "lib") + `
-- app/Chart.yaml --
apiVersion: v2
name: app
version: 1.0.0
dependencies:
- {name: db, version: 1.x, repository: '` + hosts.http + `'}
- {name: queue, version: 2.x, repository: '` + hosts.oci + `'}
- {name: lib, version: '*', repository: 'file://../lib'}
-- app/prod.yaml --
db: {replicas: 2}
queue: {replicas: 2}
-- app/templates/cluster.yaml --
` + configMap("cluster", "version: {{ .Capabilities.KubeVersion }}")
	dir := filepath.Join(write(t, archive), "app")
	helm(t, "dependency", "update", dir, "--plain-http")
	want := helm(t, "template", "shop", dir, "--namespace", "prod", "--kube-version", "1.33.1", "-f", filepath.Join(dir, "prod.yaml"), "--set", "queue.replicas=5")
	lock, err := os.ReadFile(filepath.Join(dir, "Chart.lock"))
	if err != nil {
		t.Fatal(err)
	}
	hosts.release(t, "db", "1.1.0")
	hosts.release(t, "queue", "2.1.0")

	p := newProject(t, archive+"-- app/Chart.lock --\n"+string(lock), fmt.Sprintf(
		"targets: [{path: app, helm: {releaseName: shop, namespace: prod, keepHooks: true, valuesFiles: [prod.yaml], values: {queue: {replicas: 5}}}}]\n"+
			"build: {helm: {kubeVersion: 1.33.1}, remotes: [{prefix: %q}, {prefix: %q}]}", hosts.http, hosts.oci))
	wantSameObjects(t, want, p.run(t, "render").want(t, 0).stdout)
}

func TestRemoteChartTarget(t *testing.T) {
	hosts := newChartHosts(t)
	hosts.release(t, "web", "1.0.0")
	hosts.release(t, "web", "1.1.0")
	const values = "-- envs/prod.yaml --\nsettings: {colour: red}\n"
	want := helm(t, "template", "shop", filepath.Join(hosts.dir, "web-1.0.0.tgz"), "--include-crds", "--skip-tests",
		"--set", "replicas=9", "-f", filepath.Join(write(t, values), "envs/prod.yaml"))
	for _, repo := range []string{hosts.http, hosts.oci} {
		p := newProject(t, values, fmt.Sprintf("targets:\n- helm: {chart: {repo: %[1]q, name: web, version: 1.0.0}, releaseName: shop, includeCRDs: true, "+
			"valuesFiles: [values-large.yaml, /envs/prod.yaml]}\nbuild: {remotes: [{prefix: %[1]q}]}\nchecks: {schemas: Skip}", repo))
		wantSameObjects(t, want, p.run(t, "render").want(t, 0).stdout)

		p.publish(t)
		p.spec = strings.Replace(p.spec, "1.0.0", "1.1.0", 1)
		p.publish(t)
		if got := p.Files(t, "rendered")["web/default_deployment.apps_shop-web.yaml"]; !strings.Contains(got, `version: "1.1.0"`) {
			t.Errorf("after the upgrade:\n%s", got)
		}
		p.run(t, "verify").want(t, 0)

		p.spec = strings.Replace(p.spec, "/envs/", "envs/", 1)
		p.run(t, "render").want(t, 2, "target chart:web", "the chart has no values file envs/prod.yaml", "start its path with a slash")
		p.spec = strings.Replace(p.spec, "- helm:", "- path: envs\n  helm:", 1)
		p.run(t, "render").want(t, 2, "set exactly one of path and helm.chart")
	}
}

// wantSameObjects compares two streams, in any order.
func wantSameObjects(t *testing.T, fromHelm, ours string) {
	t.Helper()
	anyOrder := cmpopts.SortSlices(func(a, b object) bool { return fmt.Sprint(a) < fmt.Sprint(b) })
	if diff := cmp.Diff(objects(t, fromHelm), objects(t, ours), anyOrder); diff != "" {
		t.Errorf("-helm +renderplan:\n%s", diff)
	}
}

// Helm takes its default from the Kubernetes client that it is built with.
func TestDefaultKubeVersion(t *testing.T) {
	module, err := os.ReadFile("../../go.mod")
	if err != nil {
		t.Fatal(err)
	}
	minor := regexp.MustCompile(`k8s.io/client-go v0\.(\d+)`).FindSubmatch(module)[1]
	dir := write(t, "-- kustomization.yaml --\nhelmCharts: [{name: c}]\n-- charts/c/Chart.yaml --\n{apiVersion: v2, name: c, version: 1.0.0}\n"+
		"-- charts/c/templates/c.yaml --\n"+configMap("c", "version: {{ .Capabilities.KubeVersion }}"))
	renderplan(t, "render", dir).want(t, 0, fmt.Sprintf("version: v1.%s.0\n", minor))
}

func TestUnstableChart(t *testing.T) {
	p := newProject(t, `
-- app/kustomization.yaml --
helmCharts: [{name: c}]
-- app/charts/c/Chart.yaml --
{apiVersion: v2, name: c, version: 1.0.0}
-- app/charts/c/templates/c.yaml --
# Rendered at {{ now }}
`+configMap("c", "size: small\n  token: t{{ randAlphaNum 16 }}\n  year: 'in {{ now | date \"2006\" }}'"), permitting())
	refusal := p.run(t, "publish").want(t, 2, "data.token", "data.year")
	if p.Tip("rendered") != "" {
		t.Error("the unstable chart was published")
	}

	_, filters, _ := strings.Cut(refusal.stderr, "changeFilters:")
	p.spec += "\nchangeFilters:" + filters
	first := p.publish(t)
	if again := p.publish(t, "--no-cache"); !first.Changed || again.Changed || again.Built != 1 {
		t.Errorf("published %+v, then %+v", first, again)
	}

	before := p.Files(t, "rendered")["app/configmap_c.yaml"]
	const template = "app/charts/c/templates/c.yaml"
	p.Commit(t, "main", "Grow", map[string]string{template: strings.Replace(p.Files(t, "main")[template], "small", "large", 1)})
	p.publish(t)
	if after := p.Files(t, "rendered")["app/configmap_c.yaml"]; after == before || after != strings.Replace(before, "small", "large", 1) {
		t.Errorf("before:\n%safter:\n%s", before, after)
	}
}

func TestSettersReachChartsUnderEveryNamespace(t *testing.T) {
	p := newProject(t, chart("base/charts/web", "web")+`
-- app/kustomization.yaml --
resources: [../a, ../b]
-- a/kustomization.yaml --
{namespace: a, resources: [../base]}
-- b/kustomization.yaml --
{namespace: b, resources: [../base]}
-- base/kustomization.yaml --
resources: [plain.yaml]
helmCharts:
- name: web
  skipHooks: true
  valuesFile: prod.yaml
  valuesInline:
    replicas: 1 # kpt-set: ${count}
-- base/prod.yaml --
sidecar: {enabled: false}
settings:
  colour: red # kpt-set: ${colour}
-- base/plain.yaml --
`+configMap("plain", "colour: red # kpt-set: ${colour}")+`
-- base/charts/web/templates/all.yaml --
apiVersion: v1
kind: ConfigMap
metadata: {name: web, namespace: {{ .Release.Namespace }}}
data: {summary: {{ .Values.replicas }} {{ .Values.settings.colour }}}
`, permitting()+"\nsetters: [{name: count, value: '4'}, {name: colour, value: green}]")
	var got []string
	for _, o := range objects(t, p.run(t, "render").want(t, 0).stdout) {
		got = append(got, fmt.Sprint(o["metadata"].(object)["namespace"], o["data"]))
	}
	slices.Sort(got)
	if diff := cmp.Diff([]string{"amap[colour:green]", "amap[summary:4 green]", "bmap[colour:green]", "bmap[summary:4 green]"}, got); diff != "" {
		t.Error(diff)
	}
}
