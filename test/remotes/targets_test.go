package remotes

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"renderplan.dev/renderplan/test/gittest"
)

// The release's values give no sign that its chart installs a Kustomization, so nothing but the unread file asks for the chart.
func TestAChosenTargetLeadsOnThroughItsChart(t *testing.T) {
	other := gittest.NewServer(t).Repo(t, "charts")
	other.Commit(t, "main", "Start", files(`
-- outer/Chart.yaml --
{apiVersion: v2, name: outer, version: 1.0.0}
-- outer/templates/a.yaml --
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: inner}
spec: {interval: 1m, prune: true, path: ./inner, sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}}
`))
	const inner = "{apiVersion: v1, kind: ConfigMap, metadata: {name: inner, namespace: apps}, data: {size: "
	p := newProject(t, "-- inner/a.yaml --\n"+inner+"small}}\n-- cluster/all.yaml --\n"+fluxObject("GitRepository", "other", "url: '"+other.URL+"', ref: {branch: main}")+
		fluxObject("HelmRelease", "outer", "chart: {spec: {chart: outer, sourceRef: {kind: GitRepository, name: other}}}"), following(other.URL))
	p.run(t, "check", "--target", "outer").want(t, 0, "prod/kustomizations/apps/inner (1 object)")
	p.run(t, "render", "--target", "prod/kustomizations/apps/inner").want(t, 0, "size: small")

	// A message names another repository's files by their ref, and not by where they are mounted.
	other.Commit(t, "broken", "Break", map[string]string{"outer/Chart.yaml": "{apiVersion: v2, name: outer, version: 1.0.0, dependencies: [{name: lost, version: 1.0.0}]}"})
	argo := newProject(t, "-- cluster/all.yaml --\n{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: outer}, "+
		"spec: {project: default, destination: {name: in-cluster, namespace: apps}, source: {repoURL: '"+other.URL+"', path: outer, targetRevision: broken}}}\n",
		strings.Replace(following(other.URL), "flux:", "argocd:", 1))
	argo.run(t, "render").want(t, 2, "chart broken:outer")

	clone := filepath.Join(t.TempDir(), "clone")
	p.path = os.Getenv("PATH")
	run(t, p.path, "git", "clone", "--quiet", p.URL, clone).want(t, 0)
	if err := os.WriteFile(filepath.Join(clone, "inner", "a.yaml"), []byte(inner+"large}}\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, target := range []string{"prod", "outer", "inner", "prod/kustomizations/apps/inner"} {
		p.run(t, "diff", "--source", clone, "--base", "origin/main", "--format", "summary", "--target", target).want(t, 1, "data.size: small -> large")
	}
}
