package check_test

import (
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"renderplan.dev/renderplan/internal/base/limit"
	"renderplan.dev/renderplan/internal/check"
	"renderplan.dev/renderplan/test/cluster"
)

func TestSchemasAgreeWithTheAPIServer(t *testing.T) {
	c := cluster.NewEmpty(t)
	definition := strings.NewReplacer("required: [absent], ", "", "  versions:", "  scope: Namespaced\n  versions:",
		"  - name: v1", "  - name: v1\n    served: true\n    storage: true").Replace(crd(widgetSchema))
	if err := c.Apply(t.Context(), []byte(definition+"---\n"+widget("  namespace: default"))); err != nil {
		t.Fatal(err)
	}

	var documents []string
	for _, edit := range [][2]string{
		{"", ""}, {"2.0", "2.5"}, {"2.0", `"2"`}, {"2.0", "null"}, {"2.0", "4000000000"}, {"image:", "Image: x\n        image:"},
		{`"80"`, "80"}, {`"80"`, "true"}, {"1Gi", "1GB"}, {"1Gi", "1e9"}, {"1Gi", "[]"}, {"port: http", "port: 80"}, {"port: http", "port: 1.5"},
		{"affinity:", "affinity: {}"}, {"affinity:", "affinity: []"}, {"creationTimestamp: null", "creationTimestamp: today"},
	} {
		documents = append(documents, strings.Replace(deployment, edit[0], edit[1], 1))
	}
	for _, data := range []string{"{p: eA==}", "{p: x}", "{p: null}", "{p: 1234}", `{p: "eHh4\neHh4\n"}`} {
		documents = append(documents, secret("data: "+data))
	}
	for _, spec := range []string{
		"null", "{size: 2.0}", "{size: 2.5}", "{size: null}", "{ratio: 1}", "{port: 1}", "{port: a}", "{port: true}", "{typo: 1}", "{typo: null}",
		"{parts: [{name: 1}]}", "{parts: [{nme: a}]}", "{labels: {a: b}}", "{labels: {a: 1}}", "{values: {a: {b: [1]}}}", "{values: 1}",
		"{pod: {apiVersion: v1, kind: Pod, metadata: {name: p}}}", "{pod: {apiVersion: v1, kind: Pod, typo: 1}}",
	} {
		documents = append(documents, widget("spec: "+spec))
	}

	for _, text := range documents {
		found, err := check.CustomSchemas(tree{"a/crd": definition, "a/o": text}.Rendered(t), limit.Default())
		if err != nil {
			t.Fatal(err)
		}
		found = append(found, check.BuiltinSchemas(parse(t, text))...)

		objects, err := cluster.Decode([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		objects[0].SetNamespace("default")
		objects[0].SetName("another")
		refusal := c.Client.Create(t.Context(), objects[0], client.DryRunAll, client.FieldValidation("Strict"))
		if (refusal != nil) != (len(found) > 0) {
			t.Errorf("the server says %v, and the gate %q, of:\n%s", refusal, found, text)
		}
	}
}
