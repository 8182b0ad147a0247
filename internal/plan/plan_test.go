package plan

import (
	"strings"
	"testing"
)

func resolve(t *testing.T, spec string) *Plan {
	t.Helper()
	bundle := NewBundle("")
	text := "apiVersion: renderplan.dev/v1alpha1\nkind: RenderPlan\nmetadata: {name: shop}\nspec:\n" + spec + `
---
{apiVersion: v1, kind: Secret, metadata: {name: git}, data: {password: c2VjcmV0}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: site}, data: {tag: "1.0"}}
`
	if err := bundle.Add("plan.yaml", []byte(text)); err != nil {
		t.Fatal(err)
	}
	object, inputs, err := bundle.Plan("")
	if err != nil {
		t.Fatal(err)
	}
	p, err := New(t.Context(), object, inputs)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

const base = `  source: {url: "https://git.example.com/shop/config.git", secretRef: {name: git}}
  targets: [{path: apps/*, into: $1}]
  setters: [{name: tag, value: "1.0"}]
  output: {git: {branch: rendered}}
`

func TestDigest(t *testing.T) {
	// Published commits record this digest, so it may never change.
	const want = "sha256:aaf294a33a0d5b5149b3c807fa8dfd0eb8b3d1d2129f0aeb3a7f76aa8fba1f0e"
	for _, c := range []struct {
		old, new string
		same     bool
	}{
		{"", "", true},
		{"apps/*, into: $1", "./apps/*/, into: ./$1/", true},
		{`value: "1.0"`, "valueFrom: {configMapKeyRef: {name: site, key: tag}}", true},
		{"  output: {git: {branch: rendered", "  interval: 5m\n  output: {layout: FilePerObject, git: {branch: other", true},
		{"  output", "  checks: {allowSecrets: [{name: ca}]}\n  output", true},
		{`"1.0"`, `"1.1"`, false},
		{"output: {", "output: {keepIntegerKeys: true, ", false},
		{"  output", "  checks: {secrets: Omit}\n  output", false},
		{"$1}", "$1, fieldFilters: [{exclude: [spec]}]}", false},
	} {
		if got := resolve(t, strings.Replace(base, c.old, c.new, 1)).Digest; (got == want) != c.same {
			t.Errorf("with %q the digest is %s", c.new, got)
		}
	}
}

func TestDigestCoversTheSecretsThatOmitKeeps(t *testing.T) {
	if resolve(t, base+"  checks: {secrets: Omit}").Digest == resolve(t, base+"  checks: {secrets: Omit, allowSecrets: [{name: ca}]}").Digest {
		t.Error("allowSecrets changes the output, but not the digest")
	}
}

func TestSourceCredentialsGoOnlyToTheSource(t *testing.T) {
	for url, inherits := range map[string]bool{
		"":                                     true,
		"https://GIT.example.com/shop/config/": true,
		"https://git.example.com/shop/other":   false,
		"https://git.example.com:8443/shop/config.git": false,
		"http://git.example.com/shop/config.git":       false,
	} {
		p := resolve(t, strings.Replace(base, "{branch:", `{url: "`+url+`", branch:`, 1))
		if got := string(p.Git.Remote.Secret["password"]) == "secret"; got != inherits {
			t.Errorf("output %q has the source's password: %v", url, got)
		}
	}
}
