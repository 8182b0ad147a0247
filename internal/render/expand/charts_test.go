package expand_test

import (
	"bytes"
	"strings"
	"testing"

	"renderplan.dev/renderplan/internal/base/vfs"
)

const valuesFiles = `
-- prod.yaml --
replicas: 3
list: [p]
nested: {drop: null, file: yes}
-- extra.yaml --
replicas: 4
---
db: {enabled: true}
-- account.yaml --
{apiVersion: v1, kind: ServiceAccount, metadata: {name: plain}}
`

const inline = "valuesInline: {replicas: 2, list: [i], nested: {keep: null, inline: 1.50}, big: 31000000, flag: on, cache: {enabled: true}}"

func TestChartsMatchKustomize(t *testing.T) {
	for name, kustomization := range map[string]string{
		"defaults": "helmCharts: [{name: web}]",
		"values": `helmCharts:
- {name: web, releaseName: a, valuesFile: prod.yaml}
- {name: web, releaseName: b, ` + inline + `}
- {name: web, releaseName: c, valuesFile: prod.yaml, additionalValuesFiles: [extra.yaml], ` + inline + `}
- {name: web, releaseName: d, valuesFile: prod.yaml, valuesMerge: merge, ` + inline + `}
- {name: web, releaseName: e, valuesFile: absent.yaml, valuesMerge: replace, ` + inline + `}`,
		"options and order": `sortOptions: {order: fifo}
namespace: outer
namePrefix: p-
labels: [{pairs: {a: b}, includeSelectors: yes}]
resources: [account.yaml]
configMapGenerator: [{name: generated, literals: [a=b]}]
helmCharts:
- {name: web, releaseName: a, includeCRDs: true, skipTests: true, kubeVersion: v1.29.3-gke.1, apiVersions: ["a/v1,example.com/v1"]}
- {name: web, nameTemplate: '{{ "B" | lower }}', namespace: inner, skipHooks: true, debug: true, devel: true}`,
		"chartHome wins over repo": "helmGlobals: {chartHome: ./charts/}\nHelmCharts: [{name: web, repo: 'https://charts.invalid'}]",
		"deprecated":               "helmChartInflationGenerator: [{chartName: web, releaseName: old, releaseNamespace: unused, values: prod.yaml, valuesLocal: {replicas: 7}}]",
		"generator configuration": `namespace: outer
generators:
- generator.yaml
- |
  {apiVersion: builtin, kind: HelmChartInflationGenerator, metadata: {name: b}, name: web, releaseName: b}
-- generator.yaml --
{apiVersion: builtin, kind: HelmChartInflationGenerator, metadata: {name: a}, name: web, releaseName: a, valuesFile: prod.yaml}
---
{apiVersion: builtin, kind: ConfigMapGenerator, metadata: {name: a-web}, behavior: merge, literals: [more=1]}`,
		"build metadata": "buildMetadata: [originAnnotations, transformerAnnotations]\nnameSuffix: -x\nresources: [account.yaml]\nhelmCharts: [{name: web}]",
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld("-- kustomization.yaml --\n"+kustomization+valuesFiles).withChart(t, "charts/web")
			wantSame(t, w.oracle(t, "."), w.mustBuild(t, "."))
		})
	}
}

func TestChartsInheritEachIncludersNamespace(t *testing.T) {
	w := newWorld(`
-- top/kustomization.yaml --
resources: [../a, ../middle, ../b]
namespace: top
buildMetadata: [originAnnotations]
-- a/kustomization.yaml --
{namespace: a, namePrefix: a-, resources: [../middle]}
-- b/kustomization.yaml --
{namespace: b, namePrefix: b-, resources: [../middle]}
-- middle/kustomization.yaml --
resources: [../base]
-- base/kustomization.yaml --
resources: [plain.yaml]
helmCharts: [{name: web, skipHooks: true}]
-- base/plain.yaml --
`+configMap("plain")).withChart(t, "base/charts/web")
	var edited []string
	w.opts.Edit = func(name string, text []byte) ([]byte, error) {
		edited = append(edited, vfs.Display(name))
		return text, nil
	}
	wantSame(t, w.oracle(t, "top"), w.mustBuild(t, "top"))
	if got, want := strings.Join(edited, " "), "base/charts/web/charts/db/values.yaml base/charts/web/values.yaml base/plain.yaml"; got != want {
		t.Errorf("edited %s, want %s", got, want)
	}
}

func TestChartOutsideTheRoot(t *testing.T) {
	w := newWorld("-- app/kustomization.yaml --\nhelmGlobals: {chartHome: ../charts}\nhelmCharts: [{name: web}]\n").withChart(t, "charts/web")
	w.wantError(t, "app", "build.loadRestrictor")
	w.opts.Unrestricted = true
	wantSame(t, w.oracle(t, "app"), w.mustBuild(t, "app"))
}

func TestChartKeepsItsStyleAndTakesSetters(t *testing.T) {
	w := newWorld("-- kustomization.yaml --\r\n\uFEFFhelmCharts:\r\n- {name: web, valuesFile: prod.yaml}\r\ncommonAnnotations: {team: 'shop'}"+valuesFiles).withChart(t, "charts/web")
	w.opts.Edit = func(_ string, text []byte) ([]byte, error) {
		return bytes.ReplaceAll(text, []byte("replicas: 3"), []byte("replicas: 8")), nil
	}
	wantContains(t, w.mustBuild(t, "."), "  # Scaled by hand.\n  replicas: 8\n", "image: 'web:1'", "# Source: web/templates/config.yaml\n")
}

func TestSecondRendering(t *testing.T) {
	w := newWorld(`
-- kustomization.yaml --
helmCharts: [{name: c}]
-- charts/c/Chart.yaml --
{apiVersion: v2, name: c, version: 1.0.0}
-- charts/c/templates/c.yaml --
` + configMap("c") + "data: {password: p{{ randAlphaNum 20 }}}\n")
	files := w.fs()
	first, err := w.buildIn(files, vfs.Source)
	if err != nil || files.Second() == nil {
		t.Fatalf("want a second rendering; error: %v", err)
	}
	if second, err := w.buildIn(files.Second(), vfs.Source); err != nil || second == first {
		t.Errorf("the second build gave %v\n%s", err, second)
	}
}

func TestChartErrors(t *testing.T) {
	for chart, want := range map[string]string{
		"{name: absent}":                                "kustomization.yaml: chart absent: there is no chart in charts/absent, and no repo",
		"{releaseName: x}":                              "name is required",
		"{name: web, valueFile: x}":                     `unknown field "valueFile"`,
		"{name: web, valuesMerge: both}":                "merge, override or replace",
		"{name: web, valuesFile: absent.yaml}":          "absent.yaml",
		"{name: web, kubeVersion: new}":                 `kubeVersion "new"`,
		"{name: web, releaseName: Not_Valid}":           `release name "Not_Valid"`,
		"{name: web, releaseName: a, nameTemplate: b}":  "not both",
		`{name: web, nameTemplate: '{{ env "HOME" }}'}`: `function "env" not defined`,
		"{name: web}, {name: web}":                      "already registered",
	} {
		newWorld("-- kustomization.yaml --\nhelmCharts: ["+chart+"]\n").withChart(t, "charts/web").wantError(t, ".", want)
	}
}

func TestFaultInChartOutputNamesItsTemplate(t *testing.T) {
	w := newWorld("-- kustomization.yaml --\nhelmCharts: [{name: web}]\n-- charts/web/templates/twice.yaml --\n" + configMap("twice") + "data: {a: b, a: c}\n")
	w.withChart(t, "charts/web").wantError(t, ".", "chart web: web/templates/twice.yaml, line 4 of the rendered object: the key")
}
