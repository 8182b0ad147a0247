package remotes

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"renderplan.dev/renderplan/test/gittest"
)

func TestRemoteBasesRenderAsKustomizeDoes(t *testing.T) {
	server := gittest.NewServer(t)
	web := serveFiles(t, "-- raw/v1/c.yaml --\n"+configMap("downloaded", "a: b")+"-- raw/v1/patch.yaml --\n"+configMap("downloaded", "a: patched")+"-- raw/v1/app.env --\nA=1\n")
	common, platform := server.Repo(t, "org/common"), server.Repo(t, "org/platform")
	pinned := common.Commit(t, "main", "Start", files("-- base/kustomization.yaml --\nresources: [c.yaml]\n-- base/c.yaml --\n"+configMap("common", "mode: 'on' # from afar")))
	platform.Commit(t, "main", "Start", files(chart("charted/charts/web", "web")+`
-- charted/kustomization.yaml --
helmCharts: [{name: web}]
-- overlays/prod/kustomization.yaml --
namePrefix: prod-
resources: [../../base, '`+common.URL+`//base?ref=`+pinned+`']
-- base/kustomization.yaml --
configMapGenerator: [{name: settings, files: [settings.ini]}]
-- base/settings.ini --
release=one
-- labels/kustomization.yaml --
{apiVersion: kustomize.config.k8s.io/v1alpha1, kind: Component, labels: [{pairs: {team: shop}}]}
`))
	platform.Git(t, "tag", "-a", "v1", "-m", "One", "main")
	platform.Commit(t, "main", "Move on", map[string]string{"base/settings.ini": "release=two\n"})
	bare := strings.TrimSuffix(platform.URL, ".git")

	wantAsKustomize(t, `-- app/kustomization.yaml --
namespace: shop
buildMetadata: [originAnnotations]
resources:
- `+platform.URL+`//overlays/prod?ref=v1
- `+bare+`/base
- `+platform.URL+`/charted?version=main&timeout=60
- `+web+`/raw/v1/c.yaml
components:
- `+bare+`//labels?ref=v1
patches:
- path: `+web+`/raw/v1/patch.yaml
configMapGenerator:
- {name: fetched, files: ['`+web+`/raw/v1/app.env'], envs: ['`+web+`/raw/v1/app.env']}
`).want(t, 0, "mode: 'on' # from afar", "release=one", "release=two", "follows the branch main")
}

func TestMovedInputsArePublishedAndVerified(t *testing.T) {
	server, hosts := gittest.NewServer(t), newChartHosts(t)
	platform := server.Repo(t, "org/platform")
	base := func(release string) map[string]string {
		return files("-- kustomization.yaml --\nresources: [c.yaml]\n-- c.yaml --\n" + configMap("platform", "release: "+release))
	}
	platform.Commit(t, "main", "One", base("one"))
	hosts.release(t, "web", "1.0.0")
	hosts.release(t, "db", "1.0.0")
	p := newProject(t, fmt.Sprintf(`-- app/kustomization.yaml --
resources: ['%s?ref=main']
helmCharts:
- {name: web, repo: '%s', version: '>= 1.0, < 2'}
- {name: db, repo: '%s', version: 1.x}
`, platform.URL, hosts.http, hosts.oci), permitting(server.URL+"/org", hosts.http, hosts.oci))

	first := p.publish(t)
	if unpinned := slices.DeleteFunc(first.Warnings, func(w string) bool { return !strings.Contains(w, " pin") }); len(unpinned) != 3 {
		t.Errorf("want three warnings of what is not pinned, got %q", unpinned)
	}
	if idle := p.publish(t); idle.Changed || idle.Built != 0 {
		t.Errorf("nothing moved, but: %+v", idle)
	}
	commits := []string{first.Commit}
	for want, move := range map[string]func(){
		"release: two":     func() { platform.Commit(t, "main", "Two", base("two")) },
		`version: "1.1.0"`: func() { hosts.release(t, "web", "1.1.0") },
		`version: "1.2.0"`: func() { hosts.release(t, "db", "1.2.0") },
	} {
		move()
		commits = append(commits, p.publish(t).Commit)
		p.wantPublished(t, want)
	}

	p.cache = t.TempDir()
	for _, commit := range commits {
		p.run(t, "verify", "--commit", commit).want(t, 0)
	}
	// A record permits nothing.
	p.spec = permitting(hosts.http, hosts.oci)
	p.run(t, "verify").want(t, 2, "spec.build.remotes")
}

func TestCycleOfRemotes(t *testing.T) {
	server := gittest.NewServer(t)
	a, b := server.Repo(t, "org/a"), server.Repo(t, "org/b")
	a.Commit(t, "main", "Start", map[string]string{"kustomization.yaml": "resources: ['" + b.URL + "']"})
	b.Commit(t, "main", "Start", map[string]string{"kustomization.yaml": "resources: ['" + a.URL + "']"})
	newProject(t, "-- app/kustomization.yaml --\nresources: ['"+a.URL+"']\n", permitting(server.URL)).run(t, "render").want(t, 2, "cycle", a.URL)
}

func TestRemoteBaseIsConfined(t *testing.T) {
	server := gittest.NewServer(t)
	platform := server.Repo(t, "org/platform")
	platform.Apply(t, gittest.Change{
		Branch: "main", Message: "Start",
		Files: files("-- shared.yaml --\n" + configMap("shared", "a: b") + `
-- sibling/kustomization.yaml --
resources: [../shared.yaml]
-- climbing/kustomization.yaml --
resources: [../../../source/app/private.yaml]
-- linking/kustomization.yaml --
resources: [link.yaml]
`),
		Symlinks: map[string]string{"linking/link.yaml": "../../../source/app/private.yaml"},
	})
	for dir, want := range map[string]string{"sibling": "root-only", "climbing": "outside", "linking": "link"} {
		p := newProject(t, "-- app/private.yaml --\n"+configMap("private", "a: b")+"-- app/kustomization.yaml --\nresources: ['"+platform.URL+"//"+dir+"']\n",
			fmt.Sprintf("targets: [{path: app}]\nbuild: {loadRestrictor: None, remotes: [{prefix: %q}]}", server.URL))
		p.run(t, "render").want(t, 2, want)
	}
}

func TestLinkedKustomizationIsExpanded(t *testing.T) {
	web := serveFiles(t, "-- c.yaml --\n"+configMap("downloaded", "a: b"))
	p := newProject(t, "-- app/real.yaml --\nresources: ['"+web+"/c.yaml']\n", permitting(web))
	p.Apply(t, gittest.Change{Branch: "main", Message: "Link", Symlinks: map[string]string{"app/kustomization.yaml": "real.yaml"}})
	p.run(t, "render").want(t, 0, "name: downloaded")
}

func TestRemoteOpenAPISchema(t *testing.T) {
	web := serveFiles(t, `-- schema.json --
{"definitions": {"v1.Thing": {
  "x-kubernetes-group-version-kind": [{"group": "example.com", "version": "v1", "kind": "Thing"}],
  "properties": {"parts": {"type": "array", "items": {"type": "object"}, "x-kubernetes-patch-merge-key": "name", "x-kubernetes-patch-strategy": "merge"}}}}}
`)
	wantAsKustomize(t, `-- app/kustomization.yaml --
openapi: {path: '`+web+`/schema.json'}
resources: [thing.yaml]
patches: [{path: patch.yaml}]
-- app/thing.yaml --
{apiVersion: example.com/v1, kind: Thing, metadata: {name: t}, parts: [{name: kept}]}
-- app/patch.yaml --
{apiVersion: example.com/v1, kind: Thing, metadata: {name: t}, parts: [{name: added}]}
`).want(t, 0, "kept", "added")
}
