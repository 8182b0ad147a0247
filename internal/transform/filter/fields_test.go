package filter_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/manifesttest"
	"renderplan.dev/renderplan/internal/manifest/sensitive"
	"renderplan.dev/renderplan/internal/transform/filter"
)

func compile(t rapid.TB, text string) (filter.Rules, error) {
	t.Helper()
	var specs []v1alpha1.FieldFilter
	if err := yaml.UnmarshalStrict([]byte(text), &specs); err != nil {
		t.Fatal(err)
	}
	return filter.Compile(specs, field.NewPath("filters"))
}

func mustCompile(t rapid.TB, text string) filter.Rules {
	t.Helper()
	rules, err := compile(t, text)
	if err != nil {
		t.Fatal(err)
	}
	return rules
}

// kiln returns an object with the given fields after its identity.
func kiln(t *testing.T, fields string) *manifest.Object {
	t.Helper()
	return manifesttest.Objects(t, "apiVersion: v1\nkind: Kiln\nmetadata: {name: k, namespace: shop}\n"+fields)[0]
}

func sameValue(t *testing.T, got, want *manifest.Object) {
	t.Helper()
	if got, want := string(got.Root.JSON()), string(want.Root.JSON()); got != want {
		t.Errorf("got\n%s, want\n%s", got, want)
	}
}

func TestFieldFilters(t *testing.T) {
	const (
		foo   = "foo: {bar: {bat: {qux: 1}}, zrb: 2}"
		list  = "list: [{f1: a, f2: b, f3: c}, {f1: d, f2: e, f3: f}]"
		named = "l: [{name: a, v: 1, w: 1}, {name: b, w: 2}, {name: c, v: 3}]"
	)
	for _, c := range []struct{ rules, from, want string }{
		{`{exclude: [foo.bar.bat]}`, foo, "foo: {bar: {}, zrb: 2}"},
		{`{include: [foo.zrb]}`, foo, "foo: {zrb: 2}"},
		{`{include: [foo.zrb.deeper, foo.bar.none]}`, foo, ""},
		{`{include: [foo.bar.bat.qux, foo]}`, foo, foo},
		{`{exclude: ["*", "metadata.*"]}`, foo, ""},
		{`{select: {kind: Pod}, exclude: [foo]}`, foo, foo},
		{`{include: [foo.bar]}, {include: [foo.zrb]}`, foo, ""},
		{`{include: ["list.*.f1", list.1.f2]}`, list, "list: [{f1: a}, {f1: d, f2: e}]"},
		{`{include: [list.1.f2, "list.*.f1"]}`, list, "list: [{f1: a}, {f1: d, f2: e}]"},
		{`{exclude: ["list.*.f1", list.1.f2]}`, list, "list: [{f2: b, f3: c}, {f3: f}]"},
		{`{include: ["list.[f1=d].f3"]}`, list, "list: [{f1: d, f3: f}]"},
		{`{exclude: [l.0, l.1]}`, named, "l: [{name: c, v: 3}]"},
		{`{exclude: [l.0]}, {exclude: [l.1]}`, named, "l: [{name: b, w: 2}]"},
		{`{exclude: ["l.[name=a|c]"]}`, named, "l: [{name: b, w: 2}]"},
		{`{exclude: ["l.*"]}`, named, "l: []"},
		{`{exclude: ["l.*.*"]}`, named, "l: [{name: a}, {name: b}, {name: c}]"},
		{`{include: ["l.*.v"]}`, named, "l: [{name: a, v: 1}, {name: c, v: 3}]"},
		{`{exclude: ["args.[=--debug.*]"]}`, "args: [-a, --debug=1, -b]", "args: [-a, -b]"},
		{`{exclude: ["ports.*.*"]}`, "ports: [{name: http, containerPort: 80}]", "ports: [{containerPort: 80}]"},
		{`{exclude: ["volumeMounts.*.mountPath"]}`, "volumeMounts: [{mountPath: /a}]", "volumeMounts: [{mountPath: /a}]"},
		{`{exclude: [data.80]}`, "data: {80: a, 81: b}", "data: {81: b}"},
		{`{include: [a]}`, "a: 1\nb: 2\nsops: {mac: m}", "a: 1\nsops: {mac: m}"},
		{`{exclude: [sops.mac, sops]}`, "sops: {mac: m}", "sops: {mac: m}"},
	} {
		t.Run(c.rules, func(t *testing.T) {
			o := kiln(t, c.from)
			mustCompile(t, "["+c.rules+"]").Apply([]*manifest.Object{o})
			sameValue(t, o, kiln(t, c.want))
		})
	}
}

func TestRemovalsAreExplainedAndStyleStays(t *testing.T) {
	objects := manifesttest.Objects(t, `apiVersion: v1
kind: Secret
metadata:
  name: 'db' # the main one
  labels: {a: b}
stringData: {password: hunter2}
---
{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {copy: hunter2}}`)
	copies := sensitive.Copies{}
	copies.Add(objects[1].Root.Get("spec", "copy"))
	edits := mustCompile(t, "- exclude: [metadata, stringData.password, spec]").Apply(objects, copies)
	if diff := cmp.Diff([]manifest.Edit{
		{Rule: "filters[0]", Location: "Secret db metadata.labels", Old: `{"a":"b"}`, New: "(absent)"},
		{Rule: "filters[0]", Location: "Secret db stringData.password", Old: manifest.Hidden, New: "(absent)"},
		{Rule: "filters[0]", Location: "Pod web spec", Old: manifest.Hidden, New: "(absent)"},
	}, edits); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff("apiVersion: v1\nkind: Secret\nmetadata:\n  name: 'db' # the main one\nstringData: {}\n", manifesttest.Text(t, objects[0])); diff != "" {
		t.Error(diff)
	}
}

func TestWarnings(t *testing.T) {
	const text = `
{apiVersion: v1, kind: ConfigMap, metadata: {name: c-gfc87fh65k, labels: {a: b}}, data: {k: '{"a": 1}'}}
---
{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {k: "ENC[x]"}, sops: {mac: m}}`
	for path, want := range map[string]string{
		"metadata.labels": "",
		"data.*.a":        "",
		"data.k":          "rolls nothing out",
		"data.k.a":        "cannot name a inside it",
		"stringData.k":    "MAC",
	} {
		objects := manifesttest.Objects(t, text)
		got := strings.Join(mustCompile(t, "- exclude: ["+path+"]").Warnings(objects), "\n")
		if (got == "") != (want == "") || !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
		if manifesttest.Text(t, objects...) != manifesttest.Text(t, manifesttest.Objects(t, text)...) {
			t.Errorf("%s: the objects changed", path)
		}
	}
}

func TestCompileNamesTheField(t *testing.T) {
	for text, want := range map[string]string{
		`[{include: []}]`:                        "filters[0]: give",
		`[{include: [a], exclude: [b]}]`:         "filters[0]: give",
		`[{include: [a]}, {exclude: [a, b..c]}]`: "filters[1].exclude[1]:",
		`[{include: [""]}]`:                      "filters[0].include[0]:",
		`[{select: {name: "("}, include: [a]}]`:  "filters[0].select.name:",
	} {
		if _, err := compile(t, text); fault.ReasonOf(err) != fault.InvalidPlan || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
