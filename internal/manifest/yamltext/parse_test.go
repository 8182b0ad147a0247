package yamltext

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/limit"
)

func TestScalarTypes(t *testing.T) {
	for bare, want := range map[string]string{
		"0644": "420", "0o17": "15", "0b11": "3", "-0x10": "-16", "1_000": "1000", "+1": "1", "089": "89",
		"1e3": "1000", "1.10": "1.1", ".5": "0.5", "1e-7": "1e-7", "1e21": "1e+21",
		"9007199254740993": "9007199254740993", "-123456789012345678901234567890": "-123456789012345678901234567890",
		"on": `"on"`, "2031-04-05": `"2031-04-05"`, "12:30": `"12:30"`, "41e7203": `"41e7203"`, "1.2.3": `"1.2.3"`, "<<": `"<<"`,
		"True": "true", "~": "null", "": "null", "!!float 1": "1", "!Ref x": `"x"`,
	} {
		n := parseOne(t, "k: "+bare).Get("k")
		if got := string(n.JSON()); got != want || n.Ambiguous() != (bare == "on") {
			t.Errorf("%s is %s (ambiguous: %v), want %s", bare, got, n.Ambiguous(), want)
		}
	}
	if parseOne(t, "'on'").Ambiguous() || parseOne(t, "!!str on").Ambiguous() || NewString("on").Ambiguous() {
		t.Error("only a bare word is ambiguous")
	}
}

func TestCommentsBelongToTheirFields(t *testing.T) {
	root := parseOne(t, "# top\na: # line\n  b: 1\n  # foot\n\n# head\nc:\n# item\n- x # end\n# last\n")
	c := root.Fields[1]
	got := []string{
		root.Style.Head, root.Get("a").Style.LineComment, root.Get("a").Fields[0].Key.Style.Foot,
		c.Key.Style.Head, c.Value.Items[0].Style.Head, c.Value.Items[0].Style.LineComment, root.Style.Foot,
	}
	if diff := cmp.Diff([]string{"# top", "# line", "# foot", "# head", "# item", "# end", "# last"}, got); diff != "" {
		t.Error(diff)
	}
	if !c.Key.Style.BlankBefore || c.Key.Style.Line != 7 || c.Value.Items[0].Style.Line != 9 {
		t.Errorf("the style of c is %+v", c.Key.Style)
	}
}

func TestEmptyDocumentsAreSkipped(t *testing.T) {
	roots, err := Parse([]byte("---\n# a note\n---\na: 1\n--- \n---\nb: 2\n--- # end\n"), limit.Default())
	if err != nil || len(roots) != 2 || emitText(t, roots[0])+emitText(t, roots[1]) != "a: 1\nb: 2\n" {
		t.Errorf("got %d documents, %v", len(roots), err)
	}
}

func TestParseErrors(t *testing.T) {
	bomb := "a0: &a0 [x, x]\n"
	for i := range 40 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	nested := func(depth int, inner string) string {
		return strings.Repeat("[", depth) + inner + strings.Repeat("]", depth)
	}
	var many strings.Builder
	for i := range 30 {
		fmt.Fprintf(&many, "k%d: 1\n", i%29)
	}
	for _, c := range []struct {
		text, want string
		reason     fault.Reason
	}{
		{"a: 1\nb: 2\na: 3", `line 3: the key "a" occurs twice`, fault.BuildFailed},
		{"80: a\n'80': b", `line 2: the key "80" occurs twice`, fault.BuildFailed},
		{many.String(), `line 30: the key "k0" occurs twice`, fault.BuildFailed},
		{"{\"a\": 1,\n\"a\": 2}", `line 2: the key "a" occurs twice`, fault.BuildFailed},
		{"a: 1\nb: &x [*x]", "line 2: the alias *x is inside its own anchor", fault.BuildFailed},
		{"a: 1\nb: *hunter2", "line 2: an alias has no anchor", fault.BuildFailed},
		{"a: 1\nb: !!int hunter2", "line 2: the value is not of the type !!int", fault.BuildFailed},
		{"a: 1\n<<: 1", "line 2: the merge key", fault.BuildFailed},
		{"a: 1\nb: {{ name }}", "line 2: a key is a map or a list", fault.BuildFailed},
		{"a: 1\nb: c: d", "line 2: mapping values", fault.BuildFailed},
		{"a:\n\tb: 1", "line 2 is indented with a tab", fault.BuildFailed},
		{"```yaml\na: 1\n```", "line 1 is a Markdown fence", fault.BuildFailed},
		{"a:\u00a01\nb: 2", "line 1 has a no-break space", fault.BuildFailed},
		{"a: b: c", "line 1: mapping values", fault.BuildFailed},
		{"a: 1\nb: \x01", "line 2: control characters", fault.BuildFailed},
		{"a: 1\nb: caf\xe9", "line 2: the text is not UTF-8", fault.BuildFailed},
		{bomb, "--max-alias-nodes", fault.LimitExceeded},
		{"a: &a " + strings.Repeat("x", 1<<18) + "\nb: [" + strings.Repeat("*a,", 300) + "]", "--max-alias-nodes", fault.LimitExceeded},
		{nested(201, "x"), "--max-nesting", fault.LimitExceeded},
		{nested(201, "1"), "--max-nesting", fault.LimitExceeded},
		{nested(20_000, "x"), "--max-nesting", fault.LimitExceeded},
		{"a: &a " + nested(150, "x") + "\nb: " + nested(150, "*a"), "line 2: the document is nested", fault.LimitExceeded},
	} {
		_, err := Parse([]byte(c.text), limit.Default())
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") || fault.ReasonOf(err) != c.reason {
			t.Errorf("%.40q: got %v, want %q", c.text, err, c.want)
		}
	}
}

func TestFromYAMLMeansWhatTheEncoderWrites(t *testing.T) {
	for _, tag := range []string{"", "!!str", "!!int"} {
		for _, style := range []yaml.Style{0, yaml.DoubleQuotedStyle, yaml.TaggedStyle | yaml.SingleQuotedStyle} {
			y := &yaml.Node{Kind: yaml.ScalarNode, Tag: tag, Style: style, Value: "12"}
			text, err := yaml.Marshal(y)
			if err != nil {
				t.Fatal(err)
			}
			if got, err := FromYAML(y); err != nil || !Equal(got, parseOne(t, string(text))) {
				t.Errorf("%s: got %+v, %v", text, got, err)
			}
		}
	}
}

func TestFromYAMLFollowsAnAliasOutOfTheTree(t *testing.T) {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte("- &x {a: 1}\n- {<<: *x, b: 2}"), &document); err != nil {
		t.Fatal(err)
	}
	if got, err := FromYAML(document.Content[0].Content[1]); err != nil || string(got.JSON()) != `{"a":1,"b":2}` {
		t.Errorf("got %v, %v", got, err)
	}
}
