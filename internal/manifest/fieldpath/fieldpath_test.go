package fieldpath_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"renderplan.dev/renderplan/internal/base/limit"
	"renderplan.dev/renderplan/internal/manifest/fieldpath"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

func tree(t *testing.T, text string) *yamltext.Node {
	t.Helper()
	roots, err := yamltext.Parse([]byte(text), limit.Default())
	if err != nil {
		t.Fatal(err)
	}
	return roots[0]
}

func path(t *testing.T, text string) fieldpath.Path {
	t.Helper()
	p, err := fieldpath.Parse(text)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return p
}

func TestFind(t *testing.T) {
	root := tree(t, `
map: {a.b/c: dots, "7000": quoted, 8080: bare, "007": zeros, "*": star, "k[0]": bracket, 名前: script}
list: [{name: app, v: A, port: 80}, {name: app-proxy, v: B}, {name: my.app, v: C}, {name: "c++", v: D}]
args: [-jar, --tag=1]`)
	for text, want := range map[string]string{
		`map.[a.b/c]`:              "dots",
		`map.a\.b/c`:               "dots",
		`.map. 7000 `:              "quoted",
		`map.8080`:                 "bare",
		`map.[8080]`:               "bare",
		`map.007`:                  "zeros",
		`map.7`:                    "",
		`map.\*`:                   "star",
		`map.k\[0]`:                "bracket",
		`map.名前`:                   "script",
		`map.*`:                    "dots quoted bare zeros star bracket script",
		`list.1.v`:                 "B",
		`list.-.v`:                 "D",
		`list.4.v`:                 "",
		`list.-1.v`:                "",
		`list.*.v`:                 "A B C D",
		`list.[name=app].v`:        "A",
		`list.[name=^app$].v`:      "A",
		`list.[name=app.*].v`:      "A B",
		`list.[name=app|my.app].v`: "A C",
		`list.[name=[a-c].*y].v`:   "B",
		`list.[name=c\+\+].v`:      "D",
		`list.[port=80].v`:         "A",
		`list.[port=8].v`:          "",
		`list.name`:                "",
		`map.[name=app]`:           "",
		`args.[=--tag=.*]`:         "--tag=1",
	} {
		var got []string
		for _, m := range path(t, text).Find(root) {
			got = append(got, m.Node.Value)
			if again := path(t, m.At.String()).Find(root); len(again) != 1 || again[0].Node != m.Node {
				t.Errorf("%s: %s does not name the match alone", text, m.At)
			}
		}
		if got := strings.Join(got, " "); got != want {
			t.Errorf("%s found %q, want %q", text, got, want)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for text, want := range map[string]string{
		"":                    "empty",
		"a..b":                "step is empty",
		"a.":                  "step is empty",
		"a.[b":                "closing bracket",
		"a.[b]c":              "a dot must come",
		"containers[0].image": "a dot must come",
		"a.[*]":               "without brackets",
		"a.**.b":              "no **",
		"a.[name=(]":          "missing closing )",
		"a.[name=x)|(y]":      "unexpected )",
	} {
		if _, err := fieldpath.Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestCreate(t *testing.T) {
	for _, c := range []struct{ from, path, want, obstacle string }{
		{`{}`, `a.b`, `{"a":{"b":null}}`, ""},
		{`{a: null}`, `a.0.b`, `{"a":[{"b":null}]}`, ""},
		{`{a: [x]}`, `a.1`, `{"a":["x",null]}`, ""},
		{`{a: [x]}`, `a.2`, `{"a":["x"]}`, "the next index of a is 1"},
		{`{}`, `a.b.1.c`, `{}`, "write 0 to begin a list, or [1]"},
		{`{}`, `a.[1]`, `{"a":{"1":null}}`, ""},
		{`{}`, `portLevelMtls.8080.mode`, `{"portLevelMtls":{"8080":{"mode":null}}}`, ""},
		{`{}`, `data.0`, `{"data":{"0":null}}`, ""},
		{`{}`, `env.[name=true].value`, `{"env":[{"name":"true","value":null}]}`, ""},
		{`{}`, `env.[name=^a\.b$].value`, `{"env":[{"name":"a.b","value":null}]}`, ""},
		{`{}`, `ports.[containerPort=80].name`, `{"ports":[{"containerPort":80,"name":null}]}`, ""},
		{`{l: [{id: 1}]}`, `l.[id=2].v`, `{"l":[{"id":1},{"id":2,"v":null}]}`, ""},
		{`{l: [{port: "1"}]}`, `l.[port=2].v`, `{"l":[{"port":"1"},{"port":"2","v":null}]}`, ""},
		{`{l: [{name: ab}]}`, `l.[name=a].v`, `{"l":[{"name":"ab"},{"name":"a","v":null}]}`, ""},
		{`{l: [{name: ab}]}`, `l.[name=a.*].v`, `{"l":[{"name":"ab","v":null}]}`, ""},
		{`{}`, `l.[name=a|b].v`, `{}`, ""},
		{`{}`, `a.b.*.c`, `{}`, ""},
		{`{l: [{}, {v: 1}]}`, `l.*.v`, `{"l":[{"v":null},{"v":1}]}`, ""},
		{`{a: [x]}`, `a.-`, `{"a":["x"]}`, "a is not a map"},
		{`{a: 1}`, `a.b`, `{"a":1}`, "a is not a map"},
		{`{a: {}}`, `a.[k=v].b`, `{"a":{}}`, "a is not a list"},
	} {
		root := tree(t, c.from)
		_, err := path(t, c.path).Create(root)
		if got := string(root.JSON()); got != c.want {
			t.Errorf("%s in %s made %s, want %s", c.path, c.from, got, c.want)
		}
		if (err == nil) != (c.obstacle == "") || err != nil && !strings.Contains(err.Error(), c.obstacle) {
			t.Errorf("%s in %s: got %v, want %q", c.path, c.from, err, c.obstacle)
		}
	}
}

func TestDiff(t *testing.T) {
	for name, c := range map[string]struct {
		before, after string
		want          []string
	}{
		"style":   {`{a: 2.0, 80: 'x', l: [{p: 1, q: 2}]}`, `{"80": x, a: 2, l: [{q: 2, p: 1}]}`, nil},
		"type":    {`{a: 1, b: {}}`, `{a: "1", b: []}`, []string{`a: 1 -> "1"`, `b: {} -> []`}},
		"subtree": {`{a.b: {c: 1}}`, `{d: null}`, []string{`[a.b]: {"c":1} -> -`, `d: - -> null`}},
		"name": {
			`containers: [{name: app, image: a}]`, `containers: [{name: side, image: a}, {name: app, image: b}]`,
			[]string{`containers.[name=app].image: "a" -> "b"`, `containers.[name=side]: - -> {"name":"side","image":"a"}`},
		},
		"renamed element": {`l: [{name: a, v: 1}]`, `l: [{name: b, v: 1}]`, []string{`l.[name=a]: {"name":"a","v":1} -> -`, `l.[name=b]: - -> {"name":"b","v":1}`}},
		"port":            {`ports: [{name: a, port: 80}]`, `ports: [{name: b, port: 80}]`, []string{`ports.[port=80].name: "a" -> "b"`}},
		"port twice": {
			`ports: [{name: tcp, port: 53, x: 1}, {name: udp, port: 53, x: 1}]`, `ports: [{name: udp, port: 53, x: 2}]`,
			[]string{`ports.[name=tcp]: {"name":"tcp","port":53,"x":1} -> -`, `ports.[name=udp].x: 1 -> 2`},
		},
		"one volume twice": {
			`volumeMounts: [{name: v, mountPath: /a}, {name: v, mountPath: /b}]`, `volumeMounts: [{name: v, mountPath: /b, readOnly: true}]`,
			[]string{`volumeMounts.[mountPath=/a]: {"name":"v","mountPath":"/a"} -> -`, `volumeMounts.[mountPath=/b].readOnly: - -> true`},
		},
		"name twice": {`env: [{name: a, value: x}, {name: a, value: y}]`, `env: [{name: a, value: x}, {name: a, value: z}]`, []string{`env.1.value: "y" -> "z"`}},
		"scalars":    {`args: [a, b]`, `args: [x, a, b]`, []string{`args.0: - -> "x"`}},
		"twins":      {`args: [-v, a, -v, b]`, `args: [-w, a, -v, b]`, []string{`args.0: "-v" -> "-w"`}},
		"no key": {
			`rules: [{host: a, to: 1}]`, `rules: [{host: b, to: 3}, {host: a, to: 2}]`,
			[]string{`rules.0.to: 1 -> 2`, `rules.0: - -> {"host":"b","to":3}`},
		},
		"order": {`l: [{name: a}, {name: b}]`, `l: [{name: b}, {name: a}]`, []string{`l: reordered`}},
	} {
		show := func(n *yamltext.Node) string {
			if n == nil {
				return "-"
			}
			return string(n.JSON())
		}
		var got []string
		for _, change := range fieldpath.Diff(tree(t, c.before), tree(t, c.after)) {
			if change.Reordered {
				got = append(got, change.Path+": reordered")
			} else {
				got = append(got, change.Path+": "+show(change.Old)+" -> "+show(change.New))
			}
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

// FuzzParse holds that a path survives being printed, and that any text can be named as a key.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{`a.b\.c.[d.e/f].0.*`, `l.[name=[a-z].*].[=x]`, `\*.\[.\\`, `[].[ a ].[8]`, `a=b.c`, `**`, " a\\ ", "\t"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		root := &yamltext.Node{Kind: yamltext.Map}
		root.Set(text, &yamltext.Node{})
		root.Set(text+"'", &yamltext.Node{})
		if found := path(t, fieldpath.Path{}.Key(text).String()).Find(root); len(found) != 1 || found[0].Node != root.Get(text) {
			t.Fatalf("the key %q is not found by its path", text)
		}
		p, err := fieldpath.Parse(text)
		if err != nil {
			return
		}
		again := path(t, p.String())
		if again.String() != p.String() || len(again) != len(p) || !slices.Equal(again.Keys(), p.Keys()) {
			t.Fatalf("%q prints as %q, which reads as %q", text, p, again)
		}
		root = &yamltext.Node{}
		created, _ := p.Create(root)
		if found := p.Find(root); len(found) != len(created) {
			t.Fatalf("%q created %d nodes, and finds %d", text, len(created), len(found))
		}
	})
}
