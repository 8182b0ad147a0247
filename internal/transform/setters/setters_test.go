package setters

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/limit"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

type values = map[string]string

const digest = "sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

func apply(text string, v values) (string, error) {
	got, err := New(v, limit.Default()).Apply("app/kustomization.yaml", []byte(text))
	return string(got), err
}

// expect checks a file as it is, and as a Windows editor saves it.
func expect(t *testing.T, text string, v values, want string) {
	t.Helper()
	windows := func(s string) string { return "\uFEFF" + strings.ReplaceAll(s, "\n", "\r\n") }
	for text, want := range map[string]string{text: want, windows(text): windows(want), want: want} {
		if got, err := apply(text, v); err != nil || got != want {
			t.Errorf("%q with %q\n got %q, %v\nwant %q", text, v, got, err, want)
		}
	}
}

func TestOneValue(t *testing.T) {
	for _, c := range []struct{ old, value, want string }{
		{"old", "new", "new"},
		{"old", "on", `"on"`},
		{"old", "0123", `"0123"`},
		{"old", "1.10", `"1.10"`},
		{"old", "52e4", `"52e4"`},
		{"old", "41e7203", `"41e7203"`},
		{"old", "2031-04-05", `"2031-04-05"`},
		{"old", "a: b # c", `"a: b # c"`},
		{"old", "[a, b]", `"[a, b]"`},
		{"old", "one\ntwo: 2\n", `"one\ntwo: 2\n"`},
		{"old", "", `""`},
		{"old", "${v}$1", "${v}$1"},
		{"'old'", "it's", "'it''s'"},
		{`"старый"`, "новый", `"новый"`},
		{"on", "on", "on"},
		{"2", "3", "3"},
		{"2", "1.10", "1.10"},
		{"0644", "0600", "0600"},
		{"2", "50%", "50%"},
		{"2", "true", `"true"`},
		{"2", ".inf", `".inf"`},
		{"true", "false", "false"},
		{"true", "no", `"no"`},
		{"null", "1", `"1"`},
		{"null", "null", `"null"`},
		{"~", "~", `"~"`},
		{"&a !!str 1", "2", `&a !!str "2"`},
	} {
		line := func(value string) string { return "é: é\nkey:   " + value + "  # kpt-set: ${v}\nlast: 1" }
		expect(t, line(c.old), values{"v": c.value}, line(c.want))
	}
}

func TestPatterns(t *testing.T) {
	for _, c := range []struct {
		old, pattern string
		values       values
		want         string
	}{
		{"anything", "${image}:${tag}", values{"image": "a", "tag": "2"}, "a:2"},
		{"app:1", "${image}:${tag}", values{"other": "2"}, "app:1"},
		{"app:1", "${image}:${tag}", values{"tag": "2"}, "app:2"},
		{"app:1", "${image}:${tag} # pinned", values{"image": "b"}, "b:1"},
		{"reg:5000/app:1", "${image}:${tag}", values{"tag": "2"}, "reg:5000/app:2"},
		{"reg:5000/app:1", "${image}:${tag}", values{"image": "b"}, "b:1"},
		{"reg:5000/app:1@" + digest, "${image}:${tag}", values{"tag": "2"}, "reg:5000/app:2"},
		{"app:1@" + digest, "${image}:${tag}@${digest}", values{"tag": "2"}, "app:2@" + digest},
		{"reg:5000/app", "${host}:${port}/app", values{"port": "443"}, "reg:443/app"},
		{"ghcr.io/org/app:1", "${registry}/${name}:${tag}", values{"tag": "2"}, "ghcr.io/org/app:2"},
		{"a-b-a-b-x", "${app}-${app}-${env}", values{"env": "z"}, "a-b-a-b-z"},
		{"my-shop-dev", "${app}-${env}", values{"env": "dev"}, "my-shop-dev"},
		{"v1", "${prefix}v${n}", values{"n": "2"}, "v2"},
		{"1.10", "${major}.${minor}", values{"major": "2"}, "2.10"},
	} {
		line := func(value string) string { return "key: " + value + " # kpt-set: " + c.pattern + "\n" }
		expect(t, line(c.old), c.values, line(c.want))
	}
}

func TestFluxMarkers(t *testing.T) {
	for _, c := range []struct{ old, part, value, want string }{
		{"app:1", "", "reg:5000/a/b:2@" + digest, "reg:5000/a/b:2@" + digest},
		{"app", ":name", "reg:5000/a/b:2@" + digest, "reg:5000/a/b"},
		{"app", ":name", "reg:5000/a", "reg:5000/a"},
		{`"1.0"`, ":tag", "clay:1.1", `"1.1"`},
		{"v1", ":tag", "reg:5000/a:2@" + digest, `"2"`},
		{"1.1", ":tag", "a:1.10", `"1.10"`},
		{"16", ":tag", "a:17", "17"},
		{"none", ":digest", "a@" + digest, digest},
	} {
		line := func(value string) string { return "- " + value + ` # {"$imagepolicy": "ns:p` + c.part + "\"}\n" }
		expect(t, line(c.old), values{"ns:p": c.value}, line(c.want))
	}
}

func TestPlaces(t *testing.T) {
	const m = " # kpt-set: ${v}\n"
	for name, c := range map[string]struct{ text, value, want string }{
		"empty field":      {"a:" + m + "b: 1\n", "x", "a: x" + m + "b: 1\n"},
		"value below":      {"a:" + m + "  old\n", "x", "a:" + m + "  x\n"},
		"in brackets":      {"a: [x, old," + m + "  z]\n", "p,q", "a: [x, \"p,q\"," + m + "  z]\n"},
		"block scalar":     {"a: |" + m + "    old\n\nb: 1\n", "x\n y\n", "a: |" + m + "    x\n     y\n\nb: 1\n"},
		"emptied block":    {"a: >-" + m + "  old\nb: 1\n", "", "a: \"\"" + m + "b: 1\n"},
		"block list":       {"a:" + m + "  - 'x' # ex\n  - 'w' # gone\nb: 1\n", "[v, x, 3]", "a:" + m + "  - 'v'\n  - 'x' # ex\n  - 3\nb: 1\n"},
		"emptied list":     {"a:" + m + "- x\nb: 1\n", "", "a: []" + m + "b: 1\n"},
		"flow list":        {"a: [ x ]" + m, "- p # kpt-set: ${w}\n- q: on\n", "a: [ p, {q: \"on\"} ]" + m},
		"list of maps":     {"a:" + m + "- x\n", "- k: 1\n  l: 2\n", "a:" + m + "- k: 1\n  l: 2\n"},
		"anchor":           {"a: &x\n  b: old" + m + "c: *x\n", "new", "a: &x\n  b: new" + m + "c: *x\n"},
		"alias":            {"a: &x old\nc: *x" + m, "new", "a: &x old\nc: new" + m},
		"documents":        {"---\n---\na: 1" + m + "---\nb: 1" + m, "2", "---\n---\na: 2" + m + "---\nb: 2" + m},
		"inline patch":     {"patches:\n- patch: |-\n    a: 1" + m + "  \n    b: 2\n", "3", "patches:\n- patch: |-\n    a: 3" + m + "  \n    b: 2\n"},
		"inline plugin":    {"transformers:\n- |\n  apiVersion: builtin\n  kind: PatchTransformer\n  patch: |\n    a: 1" + m, "3", "transformers:\n- |\n  apiVersion: builtin\n  kind: PatchTransformer\n  patch: |\n    a: 3" + m},
		"data in a string": {"data:\n  patch: |\n    a: 1" + m + "b: 'x # kpt-set: ${v}'\n", "2", ""},
		"another kind":     {"apiVersion: example.com/v1\npatches:\n- patch: |\n    a: 1" + m, "2", ""},
		"commented out":    {"# a: 1" + m + "b: 1 # see kpt-set: ${v}\n", "2", ""},
	} {
		t.Run(name, func(t *testing.T) {
			if c.want == "" {
				c.want = c.text
			}
			expect(t, c.text, values{"v": c.value}, c.want)
		})
	}
}

func TestErrors(t *testing.T) {
	for _, c := range []struct{ text, value, want string }{
		{"a: x-y-z # kpt-set: ${v}-${w}", "1", `yaml:1: setter v: the current value "x-y-z" can be split in several ways by the pattern ${v}-${w}; supply w too`},
		{"a: x # kpt-set: ${v}-${w}", "1", "does not fit the pattern"},
		{"a: reg:5000/app # kpt-set: ${image}:${v}", "1", "does not fit the pattern"},
		{"a: " + strings.Repeat("x", 500) + " # kpt-set: ${a}${b}${c}${d}${e}-${v}", "1", "supply a and b"},
		{"\na: # kpt-set: ${v}\n  b: 1", "1", "yaml:2: setter v: the marker is on a map"},
		{"a: [x] # kpt-set: ${v}", "x", "has to be a YAML list"},
		{"a: [x] # kpt-set: -${v}", "[x]", "a single ${name}"},
		{`a: x # {"$imagepolicy": "ns:p:tag"}`, "1.2.3", "needs a tag"},
		{`a: x # {"$imagepolicy": "ns:p:digest"}`, "a:1", "needs a digest"},
		{`a: x # {"$imagepolicy": "ns:p:tags"}`, "a:1", "ends in :tags"},
		{`a: x # {"$imagepolicy": "ns:p"}`, "a b", "not an image reference"},
		{`a: [x] # {"$imagepolicy": "ns:p"}`, "a:1", "on a list"},
		{"a: 1 # kpt-set: ${v}\na: 2", "1", "app/kustomization.yaml: line 2: "},
		{"patches:\n- patch: |\n    a: [ # kpt-set: ${v}\n", "1", "yaml:2: in the inline patch: "},
		{"\xff\xfe" + strings.Join(strings.Split("a: 1 # kpt-set: ${v}", ""), "\x00") + "\x00", "2", "not UTF-8"},
	} {
		_, err := apply(c.text, values{"v": c.value, "ns:p": c.value})
		if err == nil || !strings.Contains(err.Error(), c.want) || fault.ReasonOf(err) != fault.BuildFailed {
			t.Errorf("%q: got %v, want %q", c.text, err, c.want)
		}
	}
}

func TestSecretsAreHidden(t *testing.T) {
	const line = "old-x-hunter # kpt-set: ${v}-${w}\n"
	for _, text := range []string{
		"kind: Secret\ndata:\n  a: " + line,
		"kind: List\nitems:\n- kind: Secret\n  stringData:\n    a: " + line,
		"secretGenerator:\n- literals:\n  - " + line,
		"kind: SecretGenerator\nliterals:\n- " + line,
		"- op: add\n  path: /data/a\n  value: " + line,
		"patches:\n- target: {kind: Secret}\n  patch: |\n    kind: Any\n    data:\n      a: " + line,
	} {
		a := New(values{"v": "new", "w": "hunter"}, limit.Default())
		if _, err := a.Apply("kustomization.yaml", []byte(text)); err != nil {
			t.Fatal(err)
		}
		if edits := a.Edits(); len(edits) != 1 || edits[0].Old != manifest.Hidden || edits[0].New != manifest.Hidden {
			t.Errorf("%q: edits are %v", text, edits)
		}
		if markers, _ := List("kustomization.yaml", []byte(text), limit.Default()); len(markers) != 1 || markers[0].Value != manifest.Hidden {
			t.Errorf("%q: markers are %v", text, markers)
		}
		if _, err := apply(text, values{"v": "new"}); err == nil || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%q: error is %v", text, err)
		}
	}
}

func TestReports(t *testing.T) {
	text := []byte(`kind: Component
a: app:1 # kpt-set: ${image}:${tag}
b: # kpt-set: ${args}
- x
patches:
- patch: |
    c: 0644 # kpt-set: ${mode}
    d: v1 # {"$imagepolicy": "ns:p:tag"}
`)
	a := New(values{"tag": "2", "mode": "0644", "ns:p": "a:v2"}, limit.Default())
	if _, err := a.Apply("k.yaml", text); err != nil {
		t.Fatal(err)
	}
	markers, err := List("k.yaml", text, limit.Default())
	if err != nil {
		t.Fatal(err)
	}
	tag := manifest.Edit{Rule: "setter tag", Location: "k.yaml:2", Old: "app:1", New: "app:2"}
	mode := manifest.Edit{Rule: "setter mode", Location: "k.yaml:7", Old: "0644", New: "0644"}
	policy := manifest.Edit{Rule: "setter ns:p", Location: "k.yaml:8", Old: "v1", New: "v2"}
	if diff := cmp.Diff([]string{"args", "image", "mode", "ns:p", "tag"}, a.Seen()) +
		cmp.Diff([]manifest.Edit{tag, policy}, a.Edits()) +
		cmp.Diff([]manifest.Edit{tag, mode, policy}, a.Matches()) +
		cmp.Diff([]Marker{
			{2, []string{"image", "tag"}, "${image}:${tag}", "app:1"},
			{3, []string{"args"}, "${args}", `["x"]`},
			{7, []string{"mode"}, "${mode}", "0644"},
			{8, []string{"ns:p"}, "ns:p:tag", "v1"},
		}, markers); diff != "" {
		t.Error(diff)
	}
}

func TestTextWithoutMarkersIsNotParsed(t *testing.T) {
	expect(t, "{{ not: [yaml\n", values{"v": "1"}, "{{ not: [yaml\n")
}

func TestStrip(t *testing.T) {
	roots, err := yamltext.Parse([]byte(`a: 1 # kpt-set: ${a}
b: 2 # why # kpt-set: ${b} # and how
# kpt-set: ${stray}
# old: 3 # {"$imagepolicy": "ns:p"}
c: # kpt-set: ${c}
- x #{"$imagepolicy":"ns:p:tag"} pinned
d: | # kpt-set: ${d}
  text # kpt-set: ${data}
`), limit.Default())
	if err != nil {
		t.Fatal(err)
	}
	Strip(roots[0])
	got, err := yamltext.Emit(roots[0], yamltext.EmitOptions{})
	if want := "a: 1\nb: 2 # why # and how\n# old: 3\nc:\n- x # pinned\nd: |\n  text # kpt-set: ${data}\n"; err != nil || string(got) != want {
		t.Errorf("got %v\n%s", err, got)
	}
}

func TestUnused(t *testing.T) {
	seen := []string{"image", "ns:app", "replicas"}
	if err := Unused([]string{"image"}, seen); err != nil {
		t.Error(err)
	}
	want := `no marker uses the setter "ns:app:tag" (did you mean "ns:app"?); no marker uses the setter "replica" (did you mean "replicas"?)`
	if err := Unused([]string{"replica", "image", "ns:app:tag"}, seen); err == nil || !strings.HasPrefix(err.Error(), want+". ") {
		t.Errorf("got %v", err)
	}
	if err := Unused([]string{"tag"}, nil); err == nil || !strings.Contains(err.Error(), "# kpt-set: ${tag}") {
		t.Errorf("got %v", err)
	}
}
