package e2e

import (
	"fmt"
	"maps"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"renderplan.dev/renderplan/api/v1alpha1"
)

// smallestPlan has only the required fields, but for those that are given.
func smallestPlan(t team, fields map[string]string) []byte {
	spec := map[string]string{
		"source": "{url: https://git.example.com/shop}", "targets": "[{path: app}]", "output": "{git: {branch: rendered}}",
	}
	maps.Copy(spec, fields)
	text := "apiVersion: renderplan.dev/v1alpha1\nkind: RenderPlan\nmetadata: {name: shop, namespace: " + t.namespace + "}\nspec:\n"
	for name, value := range spec {
		text += "  " + name + ": " + value + "\n"
	}
	return []byte(text)
}

func defaults(t team) {
	t.must(t.cluster.Apply(t.Context(), smallestPlan(t, map[string]string{"output": "{git: {branch: rendered}, oci: {url: 'oci://registry.example.com/shop'}}"})))
	var got, want v1alpha1.RenderPlan
	t.must(t.cluster.Client.Get(t.Context(), client.ObjectKey{Namespace: t.namespace, Name: "shop"}, &got))
	t.must(yaml.UnmarshalStrict([]byte(`
interval: 1m
timeout: 10m
deletionPolicy: Orphan
source: {url: https://git.example.com/shop}
targets: [{path: app}]
build: {loadRestrictor: RootOnly}
checks: {secrets: Deny, schemas: Warn, deletions: Hold, maxDeletePercent: 50}
output:
  layout: FilePerObject
  git: {branch: rendered, path: ., commit: {author: {name: renderplan, email: renderplan@example.com}}}
  oci: {url: "oci://registry.example.com/shop", tags: [latest]}
`), &want.Spec))
	t.equal("spec", want.Spec, got.Spec)
}

func validation(t team) {
	type fields = map[string]string
	for want, c := range map[string]fields{
		"set git, oci or both":                  {"output": "{}"},
		"set only one of branch, tag":           {"source": "{url: u, ref: {branch: main, tag: v1}}"},
		"spec.source.ref.commit":                {"source": "{url: u, ref: {commit: abc123}}"},
		"should have at least 1 items":          {"targets": "[]"},
		"plain or helm, not both":               {"targets": "[{path: a, plain: true, helm: {}}]"},
		"exactly one of path and helm.chart":    {"targets": "[{into: a, helm: {}}]"},
		"setNamespace needs a namespace":        {"targets": "[{path: a, helm: {setNamespace: true}}]"},
		"includeCRDs or skipCRDs, not both":     {"targets": "[{path: a, helm: {includeCRDs: true, skipCRDs: true}}]"},
		"set exactly one of value and":          {"setters": "[{name: a}]"},
		"duplicate entries":                     {"setters": "[{name: a, value: x}, {name: a, value: z}]"},
		"must be a duration above zero":         {"interval": "0s"},
		"spec.interval":                         {"interval": "1d"},
		"spec.checks.maxDeletePercent":          {"checks": "{maxDeletePercent: 101}"},
		".spec.intervall: field not declared":   {"intervall": "1m"},
		"needs a source that follows a branch":  {"source": "{url: 'https://h/o/r', ref: {tag: v1}, pullRequests: {provider: gitea}}"},
		"set pullRequest or promoter, not both": {"output": "{git: {branch: b, pullRequest: {provider: gitea}, promoter: {}}}"},
		"oci would bypass the review":           {"output": "{git: {branch: b, pullRequest: {provider: gitea}}, oci: {url: 'oci://r/a'}}"},
		"Delete would bypass the review":        {"output": "{git: {branch: b, promoter: {}}}", "deletionPolicy": "Delete"},
		// One plan that Go could not decode would stop the controller from listing any.
		"spec.timeout": {"timeout": "9999999999999h"},
	} {
		t.contains(fmt.Sprint(t.cluster.Apply(t.Context(), smallestPlan(t, c), client.DryRunAll)), want)
	}
}
