package selector_test

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/manifesttest"
	"renderplan.dev/renderplan/internal/manifest/selector"
)

func compile(t *testing.T, text string) (*selector.Selector, error) {
	t.Helper()
	var spec v1alpha1.Selector
	if err := yaml.UnmarshalStrict([]byte(text), &spec); err != nil {
		t.Fatal(err)
	}
	return selector.Compile(spec, field.NewPath("select"))
}

func TestMatches(t *testing.T) {
	o := manifesttest.Objects(t, `
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: prod-db, namespace: shop, labels: {tier: data}, annotations: {example.com/owner: ops}}`)[0]
	o.Previous = []manifest.Name{{Namespace: "base", Name: "db"}}
	for text, want := range map[string]bool{
		`{}`:                                          true,
		`{group: apps, version: v1}`:                  true,
		`{group: ^$}`:                                 false,
		`{version: v}`:                                false,
		`{kind: Deployment|Statefulset}`:              true,
		`{kind: Stateful}`:                            false,
		`{name: prod|x}`:                              false,
		`{name: x|od-db}`:                             false,
		`{name: PROD-DB}`:                             false,
		`{name: prod-.*}`:                             true,
		`{name: db}`:                                  true,
		`{name: db, namespace: shop}`:                 true,
		`{name: db, namespace: base}`:                 true,
		`{name: prod-db, namespace: base}`:            false,
		`{labelSelector: "tier in (data,x)"}`:         true,
		`{labelSelector: "!tier"}`:                    false,
		`{kind: Job, labelSelector: tier}`:            false,
		`{annotationSelector: example.com/owner=ops}`: true,
		`{annotationSelector: tier}`:                  false,
	} {
		s, err := compile(t, text)
		if err != nil {
			t.Fatal(err)
		}
		if got := s.Matches(o); got != want {
			t.Errorf("%s: got %t", text, got)
		}
	}
}

func TestInvalidNamesTheField(t *testing.T) {
	for text, want := range map[string]string{
		`{name: "("}`:                 "select.name",
		`{name: "*"}`:                 "write .* for any text",
		`{kind: "*"}`:                 "select.kind",
		`{namespace: "a)|(b"}`:        "select.namespace",
		`{labelSelector: "a in"}`:     "select.labelSelector",
		`{annotationSelector: "=x="}`: "select.annotationSelector",
	} {
		_, err := compile(t, text)
		if fault.ReasonOf(err) != fault.InvalidPlan || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestNearest(t *testing.T) {
	s, err := compile(t, `{kind: Deployment, name: x|crat}`)
	if err != nil {
		t.Fatal(err)
	}
	cart := manifest.ID{Kind: "Deployment", Name: "cart"}
	got := s.Nearest([]manifest.ID{{Kind: "Service", Name: "cart"}, {Kind: "Deployment", Name: "checkout"}, cart, cart}, 2)
	if want := "[Deployment cart Deployment checkout]"; fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
}
