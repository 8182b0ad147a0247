package expand_test

import (
	"slices"
	"strings"
	"testing"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/vfs"
)

const platform = "https://git.example.com/org/platform"

func TestURLForms(t *testing.T) {
	type base struct{ repo, dir, ref string }
	for url, want := range map[string]base{
		platform + "//a/b?ref=v1":                         {platform, "a/b", "v1"},
		platform + "/a/b?version=v1&timeout=9":            {platform, "a/b", "v1"},
		platform + ".git/a?ref=feature%2Fx&version=other": {platform + ".git", "a", "feature/x"},
		platform:                                   {platform, ".", ""},
		"git::" + platform + "//a":                 {platform, "a", ""},
		"HTTPS://h.example.com/a/b/c.git//d/":      {"https://h.example.com/a/b/c.git", "d", ""},
		"https://dev.azure.com/o/p/_git/r/a?ref=x": {"https://dev.azure.com/o/p/_git/r", "a", "x"},
		"github.com/org/repo/a/b?ref=v2":           {"https://github.com/org/repo", "a/b", "v2"},
		"GitHub.com:org/repo":                      {"https://github.com/org/repo", ".", ""},
		"ssh://git@github.com/org/repo//a":         {"git@github.com:org/repo", "a", ""},
		"git@h.example.com:org/repo.git/a":         {"git@h.example.com:org/repo.git", "a", ""},
		"ssh://git@h.example.com:2222/org/repo/a":  {"ssh://git@h.example.com:2222/org/repo", "a", ""},
		"file:///srv/a/b/repo//a?ref=v1":           {"file:///srv/a/b/repo", "a", "v1"},
		"file:///srv/a/b/repo":                     {"file:///srv/a/b/repo", ".", ""},
	} {
		w := newWorld("-- kustomization.yaml --\nresources: ['"+url+"']\n").
			repo(want.repo, want.ref, "-- "+want.dir+"/kustomization.yaml --\nconfigMapGenerator: [{name: found}]\n")
		if out, err := w.build("."); err != nil || !strings.Contains(out, "found") || len(w.asked) != 1 {
			t.Errorf("%s: asked for %v; error: %v", url, w.asked, err)
		}
	}
}

func TestFileOrRepository(t *testing.T) {
	for _, url := range []string{platform + "/raw/main/.github/a.yaml", platform + "/files/a%2Eyaml/raw?ref=main", "https://h.example.com/install"} {
		w := newWorld("-- kustomization.yaml --\nresources: ['"+url+"']\n").file(url, configMap("found"))
		wantContains(t, w.mustBuild(t, "."), "found")
	}
	w := newWorld("-- kustomization.yaml --\nresources: ['"+platform+"/a']\n").file(platform+"/a", "<html>a page</html>")
	w.wantError(t, ".", "no git at "+platform)
}

// Each field is built twice: naming a URL, and naming a local file with the same content.
func TestEveryFieldThatLoadsAPath(t *testing.T) {
	const (
		patch       = "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {patched: 'yes'}}"
		operations  = "- {op: add, path: /data/patched, value: x}"
		replacement = "{source: {kind: ConfigMap}, targets: [{select: {kind: ConfigMap}, fieldPaths: [data.a]}]}"
		target      = "target: {version: v1, kind: ConfigMap, name: c}"
	)
	builtin := func(kind, fields string) string {
		return "{apiVersion: builtin, kind: " + kind + ", metadata: {name: n}, " + fields + "}\n"
	}
	for kustomization, content := range map[string]string{
		"bases: [PATH]":                                             configMap("more"),
		"patches: [{path: PATH}]":                                   patch,
		"patchesStrategicMerge: [PATH]":                             patch,
		"patchesJson6902: [{path: PATH, " + target + "}]":           operations,
		"replacements: [{path: PATH}]":                              replacement,
		"configMapGenerator: [{name: g, files: [PATH, k=PATH]}]":    "text",
		"configMapGenerator: [{name: g, env: PATH}]":                "a=b",
		"secretGenerator: [{name: g, envs: [PATH], files: [PATH]}]": "a=b",
		"namePrefix: p-\nconfigurations: [PATH]":                    "namePrefix: [{path: data/a}]",
		"crds: [PATH]":                                              "{}",
		"transformers: [PATH]":                                      builtin("PrefixTransformer", "prefix: p-, fieldSpecs: [{path: metadata/name}]"),
		"transformers: [t.yaml]\n-- t.yaml --\n" + builtin("PatchTransformer", "path: PATH"):                                                                patch,
		"transformers: [t.yaml]\n-- t.yaml --\n" + builtin("PatchStrategicMergeTransformer", "paths: [PATH]"):                                               patch,
		"transformers: [t.yaml]\n-- t.yaml --\n" + builtin("PatchJson6902Transformer", "path: PATH, "+target):                                               operations,
		"transformers:\n- |\n  " + builtin("ReplacementTransformer", "replacements: [{path: PATH}]"):                                                        replacement,
		"transformers:\n- |\n  " + builtin("ValueAddTransformer", "value: v, targetFilePath: PATH"):                                                         "targets: [{fieldPath: data/a}]",
		"generators: [g]\n-- g/kustomization.yaml --\nresources: [g.yaml]\n-- g/g.yaml --\n" + builtin("ConfigMapGenerator", "files: [PATH], envs: [PATH]"): "a=b",
	} {
		const url = "https://files.example.com/in.yaml"
		in := func(name string) *world {
			return newWorld("-- c.yaml --\n"+configMap("c")+"data: {a: b}\n-- in.yaml --\n"+content+
				"\n-- kustomization.yaml --\nresources: [c.yaml]\n"+strings.ReplaceAll(kustomization, "PATH", name)).file(url, content)
		}
		t.Run(kustomization, func(t *testing.T) {
			w := in(url)
			wantSame(t, in("in.yaml").mustBuild(t, "."), w.mustBuild(t, "."))
			if len(w.asked) == 0 {
				t.Error("nothing was fetched")
			}
		})
	}
}

func TestNestedRemotesAndCycles(t *testing.T) {
	w := newWorld("-- kustomization.yaml --\nresources: ['"+platform+"//overlay']\ncomponents: ['"+platform+"//component']\n"+
		"-- loop/kustomization.yaml --\nresources: ['"+platform+"//a']\n").repo(platform, "", `
-- overlay/kustomization.yaml --
{namePrefix: o-, resources: ['`+platform+`'], transformers: ['`+platform+`//transformers']}
-- kustomization.yaml --
resources: [c.yaml]
-- c.yaml --
# From the platform.
`+configMap("c")+`
-- transformers/kustomization.yaml --
resources: [t.yaml]
-- transformers/t.yaml --
{apiVersion: builtin, kind: PatchTransformer, metadata: {name: t}, path: 'https://files.example.com/p.yaml'}
-- component/kustomization.yaml --
{apiVersion: kustomize.config.k8s.io/v1alpha1, kind: Component, nameSuffix: -s}
-- a/kustomization.yaml --
resources: [../b]
-- b/kustomization.yaml --
resources: ['`+platform+`/a/']
`).file("https://files.example.com/p.yaml", configMap("c")+"data: {a: patched}")
	wantContains(t, w.mustBuild(t, "."), "# From the platform.", "o-c-s", "patched")
	w.wantError(t, "loop", platform+"//b/kustomization.yaml: cycle")
}

func TestRemoteBaseReadsOnlyItself(t *testing.T) {
	const source = vfs.Source + "/private.yaml"
	for kustomization, want := range map[string]string{
		"resources: [../sibling.yaml]":                                         "root-only",
		"configMapGenerator: [{name: g, files: [../sibling.yaml]}]":            "root-only",
		"resources: [../../../source/private.yaml]":                            "outside the repository",
		"components: [../../../source]":                                        "outside the repository",
		"Patches: [{PATH: " + source + "}]":                                    "outside the repository",
		"helmGlobals: {chartHome: ../../../source}\nhelmCharts: [{name: web}]": "outside the repository",
		"helmCharts: [{name: c, valuesFile: " + source + "}]":                  "outside the repository",
		"helmCharts: [{name: reaching}]":                                       "outside the chart's repository",
		"generators:\n- |\n  {apiVersion: builtin, kind: ConfigMapGenerator, metadata: {name: g}, files: [" + source + "]}": "outside the repository",
		"transformers: [t]\n-- base/t/kustomization.yaml --\n{resources: [], patches: []}":                                  "root-only",
		"resources: ['file:///srv/repo']": "on this machine",
	} {
		w := newWorld("-- kustomization.yaml --\nresources: [private.yaml, '"+platform+"//base']\n-- private.yaml --\n"+configMap("private")).withChart(t, "web").
			repo(platform, "", "-- sibling.yaml --\n"+configMap("sibling")+`
-- base/charts/c/Chart.yaml --
{apiVersion: v2, name: c, version: 1.0.0}
-- base/charts/reaching/Chart.yaml --
{apiVersion: v2, name: reaching, version: 1.0.0, dependencies: [{name: web, repository: 'file://../../../../../source/web'}]}
-- base/kustomization.yaml --
`+kustomization)
		w.opts.Unrestricted = true
		if _, err := w.build("."); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: want %q, got %v", kustomization, want, err)
		}
	}
}

func TestMessagesNameURLsWithoutCredentials(t *testing.T) {
	const url = "https://user:hunter2@files.example.com/a.yaml?token=hunter2"
	w := newWorld("-- kustomization.yaml --\nresources: ['"+url+"']\n").file(url, "a: [")
	w.wantError(t, ".", "https://files.example.com/a.yaml:")
	if _, err := w.build("."); strings.Contains(err.Error(), "hunter2") {
		t.Errorf("a credential in %v", err)
	}
	w = newWorld("-- kustomization.yaml --\nresources: ['"+platform+"//absent?ref=v1']\n").repo(platform, "v1", "-- a --\n")
	w.wantError(t, ".", "has no directory absent")
	if _, err := newWorld("-- kustomization.yaml --\nresources: ['" + platform + "']\n").build("."); fault.ReasonOf(err) != fault.RemoteFetchFailed {
		t.Errorf("the reason of %v was lost", err)
	}
}

func TestPluginsStayOff(t *testing.T) {
	newWorld(`
-- kustomization.yaml --
generators: [secrets.yaml]
-- secrets.yaml --
{apiVersion: viaduct.ai/v1, kind: ksops, metadata: {name: s}}
`).wantError(t, ".", "secrets.yaml: viaduct.ai/v1 ksops is an exec or container plugin")
}

func TestKustomizationAsDataIsNotRewritten(t *testing.T) {
	w := newWorld(`
-- kustomization.yaml --
configMapGenerator: [{name: g, files: [example/kustomization.yaml]}]
-- example/kustomization.yaml --
resources: ['` + platform + `']
`)
	wantSame(t, w.oracle(t, "."), w.mustBuild(t, "."))
}

const ordinary = `apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: shop
resources:
- ../../base
- ingress.yaml
images:
- {name: web, newTag: "1.27"}
patches:
- path: replicas.yaml
`

func TestOrdinaryKustomizationIsServedAsItIs(t *testing.T) {
	for _, text := range []string{ordinary, "# see https://example.com\r\n" + ordinary, "resources: [a: b"} {
		w := newWorld("-- kustomization.yaml --\n" + text + "\n")
		const name = vfs.Source + "/kustomization.yaml"
		if got, err := w.fs().ReadFile(name); err != nil || !slices.Equal(got, w.Memory[name]) || len(w.asked) > 0 {
			t.Errorf("got %q, %v", got, err)
		}
	}
}

func BenchmarkOrdinaryKustomization(b *testing.B) {
	w := newWorld("-- kustomization.yaml --\n" + ordinary)
	for b.Loop() {
		if _, err := w.fs().ReadFile(vfs.Source + "/kustomization.yaml"); err != nil {
			b.Fatal(err)
		}
	}
}
