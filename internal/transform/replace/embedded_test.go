package replace_test

import (
	"strings"
	"testing"

	"renderplan.dev/renderplan/internal/manifest/manifesttest"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

func TestOnlyTheValuesBytesChangeInAString(t *testing.T) {
	for _, c := range []struct{ text, value, path, want string }{
		{`{"a":1.0, "b" : "x&y"}`, `sourceValue: 'q"<'`, "b", `{"a":1.0, "b" : "q\"<"}`},
		{"{\n\t\"port\": 80\n}\n", `sourceValue: "81"`, "port", "{\n\t\"port\": 81\n}\n"},
		{`[{"name":"a","v":1},{"name":"b","v":2}]`, `value: [true]`, "[name=b].v", `[{"name":"a","v":1},{"name":"b","v":[true]}]`},
		{"# top\r\ndb:\r\n    host:   'old' # c\r\nx: 0644", `sourceValue: "on"`, "db.host", "# top\r\ndb:\r\n    host:   'on' # c\r\nx: 0644"},
		{"a: x\n---\nb: x\n---\na: x\n", `sourceValue: z`, "a", "a: z\n---\nb: x\n---\na: z\n"},
		{"inner: '{\"k\": \"old\"}'\n", `sourceValue: new`, "inner.k", "inner: '{\"k\": \"new\"}'\n"},
		{"a: &x {k: 1}\nb: 1\nc: *x\n", `value: 2`, "b", "a: &x {k: 1}\nb: 2\nc: *x\n"},

		{"{\n    \"a\": [1, 2.0]\n}\n", `sourceValue: "1"`, "b.c", "{\n    \"a\": [1, 2.0],\n    \"b\": {\"c\":\"1\"}\n}\n"},
		{`{"a":{"b":1}}`, `value: 2`, "a.c", `{"a":{"b":1,"c":2}}`},
		{`{"a": [1, 2]}`, `value: 3`, "a.2", `{"a": [1, 2, 3]}`},
		{"\uFEFF{\r\n\t\"a\": 1\r\n}", `value: 2`, "b", "\uFEFF{\r\n\t\"a\": 1,\r\n\t\"b\": 2\r\n}"},
		{`{"a": {}}`, `value: 3`, "a.b", `{"a": {"b":3}}`},
		{"a: [x, z,]  # c\n", `value: 3`, "a.2", "a: [x, z, 3,]  # c\n"},
		{"a:\r\n    b:   1\r\n\r\n# next\r\nz: 2", `sourceValue: "1"`, "a.8080", "a:\r\n    b:   1\r\n    \"8080\": \"1\"\r\n\r\n# next\r\nz: 2"},
		{"a: 1", `value: 2`, "b", "a: 1\nb: 2"},
		{"l:\n- name: a\n  s: |\n    # text\n- name: b\nz: 1\n", `value: 2`, "l.*.v", "l:\n- name: a\n  s: |\n    # text\n  v: 2\n- name: b\n  v: 2\nz: 1\n"},
		{"l:\n- name: a\nz: 1\n", `value: 2`, "l.[name=b].v", "l:\n- name: a\n- name: b\n  v: 2\nz: 1\n"},
	} {
		objects := manifesttest.Objects(t, "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {}}")
		objects[0].Root.Get("data").Set("app.conf", yamltext.NewString(c.text))
		create := "create: false"
		if !strings.Contains(c.text, "---") {
			create = "create: true"
		}
		_, err := mustCompile(t, "- {"+c.value+to("ConfigMap", "data.[app.conf]."+c.path, create)+"}").Apply(objects, nil)
		if got := objects[0].Root.Text("data", "app.conf"); err != nil || got != c.want {
			t.Errorf("%s in %q: got %q, %v; want %q", c.path, c.text, got, err, c.want)
		}
	}
}

func TestPathsIntoStrings(t *testing.T) {
	table{
		`sourceValue: new` + to("ConfigMap", "data.*.host", ""):                changes("db:1", "new", `"old"`, `"new"`),
		`sourceValue: "2"` + to("ConfigMap", "data.yaml.host", `regex: '\d'`):  changes("db:1", "db:2"),
		from("ConfigMap", "data.yaml.host") + to("ConfigMap", "data.text", ""): changes("words", "db:1"),
		`sourceValue: new` + to("ConfigMap", "data.json.port", ""):             fails("ConfigMap c has no field data.json.port"),
		`sourceValue: new` + to("ConfigMap", "data.broken.a", ""):              fails("holds no JSON or YAML map or list: line 1"),
		`value: 2` + to("ConfigMap", "data.shared.b.k", ""):                    fails("alias"),
	}.run(t, `
apiVersion: v1
kind: ConfigMap
metadata: {name: c}
data:
  text: words
  broken: '{"a": '
  shared: '{a: &x {k: 1}, b: *x}'
  yaml: |
    host: db:1
  json: '{"host": "old"}'
`)
}
