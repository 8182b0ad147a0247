package review_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"renderplan.dev/renderplan/internal/change/delta"
	"renderplan.dev/renderplan/internal/change/delta/deltatest"
	"renderplan.dev/renderplan/internal/change/review"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/finding"
)

func inOrder(t *testing.T, text string, parts ...string) {
	t.Helper()
	rest := text
	for _, part := range parts {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Errorf("%q is missing or out of order in:\n%s", part, text)
			return
		}
	}
}

func withEffects(d *delta.Delta, effects map[string]delta.Effect) *delta.Delta {
	for i, c := range d.Changes {
		for _, side := range []*delta.Object{c.Old, c.New} {
			if side != nil {
				d.Changes[i].Effect = effects[side.ID.Name]
			}
		}
	}
	return d
}

func TestNoObjectChangedIsSaidOnlyIfKnown(t *testing.T) {
	gap := finding.Gap{Target: "prod/db", Reason: finding.Unfollowed, Message: "needs a Secret"}
	touched := gap
	touched.Touched = true
	for want, c := range map[string]review.Context{
		"No object changed.": {Gaps: []finding.Gap{gap}, Findings: finding.Each(finding.BuildWarning, "old")},
		"The effect of this change is not known. Not rendered: 1 affected target.": {Gaps: []finding.Gap{gap, touched}},
		"The effect of this change is not known. Not rendered: 1 changed file.":    {UnreadFiles: []string{"a.yaml"}},
		"The render fails.": {Failure: "refused"},
	} {
		d := deltatest.Compare(t, nil, nil)
		expect(t, review.Verdict(d, c), want)
		for name, view := range describe(t, d, c).all() {
			if name != "title" && !strings.Contains(view, want) {
				t.Errorf("the %s does not say %q:\n%s", name, want, view)
			}
			if want[0] != 'N' && strings.Contains(view, "No object") {
				t.Errorf("the %s says that nothing changes:\n%s", name, view)
			}
		}
	}
}

func TestAFailureIsToldOnce(t *testing.T) {
	v := describe(t, deltatest.Compare(t, nil, nil), review.Context{
		Failure: "target db: no chart", Gaps: []finding.Gap{{Target: "prod/db", Reason: finding.Failed, Message: "HelmRelease db: no chart", Touched: true, Fails: true}},
	})
	for name, view := range v.all() {
		if name != "title" && name != "json" && (strings.Count(view, "no chart") != 1 || !strings.Contains(view, "The render fails. Not rendered: 1 affected target.")) {
			t.Errorf("the %s is\n%s", name, view)
		}
	}
}

func TestEveryFormatHasFindingsGapsAndEffects(t *testing.T) {
	d := withEffects(deltatest.Compare(t, tree{"prod/h/d.yaml": cart("2", "cart:1.0")}, tree{"prod/h/d.yaml": cart("2", "cart:1.1")}),
		map[string]delta.Effect{"cart": delta.Restart})
	v := describe(t, d, review.Context{
		Owners: map[string]review.Owner{"prod/h": {Cluster: "prod", Object: manifest.ID{Kind: "HelmRelease", Namespace: "shop", Name: "cart"}}},
		Findings: []finding.Finding{
			{Code: finding.BuildWarning, Severity: finding.Warning, Message: "long known"},
			{Code: finding.NoEffect, Severity: finding.Warning, New: true, Message: "nothing reads it"},
			{
				Code: finding.Immutable, Severity: finding.Error, New: true, Target: "prod/h", Object: d.Changes[0].New.ID,
				Field: "spec.selector", Message: "is fixed", Origin: finding.Place{File: "r.yaml", Line: 14},
			},
		},
		Gaps: []finding.Gap{{Target: "prod/db", Reason: finding.Failed, Message: "no chart", Touched: true}}, UnreadFiles: []string{"claim.yaml"},
	})
	const verdict = "1 error, 1 warning. 1 object changed. In the cluster: 1 refused. Not rendered: 1 affected"
	for _, view := range []string{v.message, v.body, v.text, v.markdown} {
		inOrder(t, view, verdict, "error Immutable", "Deployment shop/cart: spec.selector: is fixed", "HelmRelease shop/cart on prod", "r.yaml:14",
			"warning NoEffect", "not rendered (Failed)", "prod/db: no chart", "claim.yaml", "Deployment shop/cart (refused)")
		contains(t, view, "As before this change: 1 finding.")
		if strings.Contains(view, "long known") {
			t.Errorf("a standing finding is shown:\n%s", view)
		}
	}
	contains(t, v.message, "Images changed in HelmRelease shop/cart on prod:\n")
	contains(t, v.markdown, "<summary>changed <code>Deployment shop/cart</code> in <code>HelmRelease shop/cart on prod</code></summary>")
	var report struct {
		Findings []review.FindingReport
		Images   struct{ Added, Removed []string }
	}
	if err := json.Unmarshal([]byte(v.json), &report); err != nil {
		t.Fatal(err)
	}
	expect(t, fmt.Sprint(len(report.Findings), report.Findings[0].Origin, report.Images), "3 r.yaml:14 {[cart:1.1] [cart:1.0]}")
}

func TestWhatMattersComesFirst(t *testing.T) {
	pod := func(name, sum string) string {
		return object("apps/v1", "Deployment", name, "spec: {template: {metadata: {annotations: {checksum/config: "+sum+"}}}}")
	}
	side := func(n, service string) tree {
		return tree{
			"a.yaml": object("a.io/v1", "Thing", "idle", "idle: "+n), "b.yaml": object("v1", "ConfigMap", "settings", "data: {k: v"+n+"}"),
			"c.yaml": object("rbac.authorization.k8s.io/v1", "Role", "reader", "verb: v"+n), "d.yaml": pod("web", "c0ffee0"+n),
			"e.yaml": cart("1", "cart:"+n), "f.yaml": object("v1", "Service", "gate", "spec: {"+service+"}"), "g.yaml": object("batch/v1", "Job", "once", "n: "+n),
		}
	}
	old := side("1", "type: LoadBalancer, loadBalancerIP: 192.0.2.1")
	old["z.yaml"] = object("v1", "PersistentVolumeClaim", "kept")
	d := withEffects(deltatest.Compare(t, old, side("2", "type: LoadBalancer")),
		map[string]delta.Effect{"idle": delta.None, "web": delta.Restart, "cart": delta.Restart, "once": delta.Recreate, "kept": delta.Orphan})
	inOrder(t, describe(t, d, review.Context{}).message, "1 recreated, 1 orphaned, 2 restarted", "Job once (recreate)",
		"Service gate\n    spec.loadBalancerIP: 192.0.2.1 -> (none)", "cart:1 -> cart:2", "Deployment web (restart; new checksum)",
		"kept (orphan: stays in the cluster)", "Role reader", "ConfigMap settings", "Thing idle (no effect)")
}

func TestOnlyNewValuesOfVersionLabelsAreRoutine(t *testing.T) {
	for _, tc := range []struct {
		old, next string
		routine   bool
	}{
		{"  labels: {app.kubernetes.io/version: a}", "  labels: {app.kubernetes.io/version: b}", true},
		{"  annotations: {checksum/x: 0a1b2c3d}", "  annotations: {checksum/x: 4e5f6a7b}", true},
		{"  annotations: {tx-checksum: enabled}", "  annotations: {tx-checksum: disabled}", false},
		{"sops: {mac: a, kms: []}", "sops: {mac: b}", true},
		{"sops: {age: [{recipient: a}]}", "sops: {age: []}", false},
		{"  labels: {version: a}", "  labels: {version: b}", false},
		{"  labels: {chart: a, x: z}", "  labels: {x: z}", false},
		{"  annotations: {upstream-hash-by: a}", "  annotations: {upstream-hash-by: b}", false},
		{"spec: {selector: {matchLabels: {chart: a}}}", "spec: {selector: {matchLabels: {chart: b}}}", false},
		{"volumeClaimTemplates: [{metadata: {name: d, labels: {chart: a}}}]", "volumeClaimTemplates: [{metadata: {name: d, labels: {chart: b}}}]", false},
	} {
		side := func(text string) tree { return tree{"t.yaml": object("a.io/v1", "Thing", "t", text)} }
		message := describe(t, deltatest.Compare(t, side(tc.old), side(tc.next)), review.Context{}).message
		if strings.Contains(message, "1 routine change.") != tc.routine || strings.Contains(message, "Thing t") == tc.routine {
			t.Errorf("%+v:\n%s", tc, message)
		}
	}
}

func TestACRDIsOneLine(t *testing.T) {
	schema := func(properties string) string {
		return "{name: v1, served: true, schema: {openAPIV3Schema: {properties: {spec: {properties: {" + properties + "}}}}}}"
	}
	for _, tc := range []struct{ old, next, want string }{
		{schema("a: {description: x}"), schema("a: {description: z}"), "descriptions only"},
		{schema("a: {}, description: {type: string}"), schema("a: {}, b: {}"), "loses spec.description; gains 1 field"},
		{schema("a: {items: {properties: {p: {}}}}"), schema("a: {items: {}}"), "loses spec.a.p"},
		{schema("a: {maximum: 9}"), schema("a: {maximum: 5}"), "other validation or defaults"},
		{"{name: v1}, {name: v2}", "{name: v2}, {name: v3}", "loses version v1; gains version v3"},
		{"{name: v1, served: true}", "{name: v1, served: false}", "loses version v1"},
	} {
		side := func(versions string) tree {
			return tree{"c.yaml": object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "things.a.io", "spec: {versions: ["+versions+"]}")}
		}
		message := describe(t, deltatest.Compare(t, side(tc.old), side(tc.next)), review.Context{}).message
		if !strings.HasSuffix(strings.Replace(message, "CustomResourceDefinition ", "", 1), ":\n  things.a.io ("+tc.want+")\n") {
			t.Errorf("not %q:\n%s", tc.want, message)
		}
	}
}

func TestACRDsAnnotationsAreNamedUnlessTheyAreVersions(t *testing.T) {
	side := func(metadata string) tree {
		return tree{"c.yaml": object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "things.a.io", "  "+metadata)}
	}
	old := side("annotations: {helm.sh/resource-policy: keep, gen/version: v1}")
	for metadata, want := range map[string]string{
		"annotations: {helm.sh/resource-policy: keep, gen/version: v2}": "(only metadata or descriptions)",
		"annotations: {gen/version: v2}":                                "(changes helm.sh/resource-policy)",
		"":                                                              "(changes helm.sh/resource-policy, gen/version)",
	} {
		contains(t, describe(t, deltatest.Compare(t, old, side(metadata)), review.Context{}).message, want)
	}
}

func TestALongDiffEndsWithWhatMatters(t *testing.T) {
	side := func(n string, fields int) tree {
		lines := make([]string, fields)
		for i := range lines {
			lines[i] = fmt.Sprintf("f%d: v%s", i, n)
		}
		return tree{"d.yaml": cart("1", "cart:"+n), "t.yaml": object("a.io/v1", "Thing", "t", lines...)}
	}
	c := review.Context{Findings: []finding.Finding{{Code: finding.NoEffect, Severity: finding.Warning, New: true, Message: "nothing reads it"}}}
	inOrder(t, describe(t, deltatest.Compare(t, side("1", 100), side("2", 100)), c).text, "+f99: v2", "cart:1 -> cart:2", "nothing reads it", "2 objects changed.")
	if text := describe(t, deltatest.Compare(t, side("1", 1), side("2", 1)), c).text; strings.Count(text, "nothing reads it") != 1 || strings.Contains(text, " -> ") {
		t.Errorf("a short diff repeats itself:\n%s", text)
	}
}

func TestAPatternIsNoImage(t *testing.T) {
	rules := `rules: [{image: "!*:latest"}, {image: "{{element.image}}"}, {image: $(params.image)}, {image: "https://example.com/a.png"}, {image: --help}, {image: "${REGISTRY}/web:1"}]`
	gained, _, err := review.Images(deltatest.Compare(t, nil, tree{"p.yaml": object("a.io/v1", "Policy", "p", rules)}))
	if err != nil || len(gained) != 1 || gained[0].Image != "${REGISTRY}/web:1" {
		t.Errorf("the images are %v, and the error %v", gained, err)
	}
}

func TestChangesInsideText(t *testing.T) {
	for _, tc := range []struct{ old, next, want string }{
		{`{"a": {"b": 1}, "c": 2}`, `{"c": 2, "a": {"b": 3}}`, "      a.b: 1 -> 3\n"},
		{"a: 1\nb: |\n  x\n  p\n", "a: 1\nb: |\n  x\n  q\n", "      b:\n          2 - p\n          2 + q\n"},
		{"a: 1\n", "# why\na: 1\n", "        1 + # why\n"},
		{"[s]\none\ntwo\nthree\n", "[s]\nnew\none\ntwo\n3\n", "        2 + new\n        4 - three\n        5 + 3\n"},
	} {
		side := func(text string) tree {
			return tree{"c.yaml": object("v1", "ConfigMap", "c", fmt.Sprintf("data: {text: %q}", text))}
		}
		message := describe(t, deltatest.Compare(t, side(tc.old), side(tc.next)), review.Context{}).message
		if !strings.HasSuffix(message, "  ConfigMap c\n    data.text:\n"+tc.want) {
			t.Errorf("not %q:\n%s", tc.want, message)
		}
	}
}

func TestWhatIsCutIsNamed(t *testing.T) {
	side := func(n int) tree {
		files := tree{"z.yaml": object("v1", "Service", "labelled", fmt.Sprintf("  labels: {chart: c%d}", n))}
		for i := range 70 {
			files[fmt.Sprintf("%02d.yaml", i)] = object("a.io/v1", "Thing", fmt.Sprintf("t%02d", i), fmt.Sprintf("f%d: %d", i, n))
		}
		return files
	}
	message := describe(t, deltatest.Compare(t, side(1), side(2)), review.Context{}).message
	for i := range 70 {
		contains(t, message, fmt.Sprintf("t%02d", i))
	}
	if !strings.Contains(message, "No room for the changes of") || strings.Contains(message, "c1 -> c2") {
		t.Errorf("nothing is cut, or something routine is shown:\n%s", message)
	}
}
