package flux

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/test/services"
)

// diffLive expects an exit status, and returns all that the command prints.
func (s *site) diffLive(spec string, status int, args ...string) string {
	s.Helper()
	out, err := s.renderplan(spec, append([]string{"diff", "--live", "--kubeconfig", s.cluster.AdminKubeconfig(s)}, args...)...)
	got := 0
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got = exit.ExitCode()
	}
	if got != status {
		s.Errorf("diff --live exits with %d, want %d:\n%s", got, status, out)
	}
	return out
}

// versions has the resource version of each object that a dry run could touch.
func (s *site) versions() map[string]string {
	all := map[string]string{}
	for _, kind := range []string{"Deployment", "ConfigMap", "Secret"} {
		list := &unstructured.UnstructuredList{}
		list.SetAPIVersion(apiVersions[kind])
		list.SetKind(kind + "List")
		must(s, s.cluster.Client.List(s.Context(), list, client.InNamespace(s.namespace)))
		for _, o := range list.Items {
			all[kind+" "+o.GetName()] = o.GetResourceVersion()
		}
	}
	return all
}

func deployment(name, label, replicas, arg string) string {
	return fmt.Sprintf(`---
apiVersion: apps/v1
kind: Deployment
metadata: {name: %s, namespace: NAMESPACE}
spec:
  replicas: %s
  selector: {matchLabels: {app: %[3]s}}
  template:
    metadata: {labels: {app: %[3]s}}
    spec: {containers: [{name: app, image: app, args: [%q]}]}
`, name, replicas, label, arg)
}

func theClusterIsAsked(s *site) {
	const mirror = "  targets: [{path: cluster, into: prod, flux: {}}]\n  checks: {secrets: Omit}\n"
	const spec = repointedCluster + toBranch + "  checks: {secrets: Allow}\n"
	const variables = ", postBuild: {substituteFrom: [{kind: Secret, name: variables}]}"
	secret := func(name, key, text string) string {
		return fmt.Sprintf("---\n{apiVersion: v1, kind: Secret, metadata: {name: %s, namespace: NAMESPACE}, stringData: {%s: %s}}\n", name, key, text)
	}
	spared := "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: spared, namespace: NAMESPACE, annotations: {kustomize.toolkit.fluxcd.io/prune: disabled}}}\n"
	const named = `---
{apiVersion: v1, kind: ConfigMap, metadata: {name: "for-${TOKEN}", namespace: NAMESPACE, labels: {"${TOKEN}": a}}, data: {"${TOKEN^^}.crt": a}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: "Bad_${TOKEN}", namespace: NAMESPACE}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: bad-key, namespace: NAMESPACE}, data: {"${TOKEN}/a": a}}
`
	s.apply(secret("variables", "TOKEN", "marked-first"))
	s.bootstrap(files{
		"cluster/apps.yaml":   kustomization("app", "fleet", "./app", variables) + kustomization("forced", "fleet", "./forced", ", force: true"),
		"cluster/leaves.yaml": kustomization("leaves", "fleet", "./leaves", ""),
		"app/all.yaml": deployment("cart", "cart", "1", "--token=${TOKEN} $${HOME}") + deployment("web", "web", "1", "") + secret("db", "password", "marked-old") +
			value("pruned", "a") + value("drifts", "a") + spared,
		"forced/all.yaml": deployment("forced", "a", "1", ""),
		"leaves/all.yaml": value("goes-with-it", "a"),
	}, "rendered", "app", "forced", "leaves")
	for _, spec := range []string{spec, mirror} {
		if out := s.diffLive(spec, 0); !strings.Contains(out, "No object changed") || !strings.Contains(out, "14 objects dry-run") {
			s.Errorf("before any change:\n%s", out)
		}
	}

	s.patch("ConfigMap", "drifts", `{"data": {"k": "planted"}}`)
	s.apply(secret("variables", "TOKEN", "marked-second"))
	s.commit(files{
		"app/all.yaml": deployment("cart", "cart", "2", "--token=${TOKEN} $${HOME}") + deployment("web", "other", "1", "${TOKEN}") + secret("db", "password", "marked-new") +
			value("drifts", "a") + value("added", "${TOKEN^^}") + deployment("invalid", "a", "-1", "") + named,
		"forced/all.yaml": deployment("forced", "b", "1", ""),
	}, "cluster/leaves.yaml")
	before := s.versions()
	for _, spec := range []string{spec, mirror} {
		var report struct {
			Objects  []struct{ Kind, Name, Effect string }
			Findings []struct{ Code, Name, Field string }
		}
		out := s.diffLive(spec, 2, "--format", "json")
		must(s, json.NewDecoder(strings.NewReader(out[strings.Index(out, "{\n"):])).Decode(&report))
		got := map[string]string{}
		for _, o := range report.Objects {
			got[o.Name] = o.Effect
		}
		for _, f := range report.Findings {
			got[f.Name] = f.Code + " " + f.Field
		}
		want := map[string]string{
			"drifts": "update", "cart": "restart", "db": "update", "added": "create", "forced": "recreate",
			"pruned": "delete", "spared": "orphan", "leaves": "delete", "goes-with-it": "delete", "web": "Immutable spec.selector", "invalid": "Rejected spec.replicas",
			"for-${TOKEN}": "create", "Bad_${TOKEN}": "Rejected metadata.name", "bad-key": "Rejected data[${TOKEN}/a]",
		}
		if diff := cmp.Diff(want, got); diff != "" {
			s.Errorf("-want +got:\n%s\n%s", diff, out)
		}
		for _, format := range []string{"text", "summary", "markdown"} {
			out += s.diffLive(spec, 2, "--format", format)
		}
		if lower := strings.ToLower(out); !strings.Contains(out, "planted") || strings.Contains(lower, "marked-") || strings.Contains(out, encoded("marked")) {
			s.Errorf("the planted value must show, and no marked one:\n%s", out)
		}
	}
	if diff := cmp.Diff(before, s.versions()); diff != "" {
		s.Errorf("diff --live wrote to the cluster:\n%s", diff)
	}

	// The cluster's object still has the variable's value. What a Kustomization in another cluster applies is not meant for this one.
	s.commit(files{
		"cluster/apps.yaml": kustomization("app", "fleet", "./app", "") + kustomization("spoke", "fleet", "./spoke", ", kubeConfig: {secretRef: {name: spoke}}"),
		"app/all.yaml":      deployment("cart", "cart", "1", "--no-token"),
		"spoke/all.yaml":    gitSource("fleet", "main", "") + kustomization("there", "fleet", "./there", ""),
		"there/all.yaml":    value("only-there", "a"),
	})
	out := s.diffLive(mirror, 1)
	if !strings.Contains(out, "--no-token") || strings.Contains(out, "marked-") {
		s.Errorf("the new value must show, and no marked one:\n%s", out)
	}
	if strings.Contains(out, "only-there") {
		s.Errorf("another cluster's object was dry-run:\n%s", out)
	}
}

func initAsksTheCluster(s *site) {
	tree := files{
		"clusters/prod/app.yaml": kustomization("app", "fleet", "./app", ""), "clusters/test/app.yaml": kustomization("app", "fleet", "./app", ""), "app/value.yaml": value("value", "a"),
	}
	s.commit(tree)
	s.apply(gitSource("fleet", "main", "") + kustomization("root", "fleet", "./clusters/prod", ", postBuild: {substitute: {TOKEN: marked}}"))
	s.sync("fleet", "app")
	dir := filepath.Join(s.TempDir(), "fleet")
	run(s, "", "git", "clone", "-q", s.repo.URL, dir)
	cmd := exec.Command(services.Binary(s), "init", dir, "--from-cluster", "--allowed-hosts", "127.0.0.1")
	var notes strings.Builder
	cmd.Env, cmd.Stderr = []string{"HOME=" + s.home, "PATH=" + os.Getenv("PATH"), "KUBECONFIG=" + s.cluster.AdminKubeconfig(s)}, &notes
	out, err := cmd.Output()
	var plan v1alpha1.RenderPlan
	if err != nil || yaml.UnmarshalStrict(out, &plan) != nil || len(plan.Spec.Targets) != 1 {
		s.Fatalf("init: %v\n%s%s", err, out, &notes)
	}
	target := plan.Spec.Targets[0]
	if target.Path != "clusters/prod" || !strings.HasPrefix(target.Flux.KubeVersion, "1.") || !slices.Contains(target.Flux.APIVersions, "helm.toolkit.fluxcd.io/v2/HelmRelease") {
		s.Errorf("the plan is not the cluster's:\n%s", out)
	}
	if !strings.Contains(notes.String(), "/root was made outside Git and sets postBuild") || strings.Contains(string(out)+notes.String(), "marked") {
		s.Errorf("the root's variables must be named, and not copied:\n%s%s", out, &notes)
	}
	// The plan follows the source that only the cluster has.
	cmd = exec.Command(services.Binary(s), "render", "-f", "-", "--allowed-hosts", "127.0.0.1")
	cmd.Env, cmd.Stdin = []string{"HOME=" + s.home}, strings.NewReader(string(out))
	if rendered, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(rendered), "name: value") {
		s.Errorf("render: %v\n%s", err, rendered)
	}
}
