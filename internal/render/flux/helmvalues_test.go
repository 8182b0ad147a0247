package flux

import (
	"context"
	"encoding/json"
	"math/rand/v2"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/fluxcd/pkg/chartutil"
	"github.com/go-logr/logr"
	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"renderplan.dev/renderplan/internal/base/limit"
	"renderplan.dev/renderplan/internal/follow"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
	"renderplan.dev/renderplan/internal/render/followed"
)

// oneConfigMap is a cluster, and a tree, in which every ConfigMap has this data.
type oneConfigMap struct {
	client.Client
	data map[string]string
}

func (c oneConfigMap) Get(_ context.Context, _ client.ObjectKey, o client.Object, _ ...client.GetOption) error {
	o.(*corev1.ConfigMap).Data = c.data
	return nil
}

func (c oneConfigMap) Find(follow.Query) []manifest.Rendered {
	text, _ := json.Marshal(corev1.ConfigMap{Data: c.data})
	return []manifest.Rendered{{Text: text}}
}

func TestValuesAreComposedAsByFlux(t *testing.T) {
	cluster := oneConfigMap{data: map[string]string{
		"values.yaml": "a: {b: file, c: {d: 1}}\nlist: [x, {k: v}]\nflag: no", "more": "a: {c: {e: null}}\ntop: 21000000", "empty": "",
		"number": "21000000", "quoted": `"true"`, "single": "'7'", "list": "{p,q}", "comma": `a,b=c\[d]`, "null": "null",
	}}
	keys := []string{"", "more", "empty", "number", "quoted", "single", "list", "comma", "null", "absent"}
	paths := []string{"", "", "top", "a.b", "a.c.d", "list[1].k", `own.dotted\.key`, "own.x"}
	inlines := []string{`{}`, `{"a": {"b": "inline"}, "top": 1}`, `{"own": {"x": 1, "y": null}, "list": ["i", {"k": 2}]}`}
	random := rand.New(rand.NewPCG(1, 2))
	var compared int
	for range 600 {
		var ours []valuesReference
		var theirs []meta.ValuesReference
		for range random.IntN(4) {
			from := valuesReference{Kind: "ConfigMap", Name: "c", ValuesKey: keys[random.IntN(len(keys))], TargetPath: paths[random.IntN(len(paths))],
				Literal: random.IntN(3) == 0, Optional: random.IntN(2) == 0}
			ours = append(ours, from)
			theirs = append(theirs, meta.ValuesReference{Kind: from.Kind, Name: from.Name, ValuesKey: from.ValuesKey, TargetPath: from.TargetPath, Literal: from.Literal, Optional: from.Optional})
		}
		inline := inlines[random.IntN(len(inlines))]
		var values map[string]any
		release, err := yamltext.FromJSON([]byte(`{"spec": {"values": ` + inline + `}}`))
		if err != nil || json.Unmarshal([]byte(inline), &values) != nil {
			t.Fatal(inline, err)
		}
		want, wantErr := chartutil.ChartValuesFromReferences(t.Context(), logr.Discard(), cluster, "apps", values, theirs...)
		in := followed.Input{Job: follow.Job{Lead: &follow.Lead{}}, Finder: cluster, Limits: limit.Default()}
		got, err := (&preview{sources: &sources{Input: in}, spec: releaseSpec{ValuesFrom: ours}}).values(&manifest.Object{Root: release})
		if diff := cmp.Diff(map[string]any(want), got); diff != "" || (err != nil) != (wantErr != nil) {
			t.Fatalf("%+v over %s: Flux's error is %v and ours %v; -Flux +ours:\n%s", ours, inline, wantErr, err, diff)
		}
		if err == nil && len(ours) > 0 {
			compared++
		}
	}
	if compared < 100 {
		t.Errorf("only %d cases gave values", compared)
	}
}
