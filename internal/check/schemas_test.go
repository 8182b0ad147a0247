package check_test

import (
	"bytes"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"renderplan.dev/renderplan/internal/base/limit"
	"renderplan.dev/renderplan/internal/check"
	"renderplan.dev/renderplan/internal/manifest"
	programs "renderplan.dev/renderplan/test/services"
)

const deployment = `apiVersion: apps/v1
kind: Deployment
metadata: {name: cart, creationTimestamp: null, labels: {app: cart}}
spec:
  replicas: 2.0
  selector: {matchLabels: {app: cart}}
  strategy: {rollingUpdate: {maxSurge: 25%, maxUnavailable: 1}}
  template:
    metadata: {labels: {app: cart}}
    spec:
      affinity:
      volumes: [{name: v, configMap: {name: c, defaultMode: 0644}}]
      containers:
      - name: app
        image: cart:1
        env: [{name: PORT, value: "80"}]
        ports: [{containerPort: 80}]
        readinessProbe: {httpGet: {port: http}}
        resources: {limits: {cpu: 0.5, memory: 1Gi, example.com/gpu: 1}}
`

func TestBuiltinSchemas(t *testing.T) {
	edited := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(deployment) }
	const cart, app = "Deployment cart: ", "Deployment cart: spec.template.spec.containers[0]."
	for name, tc := range map[string]struct {
		text string
		want []string
	}{
		"valid": {deployment, nil},
		"every finding": {edited("2.0", `"2"`, "image:", "Image:", `"80"`, "80", "1Gi", "1GB", "port: http", "port: true", "affinity:", "affinity: []"), []string{
			cart + "spec.replicas: must be an integer, not a string",
			cart + "spec.template.spec.affinity: must be a map, not a list",
			app + "Image: unknown field",
			app + "env[0].value: must be a string, not an integer; put it in quotes",
			app + "readinessProbe.httpGet.port: must be an integer or a string, not a boolean",
			app + "resources.limits.memory: must be a quantity, such as 500m or 2Gi",
		}},
		"fraction":       {edited("2.0", "2.5"), []string{cart + "spec.replicas: must be an integer, not a number"}},
		"too large":      {edited("2.0", "4000000000"), []string{cart + "spec.replicas: must be an integer of at most 32 bits"}},
		"Flux variables": {edited("2.0", "${replicas:=1}", "1Gi", `"${memory}Gi"`), nil},
		"escape in key":  {edited("image:", `"\e[2J":`), []string{cart + `"spec.template.spec.containers[0].\x1b[2J": unknown field`}},
		"Secret": {secret("data: {a: hunter2!, b: 1234567}", "stringData: {c: {hunter2: x}}"), []string{
			"Secret db: data.a: must be base64",
			"Secret db: data.b: must be a string, not an integer; put it in quotes",
			"Secret db: stringData.c: must be a string, not a map",
		}},
		"SOPS":         {secret("immutable: "+ciphertext, "data:", "  p: "+ciphertext, "typo: x", sopsBlock), []string{"Secret db: typo: unknown field"}},
		"integer keys": {object("v1", "ConfigMap", "tcp", "data: {9000: web}"), nil},
		"in a List":    {"kind: List\nitems: [{apiVersion: v1, kind: Service, metadata: {name: s}, x: 1}]\n", []string{"Service s: x: unknown field"}},
		"no schema":    {object("example.com/v1", "Deployment", "d", "x: 1") + "---\n" + object("v1", "Novelty", "n", "x: 1"), nil},
		"CRD":          {crd(widgetSchema), nil},
		"bad CRD": {crd("{typo: 1, items: {maxLength: x}}"), []string{
			"CustomResourceDefinition widgets.example.com: spec.versions[0].schema.openAPIV3Schema.typo: unknown field",
			"CustomResourceDefinition widgets.example.com: spec.versions[0].schema.openAPIV3Schema.items.maxLength: must be an integer, not a string",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(tc.want, check.BuiltinSchemas(parse(t, tc.text))); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestFindingsAreBounded(t *testing.T) {
	got := check.BuiltinSchemas(parse(t, object("v1", "Pod", "p", "spec: {containers: ["+strings.Repeat("1, ", 50)+"]}")))
	if len(got) != 21 || got[20] != "Pod p: 30 more schema findings" {
		t.Errorf("%q", got)
	}
}

const widgetSchema = `{type: object, properties: {spec: {type: object, required: [absent], properties: {
      size: {type: integer}, ratio: {type: number}, port: {x-kubernetes-int-or-string: true},
      parts: {type: array, items: {type: object, properties: {name: {type: string}}}},
      labels: {type: object, additionalProperties: {type: string}},
      values: {type: object, x-kubernetes-preserve-unknown-fields: true},
      pod: {type: object, x-kubernetes-embedded-resource: true, properties: {spec: {type: object}}}}}}}`

func crd(schema string) string {
	return object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.example.com",
		"spec:", "  group: example.com", "  names: {kind: Widget, plural: widgets}", "  versions:", "  - name: v1",
		"    schema: {openAPIV3Schema: "+schema+"}")
}

func widget(rest ...string) string { return object("example.com/v1", "Widget", "w", rest...) }

func TestCustomSchemas(t *testing.T) {
	const w = "src/b: Widget w: "
	textual := crd("{type: object, properties: {spec: {type: string}}}")
	for name, tc := range map[string]struct {
		files tree
		want  []string
	}{
		"valid": {tree{"b/w": widget("spec: {size: 2.0, ratio: 1, port: http, parts: [{name: null}], labels: {a: b}, values: {a: [{b: 1}]},",
			"  pod: {apiVersion: v1, kind: Pod, metadata: {name: p}}}")}, nil},
		"every finding": {tree{"b/w": widget("  label: {}", "spec: {size: 1.5, ratio: {x: 1}, port: [], parts: [{name: 1}, {nme: a}], labels: {a.b/c: true}}", "typo: 1")}, []string{
			w + "metadata.label: unknown field",
			w + "spec.labels.a.b/c: must be a string, not a boolean; put it in quotes",
			w + "spec.parts[0].name: must be a string, not an integer; put it in quotes",
			w + "spec.parts[1].nme: unknown field",
			w + "spec.port: must be an integer or a string, not a list",
			w + "spec.ratio: must be a number, not a map",
			w + "spec.size: must be an integer, not a number",
			w + "typo: unknown field",
		}},
		"decided later":          {tree{"b/w": widget("spec:", "  size: "+ciphertext, "  ratio: ${ratio}", sopsBlock)}, nil},
		"another kind":           {tree{"b/w": object("example.com/v1", "Wid", "w", "typo: 1")}, nil},
		"own target's CRD first": {tree{"b/crd": textual, "b/w": widget("spec: {}")}, []string{w + "spec: must be a string, not a map"}},
		"version of another CRD": {tree{"b/w": object("example.com/v2", "Widget", "w", "typo: 1")}, nil},
		"version of its own CRD": {
			tree{"b/crd": textual, "b/w": object("example.com/v2", "Widget", "w")},
			[]string{w + "apiVersion: the CRD widgets.example.com has no such version"},
		},
		"irregular plural": {
			tree{"a/crd": strings.ReplaceAll(textual, "widgets", "things"), "b/w": widget("spec: 1")},
			[]string{w + "spec: must be a string, not an integer; put it in quotes"},
		},
		"in a List":      {tree{"b/l": "kind: List\nitems: [{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}, x: 1}]\n"}, []string{w + "x: unknown field"}},
		"without schema": {tree{"a/crd": strings.Replace(textual, "openAPIV3Schema", "x", 1), "b/w": widget("spec: 1")}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := check.CustomSchemas(services("a", 0, tree{"a/crd": crd(widgetSchema)}, tc.files).Rendered(t), limit.Default())
			if diff := cmp.Diff(tc.want, got); err != nil || diff != "" {
				t.Error(err, diff)
			}
		})
	}
}

func TestOnlyNeededCRDsAreParsed(t *testing.T) {
	files := tree{"a/crd": crd(widgetSchema), "a/w": widget("typo: 1")}.Rendered(t)
	unused := files[0].Objects[0]
	unused.ID.Name, unused.Text = "widgetparts.example.com", []byte("{{ Widget")
	files = append([]manifest.File{{Target: "src/a", Objects: []manifest.Rendered{unused}}}, files...)
	if got, err := check.CustomSchemas(files, limit.Default()); err != nil || len(got) != 1 {
		t.Errorf("%q, %v", got, err)
	}
}

// buildCorpus returns what kustomize makes of the corpus's targets that have the prefix.
func buildCorpus(t testing.TB, prefix string) (files []manifest.File, objects []*manifest.Object) {
	dir, targets := programs.Corpus(t)
	kustomize := programs.Path(t, programs.Kustomize)
	for _, target := range targets {
		if !strings.HasPrefix(target, prefix) {
			continue
		}
		text, err := exec.CommandContext(t.Context(), kustomize, "build", filepath.Join(dir, target)).Output()
		if err != nil {
			t.Fatalf("%s: %v", target, err)
		}
		file := manifest.File{Path: target + "/manifest.yaml", Target: target}
		for document := range bytes.SplitSeq(text, []byte("\n---\n")) {
			o := parse(t, string(document))[0]
			objects = append(objects, o)
			file.Objects = append(file.Objects, manifest.Rendered{ID: o.ID(), Text: document})
		}
		files = append(files, file)
	}
	return files, objects
}

func TestCorpusRaisesNoFinding(t *testing.T) {
	files, objects := buildCorpus(t, "")
	if got := check.BuiltinSchemas(objects); len(got) > 0 {
		t.Error(strings.Join(got, "\n"))
	}
	// One planted mistake shows that the corpus's CRDs are in use.
	files = append(files, tree{"x/m": object("monitoring.coreos.com/v1", "Prometheus", "p", "spec: {replica: 1}")}.Rendered(t)...)
	got, err := check.CustomSchemas(files, limit.Default())
	if diff := cmp.Diff([]string{"src/x: Prometheus p: spec.replica: unknown field"}, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func BenchmarkDeployment(b *testing.B) {
	objects := parse(b, deployment)
	for b.Loop() {
		check.BuiltinSchemas(objects)
	}
}

func BenchmarkKubePrometheus(b *testing.B) {
	files, objects := buildCorpus(b, "kube-prometheus")
	b.Run("builtin", func(b *testing.B) {
		for b.Loop() {
			check.BuiltinSchemas(objects)
		}
	})
	b.Run("custom", func(b *testing.B) {
		for b.Loop() {
			if _, err := check.CustomSchemas(files, limit.Default()); err != nil {
				b.Fatal(err)
			}
		}
	})
}
