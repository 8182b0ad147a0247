package yamltext

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestEqual(t *testing.T) {
	for _, c := range []struct {
		a, b string
		want bool
	}{
		{"{a: 2.0, 80: [x]}", "'80': [\"x\"]\na: 2", true},
		{"1e21", "1000000000000000000000", true},
		{"9007199254740993", "9007199254740992", false},
		{"1", "'1'", false},
		{"[a, b]", "[b, a]", false},
		{"{a: null}", "{b: null}", false},
		{"{}", "[]", false},
		{"null", "''", false},
	} {
		if got := Equal(parseOne(t, c.a), parseOne(t, c.b)); got != c.want {
			t.Errorf("Equal(%s, %s) = %v", c.a, c.b, got)
		}
	}
}

func TestJSON(t *testing.T) {
	const text = `{"z":[1,2.5,true,null],"a":"<é\n\u0000>","big":9007199254740993}`
	n, err := FromJSON([]byte(" " + text))
	if err != nil || string(n.JSON()) != text {
		t.Fatalf("got %v, %v", n, err)
	}
	want := map[string]any{"z": []any{int64(1), 2.5, true, nil}, "a": "<é\n\x00>", "big": int64(9007199254740993)}
	if diff := cmp.Diff(want, n.Interface()); diff != "" {
		t.Error(diff)
	}
	for _, bad := range []string{"", "{", "1 2", `{"a":1,"a":2}`} {
		if _, err := FromJSON([]byte(bad)); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}

func TestAssign(t *testing.T) {
	for _, c := range []struct{ old, value, want string }{
		{"k: 'a' # c\n", "b", "k: 'b' # c\n"},
		{"k: a # c\n", "'b'", "k: b # c\n"},
		{"k: a # c\n", "'on'", "k: \"on\" # c\n"},
		{"k: 'a' # c\n", `"x\ny"`, "k: |- # c\n  x\n  y\n"},
		{"k: >\n  a\n  b\n", `"x\ny\n"`, "k: >\n  x\n\n  y\n"},
		{"k: 0644\n", "420", "k: 0644\n"},
		{"k: '1' # c\n", "0x10 # other", "k: 0x10 # c\n"},
		{"k: [a] # c\n", "- b", "k: [b] # c\n"},
		{"k: [] # c\n", "- b", "k: # c\n- b\n"},
	} {
		root := parseOne(t, c.old)
		root.Get("k").Assign(parseOne(t, c.value))
		if got := emitText(t, root); got != c.want {
			t.Errorf("%q with %s: got %q, want %q", c.old, c.value, got, c.want)
		}
	}
}
