package yamltext

import (
	"strings"
	"testing"

	"renderplan.dev/renderplan/internal/base/limit"
)

func parseOne(t testing.TB, text string) *Node {
	t.Helper()
	roots, err := Parse([]byte(text), limit.Default())
	if err != nil || len(roots) != 1 {
		t.Fatalf("Parse(%q) = %d documents, %v", text, len(roots), err)
	}
	return roots[0]
}

func emitText(t testing.TB, n *Node) string {
	t.Helper()
	text, err := Emit(n, EmitOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestEmitKeepsStyle(t *testing.T) {
	for name, text := range map[string]string{
		"comments":        "# top\n\n# more\na: 1 # one\n\n\n# about b\nb: # block\n  # inner\n  c: x   # aligned\n  # after c\n\n# last\nd:\n# first\n- x # item\n- # opens\n  e: 1\n  # foot\n- - y1\n  - y2\n\n# end\n",
		"spelling":        "a: 0644\nb: 1.10\nc: 1e3\nd: 0x1F\ne: 1_000\nf: ~\ng:\nh: True\ni: 123456789012345678901234567890\nj: 41e7203\n",
		"quotes":          "'a': 'it''s'\n\"b\": \"\\u00e9\\x41\\t\"\n\"8080\": ''\n",
		"line breaks":     "a: one\n  two\n\n  three\nb: \"one \\\n  \\ two\"\nc:\n  under\n  the key\nd:\n- 'one\n  two'\n",
		"blocks":          "a: | # note\n  one \n  \ttwo 🔥\n\nb: >-\n  one\n  two\n\n  three\nc: |+\n  x\n\nd: |2\n    x\n  y\ne:\n- |-\n  x\n",
		"flow":            "a: [x,z]\nb: { c: 1, d: [ 2 ] }\ne: {}\nf: {\"g\":1}\n",
		"flow on lines":   "a: [ # list\n  x, # first\n  # second\n  z,\n]\nb:\n  [\n    {c: 1},\n    {c: 2}\n  ]\n",
		"one long line":   "a: " + strings.Repeat("word ", 60) + "end\n",
		"a very long key": "? " + strings.Repeat("k", 1100) + "\n: 1\n",
	} {
		t.Run(name, func(t *testing.T) {
			for _, saved := range []string{text, "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n")} {
				if got := emitText(t, parseOne(t, saved)); got != text {
					t.Errorf("got\n%s\nwant\n%s", got, text)
				}
			}
		})
	}
}

func TestEmitNormalizes(t *testing.T) {
	for name, c := range map[string]struct{ in, want string }{
		"indentation":     {"a:\n    b:\n        -   c: |\n                x\n", "a:\n  b:\n  - c: |\n      x\n"},
		"YAML 1.1":        {"on: no\ny: 12:30\nd: 2031-04-05\n", "\"on\": \"no\"\n\"y\": \"12:30\"\nd: \"2031-04-05\"\n"},
		"keys":            {"7443: a\ntrue: b\n---x: c\n", "\"7443\": a\n\"true\": b\n\"---x\": c\n"},
		"indented folded": {"a: >\n  one\n    two\n  three\n  four\n", "a: |\n  one\n    two\n  three four\n"},
		"alias":           {"a: &x\n  b: 'c' # note\nd: *x # copy\n", "a:\n  b: 'c' # note\nd: # copy\n  b: 'c' # note\n"},
		"merge":           {"a: &x {b: 1, c: 2}\nd:\n  # shared\n  <<: [*x, {b: 3, e: 4}]\n  c: 5\n", "a: {b: 1, c: 2}\nd:\n  # shared\n  b: 1\n  e: 4\n  c: 5\n"},
		"tags":            {"a: !!str 1\nb: !!int '2'\nc: !!binary aGk=\n", "a: \"1\"\nb: 2\nc: hi\n"},
		"null in flow":    {"a: {b: , c}\n", "a: {b: null, c: null}\n"},
		"JSON":            {"{\n\t\"a\": {\"b\": [2.0, \"\\ud83d\\udd25\", \"1\"]}\n}", "a:\n  b:\n  - 2.0\n  - 🔥\n  - \"1\"\n"},
		"document marks":  {"# licence\n--- # first\na: 1\n...\n", "# licence\n# first\na: 1\n"},
		"UTF-16":          {"\xff\xfea\x00:\x00 \x001\x00", "a: 1\n"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := emitText(t, parseOne(t, c.in)); got != c.want {
				t.Errorf("got\n%s\nwant\n%s", got, c.want)
			}
		})
	}
}

func TestUnstyledStrings(t *testing.T) {
	for value, want := range map[string]string{
		"ramp 60 \nhold\n": "|\n  ramp 60 \n  hold",
		"all:\n\ttrue":     "|-\n  all:\n  \ttrue",
		"hot 🔥\n---\n":     "|\n  hot 🔥\n  ---",
		" a\nb\n":          "|2\n   a\n  b",
		"\na\n\n":          "|+\n\n  a\n",
		"a\r\nb\r\n":       `"a\r\nb\r\n"`,
		"\ta\nb\n":         `"\ta\nb\n"`,
		"--flag=${var}":    "--flag=${var}",
		"*":                `"*"`,
	} {
		root := &Node{Kind: Map}
		root.Set("k", NewString(value))
		if got := emitText(t, root); got != "k: "+want+"\n" {
			t.Errorf("%q: got %q", value, got)
		}
	}
}

func TestCommentAfterBlockThatEndsInABlankLine(t *testing.T) {
	if got := emitText(t, parseOne(t, "a: |+\n  x\n\n# c\n")); got != "a: \"x\\n\\n\"\n# c\n" {
		t.Errorf("got %q", got)
	}
}

func TestKeepIntegerKeys(t *testing.T) {
	const text = "7443: a\n\"8080\": b\n"
	root := parseOne(t, text)
	root.Set("9090", NewString("c"))
	if got, err := Emit(root, EmitOptions{KeepIntegerKeys: true}); err != nil || string(got) != text+"\"9090\": c\n" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestStaleSpellingIsIgnored(t *testing.T) {
	root := parseOne(t, "a: 0644\nb: \"\\x41\"\nc: one\n  two\nd: '1'\n")
	root.Get("a").Value, root.Get("b").Value, root.Get("c").Value, root.Get("d").Kind = "1", "B", "three", Int
	if got := emitText(t, root); got != "a: 1\nb: \"B\"\nc: three\nd: 1\n" {
		t.Errorf("got %q", got)
	}
}

func TestOnlyTheScalarAtFaultLosesItsStyle(t *testing.T) {
	for _, wrong := range []string{"'other'", "'unclosed"} {
		root := parseOne(t, "a: 'x' # c\nb: ['z']\n")
		root.Get("a").Style.spelling.text = wrong
		if got := emitText(t, root); got != "a: \"x\" # c\nb: ['z']\n" {
			t.Errorf("got %q", got)
		}
	}
}

func TestEmitRefuses(t *testing.T) {
	twice := parseOne(t, "a: 1")
	twice.Fields = append(twice.Fields, twice.Fields[0])
	for want, n := range map[string]*Node{
		"line 2: .inf is a number": parseOne(t, "a: 1\nb: .inf"),
		"not UTF-8":                NewString("\xff"),
		"occurs twice":             twice,
		"does not read back":       {Kind: Int, Value: "one"},
	} {
		if _, err := Emit(n, EmitOptions{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
