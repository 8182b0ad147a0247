package oci

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/limit"
	"renderplan.dev/renderplan/internal/change/delta"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/publish"
)

var commitA, commitB, commitC = strings.Repeat("a", 40), strings.Repeat("b", 40), strings.Repeat("c", 40)

func configFor(url string) Config {
	return Config{
		URL: url, Tags: []string{"latest", "prod"}, Insecure: true, Limits: limit.Default(),
		Namespace: "team-a", Name: "shop", Created: time.Date(2026, 3, 1, 12, 0, 0, 0, time.FixedZone("", 3600)),
	}
}

func render(value string) map[string]string {
	return map[string]string{
		"cart/shop_configmap_cart.yaml":                 "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: cart\ndata:\n  value: " + value + "\n",
		"магазин/" + strings.Repeat("n", 150) + ".yaml": "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: shop\n",
	}
}

func proposal(commit string, files map[string]string) publish.Proposal {
	p := publish.Proposal{Provenance: publish.Provenance{
		Plan: "team-a/shop", SourceURL: "https://git.example.com/shop.git", SourceRevision: "main@sha1:" + commit,
		PlanDigest: "sha256:1234", RendererVersion: "v1.0.0", Inputs: []string{"chart web 1.0.0", "git base"},
	}}
	for path, text := range files {
		p.Files = append(p.Files, manifest.File{Path: path, Data: []byte(text)})
	}
	return p
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func push(ctx context.Context, config Config, commit string, files map[string]string) (publish.Outcome, error) {
	d, err := New(config)
	if err != nil {
		return publish.Outcome{}, err
	}
	return d.Publish(ctx, func(context.Context, *publish.State) (publish.Proposal, error) { return proposal(commit, files), nil })
}

func read(t *testing.T, config Config, revision string) (*publish.State, error) {
	return must(New(config))(t).Read(t.Context(), revision)
}

func head(t *testing.T, config Config) string {
	return must(must(New(config))(t).Head(t.Context()))(t)
}

func contents(t *testing.T, files map[string]delta.PublishedFile) map[string]string {
	texts := map[string]string{}
	for path, f := range files {
		texts[path] = string(must(f.Read())(t))
	}
	return texts
}

func wantFiles(t *testing.T, config Config, revision string, want map[string]string) {
	t.Helper()
	if diff := cmp.Diff(want, contents(t, must(read(t, config, revision))(t).Files)); diff != "" {
		t.Errorf("files at %q: %s", revision, diff)
	}
}

func wantFault(t *testing.T, err error, reason fault.Reason, text string) {
	t.Helper()
	if err == nil || fault.ReasonOf(err) != reason || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %s: %v\nwant %s with %q", fault.ReasonOf(err), err, reason, text)
	}
}
