package yamltext

import (
	"strings"
	"testing"
)

func TestSplice(t *testing.T) {
	for name, c := range map[string]struct{ text, value, want string }{
		"several lines":       {"k:   one\n     two # c\n", "x", "k:   x # c\n"},
		"after wide text":     {"{é🔥: 1, k: 'a' }", "b", "{é🔥: 1, k: 'b' }"},
		"no colon in flow":    {"{k, l}", "1", "{k: 1, l}"},
		"no colon in block":   {"? k # c\nl: 1\n", "1", "? k # c\n: 1\nl: 1\n"},
		"anchor, empty":       {"k: &a\nl: *a\n", "1", "k: &a 1\nl: *a\n"},
		"tag that stays":      {"k: !Ref a\n", "b", "k: !Ref b\n"},
		"tag that goes":       {"k: !!str &a 1\n", "2", "k: &a 2\n"},
		"block to number":     {"k: | # c\n  a\n\nl: 1\n", "1", "k: 1 # c\n\nl: 1\n"},
		"block at the end":    {"k: |-\n    a", `"b\n"`, "k: |\n    b\n"},
		"indented block":      {"k: |\n    a\n", `" b\nc\n"`, "k: |4\n     b\n    c\n"},
		"block before blanks": {"k: |\n  a\n\nl: 1\n", `"b\n\n"`, "k: \"b\\n\\n\"\n\nl: 1\n"},
		"unchanged lines":     {"k: |-2\n  a\r\n \n  b\n", `"a\n\nc"`, "k: |-2\n  a\r\n \n  c\n"},
		"scalar to map":       {"k: 1 # c\n", "a: [b]", "k: {a: [b]} # c\n"},
		"block map":           {"k:\n    a: 1\nl: 1\n", "{b: 2, c: 3}", "k:\n    b: 2\n    c: 3\nl: 1\n"},
		"list to map":         {"k:\n- a\nl: 1\n", "b: 2", "k: {b: 2}\nl: 1\n"},
		"wrapped list":        {"k: [ # c\n  a,\n]\n", "[a, b]", "k: [ # c\n  a,\n  b,\n]\n"},
		"wrapped to empty":    {"k: [ # c\n  a,\n]\n", "[]", "k: [] # c\n"},
		"JSON string":         {`{ "k" :1,"l":"\ud83d\udd25" }`, `"a\n<b>"`, `{ "k" :"a\n<b>","l":"\ud83d\udd25" }`},
		"JSON number":         {`{"k":"a"}`, "0x10", `{"k":16}`},
		"JSON list":           {"{\n\t\"k\": [\n\t\t1\n\t]\n}", "[a, b]", "{\n\t\"k\": [\n\t\t\"a\",\n\t\t\"b\"\n\t]\n}"},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := Splice([]byte(c.text), []Replacement{{Old: parseOne(t, c.text).Get("k"), New: parseOne(t, c.value)}})
			if err != nil || string(got) != c.want {
				t.Errorf("got %q, %v, want %q", got, err, c.want)
			}
		})
	}
}

func TestSpliceKeepsAnAliasThatIsSetToItsOldValue(t *testing.T) {
	const text = "a: &x 1\nb: *x\nc: *x\n"
	root := parseOne(t, text)
	got, err := Splice([]byte(text), []Replacement{{root.Get("a"), parseOne(t, "2")}, {root.Get("b"), parseOne(t, "1")}})
	if want := "a: &x 2\nb: 1\nc: *x\n"; err != nil || string(got) != want {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestSpliceRefuses(t *testing.T) {
	const text = "a: &x\n  b: &y 1\nc: *x\nd: *y\n"
	root, value := parseOne(t, text), NewString("new")
	for want, edits := range map[string][]Replacement{
		"shared through an alias": {{root.Get("c", "b"), value}},
		"without changing others": {{root.Get("a"), value}},
		"inside another":          {{root.Get("a"), value}, {root.Get("a", "b"), value}},
		"two different":           {{root.Get("d"), value}, {root.Get("d"), NewString("other")}},
		"not a value of the text": {{root.Fields[0].Key, value}},
	} {
		if _, err := Splice([]byte(text), edits); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
