package remotes

import (
	"fmt"
	"strings"
	"testing"

	"renderplan.dev/renderplan/test/gittest"
)

func gitmodules(path, url string) string {
	return fmt.Sprintf("[submodule \"unused\"]\n\tpath = unused\n\turl = ../unused\n[submodule \"a name\"]\n\tpath = %s\n\turl = %s\n", path, url)
}

func TestSubmodulesAreReadAtTheirPinnedCommits(t *testing.T) {
	server := gittest.NewServer(t)
	server.RequireAuth("robot", "hunter2")
	common, platform := server.Repo(t, "org/common"), server.Repo(t, "org/platform")
	release := func(name string) string {
		pinned := common.Commit(t, "main", name, files("-- kustomization.yaml --\nresources: [c.yaml]\n-- c.yaml --\n"+configMap("common", "release: "+name)))
		return platform.Apply(t, gittest.Change{
			Branch: "main", Submodules: map[string]string{"lib/common": pinned},
			Files: map[string]string{"base/kustomization.yaml": "resources: [../lib/common]", ".gitmodules": gitmodules("lib/common", "../common.git")},
		})
	}
	one, two := release("one"), release("two")
	p := newProject(t, "-- app/kustomization.yaml --\nresources: [../vendor/base]", permitting())
	pin := func(commit, modules string) {
		p.Apply(t, gittest.Change{
			Branch: "main", Files: map[string]string{".gitmodules": modules}, Submodules: map[string]string{"vendor": commit, "unused": strings.Repeat("1", 40)},
		})
	}
	pin(one, gitmodules("vendor", platform.URL))
	p.run(t, "publish").want(t, 2, "vendor is a Git submodule", "spec.build.remotes")

	p.spec = fmt.Sprintf("targets: [{path: app}, {path: vendor/b*, into: glob}]\nbuild: {remotes: [{prefix: %q, secretRef: {name: org}}]}", server.URL+"/org")
	p.secrets = "---\n{apiVersion: v1, kind: Secret, metadata: {name: org}, stringData: {username: robot, password: hunter2}}"
	p.publish(t)
	p.wantPublished(t, "release: one", "glob/")
	p.run(t, "verify").want(t, 0)

	pin(two, "\ufeff"+strings.ReplaceAll(gitmodules("vendor", platform.URL), "\n", "\r\n"))
	p.publish(t)
	p.wantPublished(t, "release: two")

	// The cache gives nothing once the credentials are gone.
	p.secrets = strings.Replace(p.secrets, "hunter2", "revoked", 1)
	p.run(t, "render").want(t, 2, "rejected the credentials")
	pin(two, "[submodule")
	p.run(t, "render").want(t, 2, ".gitmodules is malformed")
}

func TestLargeFilesComeOnlyWhenABuildReadsThem(t *testing.T) {
	server := gittest.NewServer(t)
	platform := server.Repo(t, "org/platform")
	large := strings.Repeat("x", 300_000)
	platform.Commit(t, "main", "Start", map[string]string{
		"kustomization.yaml": "resources: [c.yaml]", "c.yaml": configMap("platform", "large: "+large), "beside.bin": strings.Repeat("y", 300_000),
	})
	if err := platform.AllowFilters(); err != nil {
		t.Fatal(err)
	}
	p := newProject(t, "-- app/kustomization.yaml --\nresources: ['"+platform.URL+"?ref=main']", permitting(server.URL))
	p.publish(t)
	p.wantPublished(t, large)
	if fetches := server.Counts().Fetches; fetches != 2 {
		t.Errorf("%d fetches, want the commit and one file", fetches)
	}
}

func TestFluxSeesASubmoduleOnlyIfItRecurses(t *testing.T) {
	server := gittest.NewServer(t)
	common := server.Repo(t, "org/common")
	pinned := common.Commit(t, "main", "Start", map[string]string{"c.yaml": configMap("from-the-submodule", "a: b")})
	p := newProject(t, "-- apps/own.yaml --\n"+configMap("own", "a: b"), fmt.Sprintf("targets: [{path: cluster, flux: {}}]\nbuild: {remotes: [{prefix: %q}]}", server.URL))
	for _, recurse := range []bool{false, true} {
		p.Apply(t, gittest.Change{Branch: "main", Submodules: map[string]string{"apps/vendor": pinned}, Files: map[string]string{
			".gitmodules": gitmodules("apps/vendor", common.URL),
			"cluster/sync.yaml": fmt.Sprintf(`apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: config, namespace: flux-system}
spec: {url: %q, ref: {branch: main}, interval: 1m, recurseSubmodules: %t}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: apps, namespace: flux-system}
spec: {path: ./apps, interval: 1m, prune: true, sourceRef: {kind: GitRepository, name: config}}
`, p.URL, recurse),
		}})
		if out := p.run(t, "render").want(t, 0, "name: own").stdout; strings.Contains(out, "from-the-submodule") != recurse {
			t.Errorf("with recurseSubmodules: %t:\n%s", recurse, out)
		}
	}
}
