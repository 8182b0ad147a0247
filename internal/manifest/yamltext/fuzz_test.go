package yamltext

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"renderplan.dev/renderplan/internal/base/limit"
)

var seedTexts = []string{
	"# top\na: 1 # one\n\nb:\n  - x # item\n  # foot\n  - - 0644\n    - k: v\n",
	"a: &x !!str 1\nb: *x\nc: &m\n  &k d: ! e\nf:\n  <<: *m\n*k : !t\n",
	"a: | # c\n  one\n\nb: >+\n  one\n   two\n\nc: |2-\n    x\n",
	"a: one\n  two\nb: 'it''s\n\n  x'\nc: \"\\u00e9\\\n  x\"\n",
	"a: [x, {b: c, d}, e: f, ? g, ] # c\nh: { # o\n  \"i\":1, # p\n  # q\n  }\n",
	"%YAML 1.1\n---\n? a\n: b\n? c\n...\n--- # c\n- \n-\n  # d\n  e:\n",
	"\uFEFFa: é\r\nb:\r\n  c\r\n",
	"! a: >\n  x\nb:\n|\n  y\n",
	"\uFEFF\uFEFFa: 1",
	"{\n\t\"a\": [1.0, \"\\ud83d\\udd25\", null],\n\t\"b\": {}\n}",
}

// parserAccepts reports whether text is YAML to the parser under ours.
func parserAccepts(text string) bool {
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		if err := decoder.Decode(new(yaml.Node)); err != nil {
			return errors.Is(err, io.EOF)
		}
	}
}

func FuzzEmit(f *testing.F) {
	for _, text := range seedTexts {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		roots, err := Parse([]byte(text), limit.Default())
		if err != nil && strings.Contains(err.Error(), "cannot follow") && parserAccepts(text) {
			t.Fatal(err)
		}
		for _, root := range append(roots, NewString(text)) {
			if root.Kind != Map || len(root.Fields) == 0 {
				root = &Node{Kind: Map, Fields: []Field{{Key: NewString("k"), Value: root}}}
			}
			if checkValues(root) != nil {
				continue
			}
			if err := checkEmit(root); err != nil {
				t.Fatal(err)
			}
		}
	})
}

func FuzzSplice(f *testing.F) {
	for i, text := range seedTexts {
		f.Add(text, uint8(i), "new: value\n", false)
		f.Add(text, uint8(i+3), "x", true)
	}
	f.Fuzz(func(t *testing.T, text string, which uint8, s string, asList bool) {
		roots, err := Parse([]byte(text), limit.Default())
		if err != nil || len(roots) == 0 || !utf8.ValidString(s) {
			return
		}
		// Splice may refuse what only a lenient parser reads, but never text of ours.
		splice := func(text []byte, mayRefuse bool) {
			root := documents(t, text)[0]
			values := editable(root)
			old := values[int(which)%len(values)]
			value := Typed(old, s)
			if asList {
				value = &Node{Kind: List, Items: []*Node{NewString(s)}}
			}
			got, err := Splice(text, []Replacement{{Old: old, New: value}})
			if mayRefuse && (err != nil || bytes.ContainsRune(text, '*')) {
				return
			}
			if *old = *value; err != nil || !Equal(documents(t, got)[0], root) {
				t.Fatalf("%q became %q, %v", text, got, err)
			}
		}
		splice([]byte(text), true)
		if ours, err := Emit(roots[0], EmitOptions{}); err == nil {
			splice(ours, false)
		}
	})
}

func documents(t *testing.T, text []byte) []*Node {
	t.Helper()
	roots, err := Parse(text, limit.Default())
	if err != nil || len(roots) == 0 {
		t.Fatalf("Parse(%q) = %d documents, %v", text, len(roots), err)
	}
	return roots
}
