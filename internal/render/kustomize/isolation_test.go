package kustomize

import (
	"strings"
	"testing"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/vfs"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// Under its own schema the Kiln's shelves are merged, and the Pod's containers are not.
const customSchema = `
resources: [in.yaml]
patches:
- patch: '{apiVersion: pottery.example/v1, kind: Kiln, metadata: {name: a}, shelves: [{name: top}]}'
- patch: '{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: b}]}}'
-- base/in.yaml --
{apiVersion: pottery.example/v1, kind: Kiln, metadata: {name: a}, shelves: [{name: low}]}
---
{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a}, {name: b}]}}
-- base/s.json --
{"definitions": {"Kiln": {
  "x-kubernetes-group-version-kind": [{"group": "pottery.example", "version": "v1", "kind": "Kiln"}],
  "properties": {"shelves": {"type": "array", "items": {"type": "object"},
    "x-kubernetes-patch-merge-key": "name", "x-kubernetes-patch-strategy": "merge"}}}}}
-- base/broken.json --
{"definitions": 1}
`

func TestCustomSchemaNeitherMeetsNorChangesOtherBuilds(t *testing.T) {
	const generator = "\nconfigMapGenerator: [{name: s, files: [s.json]}]"
	ordinary := tree(strings.Replace("-- base/kustomization.yaml --"+customSchema, "patches:", "namePrefix: p-\npatches:", 1))
	want := oracle(t, ordinary, "base")
	for setting, fails := range map[string]bool{
		"openapi: {path: s.json}":                                false,
		"openAPI: {}\nopenapi: {path: s.json}" + generator:       false,
		"openapi: {}\nopenAPI: {path: s.json}" + generator:       false,
		"openapi: {path: s.json}\nOpenAPI: {path: broken.json}":  false,
		"openapi: {path: broken.json}":                           true,
		"openapi: {version: v0}":                                 true,
		"openapi: {path: s.json}\nreplicas: [{name: unmatched}]": true,
	} {
		t.Run(setting, func(t *testing.T) {
			files := tree("-- kustomization.yaml --\nresources: [base]\n-- base/kustomization.yaml --\n" + setting + customSchema)
			Warm()
			result, err := Build(files, vfs.Source, defaults())
			if (err != nil) != fails {
				t.Fatalf("got the error %v", err)
			}
			if !fails {
				wantSameValues(t, "with the schema", oracle(t, files, "."), emit(t, result, yamltext.EmitOptions{}))
			}
			wantSameValues(t, "the next build", want, render(t, ordinary, "base"))
		})
	}
}

func TestFieldSpeltTwiceIsReadAsKustomizeReadsIt(t *testing.T) {
	const files = input + configMap + "-- other.yaml --\n" + kiln + "-- p.yaml --\n- {op: add, path: /added, value: 1}\n"
	for _, fields := range []string{
		"resources: [in.yaml]\nResources: [other.yaml]\nnamePrefix: null\nNamePrefix: p-\n",
		"resources: [in.yaml]\nPatches: [{path: p.yaml}]\npatches: [{target: {name: a}}]\n",
	} {
		files := tree("-- kustomization.yaml --\n" + fields + files)
		wantSameValues(t, fields, oracle(t, files, "."), render(t, files, "."))
	}
}

// A file with a folded block is written anew for kustomize, which must change nothing else in it.
func TestFoldedBlockChangesNoOtherValue(t *testing.T) {
	const kilnWithBareValues = kiln + `spec:
  data: {flag: , other: x, none: null, alone, url: http://a:80, pairs: [a: , b]}
  anchored: &empty
  aliased: {a: *empty}
  emoji: 🔥
  absent:
`
	const folded = "---\n" + configMap + "data:\n  text: >\n    one\n    two\n"
	for name, patches := range map[string]string{
		"no patch":    "",
		"merge patch": "patches: [{patch: '{apiVersion: v1, kind: Kiln, metadata: {name: a}, spec: {emoji: 1, data: {url: 2}}}'}]\n",
		"JSON patch":  "patches: [{target: {kind: Kiln}, patch: '- {op: add, path: /added, value: 1}'}]\n",
	} {
		t.Run(name, func(t *testing.T) {
			files := tree(withInput + patches + input + kilnWithBareValues + folded)
			wantSameValues(t, "against kustomize", oracle(t, files, "."), render(t, files, "."))
		})
	}
}

func TestEveryPreparedTextIsReadOnce(t *testing.T) {
	const plugin = "-- t/t.yaml --\n{apiVersion: builtin, kind: PatchTransformer, metadata: {name: t}, path: p.yaml}\n"
	const files = withInput + "transformers: [t]\nconfigMapGenerator: [{name: b, files: [q.yaml]}]\n" + input + configMap +
		"-- p.yaml --\n" + configMap + "-- q.yaml --\n" + configMap + plugin + "-- t/kustomization.yaml --\nresources: [t.yaml]\npatches:\n- target: {name: t}\n"
	for patch, want := range map[string]string{
		"- {op: replace, path: /path, value: q.yaml}":                   "q.yaml is named only by a plugin configuration",
		"{kind: PatchTransformer, metadata: {name: t}, $patch: delete}": "p.yaml is named by an entry that kustomize did not use",
	} {
		_, err := Build(tree(files+"  patch: '"+patch+"'\n"), vfs.Source, defaults())
		wantError(t, err, fault.BuildFailed, want)
	}
}
