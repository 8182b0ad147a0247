package yamltext

import (
	"bytes"
	"flag"
	"os"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"renderplan.dev/renderplan/internal/base/limit"
)

// TestMain seeds the properties. The flags -rapid.seed and -rapid.checks still override it.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "1000", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

var fragments = []string{
	"a", "word", "two words", " ", "  ", "\n", "\n", "\n\n", "\t", "\r", "é", "🔥", "\u0085", "\u00a0", "\u2028", "\uFEFF", "\x00", "\x1b",
	"on", "No", "y", "true", "null", "~", "0", "1", "7", "0x", "0o", "0b", "e", "_", ".", ".inf", "12:30", "2031-04-05", "T01:02:03Z",
	"-", "+", "---", "...", "?", ":", ",", "[", "]", "{", "}", "#", "&", "*", "!", "|", ">", "'", `"`, "%", "@", "`", `\`, "<<", "=",
}

func drawString(t *rapid.T) string {
	return strings.Join(rapid.SliceOfN(rapid.SampledFrom(fragments), 0, 6).Draw(t, "text"), "")
}

func oneIn(t *rapid.T, n int) bool { return rapid.IntRange(0, n-1).Draw(t, "chance") == n-1 }

func drawComment(t *rapid.T) string {
	if !oneIn(t, 6) {
		return ""
	}
	return rapid.SampledFrom([]string{"# c", "#", "# a\n# b", "# a\n\n# b\n", "\n# c", "no mark\r: 1", "\n"}).Draw(t, "comment")
}

func drawStyle(t *rapid.T) Style {
	return Style{
		Head: drawComment(t), LineComment: drawComment(t), Foot: drawComment(t), BlankBefore: oneIn(t, 5), Flow: oneIn(t, 3),
		Quote: rapid.SampledFrom([]Quote{Plain, Single, Double, Literal, Folded}).Draw(t, "quote"),
		spacing: spacing{
			below: oneIn(t, 5), keep: oneIn(t, 5), wrapped: oneIn(t, 5), tightColon: oneIn(t, 5), padOpen: oneIn(t, 5), padClose: oneIn(t, 5),
			tightComma: oneIn(t, 5), trailingComma: oneIn(t, 5), closeWrapped: oneIn(t, 5), commentAtOpen: oneIn(t, 5),
		},
	}
}

// spelledScalars have spellings that only Parse can make.
var spelledScalars = []string{
	"0644", "1e3", "1.10", "-0.0", "0x1F", "1_000", "~", "", "TRUE", "9007199254740993", "123456789012345678901234567890", "on", "2031-04-05",
	"a, b", "one\n  two\n\n  - three", "'one\n\n  two\n  '", "\"one\\\n  \\ two \\\n  \"", ">\n  one\n  two\n\n  three\n", ">-\n\n  one \n  two\n", ">+\n  a\n",
}

func drawNode(t *rapid.T, depth int) *Node {
	var n *Node
	switch choice := rapid.IntRange(0, min(8, 4+4*depth)).Draw(t, "kind"); choice {
	case 0, 1, 2:
		n = NewString(drawString(t))
	case 3:
		n = Typed(&Node{Kind: Int}, strconv.FormatFloat(rapid.Float64().Draw(t, "number"), 'g', -1, 64))
	case 4:
		roots, err := Parse([]byte("k: "+rapid.SampledFrom(spelledScalars).Draw(t, "spelled")), limit.Default())
		if err != nil {
			t.Fatal(err)
		}
		n = roots[0].Get("k")
		style := drawStyle(t)
		style.Quote, style.spelling = n.Style.Quote, n.Style.spelling
		n.Style = style
		return n
	case 5, 6:
		n = drawMap(t, depth, 0)
	default:
		n = &Node{Kind: List}
		for range rapid.IntRange(0, 3).Draw(t, "items") {
			n.Items = append(n.Items, drawNode(t, depth-1))
		}
	}
	n.Style = drawStyle(t)
	return n
}

func drawMap(t *rapid.T, depth, fewest int) *Node {
	n := &Node{Kind: Map, Style: drawStyle(t)}
	for range rapid.IntRange(fewest, 3).Draw(t, "fields") {
		key := &Node{Kind: String, Value: drawString(t), Style: drawStyle(t)}
		if oneIn(t, 8) {
			key.Kind, key.Value = Int, "8080"
		}
		if n.Index(key.Value) < 0 {
			n.Fields = append(n.Fields, Field{Key: key, Value: drawNode(t, depth-1)})
		}
	}
	return n
}

func TestEveryReaderGetsTheValue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		if err := checkEmit(drawMap(t, 3, 1)); err != nil {
			t.Fatal(err)
		}
	})
}

// editable returns the values under n that Splice can replace.
func editable(n *Node) []*Node {
	if n.Copied() {
		return nil
	}
	found := []*Node{n}
	for _, f := range n.Fields {
		found = append(found, editable(f.Value)...)
	}
	for _, item := range n.Items {
		found = append(found, editable(item)...)
	}
	return found
}

// drawText returns a document in one of the ways that files are saved, and its root.
func drawText(t *rapid.T) ([]byte, *Node) {
	n := drawMap(t, 3, 1)
	text, err := Emit(n, EmitOptions{KeepIntegerKeys: true})
	if err != nil {
		t.Fatal(err)
	}
	if oneIn(t, 6) {
		text = n.JSON()
	}
	if oneIn(t, 4) {
		text = bytes.TrimSuffix(text, []byte("\n"))
	}
	if oneIn(t, 4) {
		text = append([]byte("\uFEFF"), bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))...)
	}
	roots, err := Parse(text, limit.Default())
	if err != nil {
		t.Fatalf("%v in %q", err, text)
	}
	return text, roots[0]
}

func TestSettingTheCurrentValueChangesNoByte(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, root := drawText(t)
		var edits []Replacement
		for _, n := range editable(root) {
			if n.IsScalar() {
				edits = append(edits, Replacement{Old: n, New: Typed(n, n.Spelling())})
			}
		}
		if got, err := Splice(text, edits); err != nil || !bytes.Equal(got, text) {
			t.Fatalf("%q became %q, %v", text, got, err)
		}
	})
}

func TestSpliceSetsAnyValue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, root := drawText(t)
		old, value := rapid.SampledFrom(editable(root)).Draw(t, "old"), drawNode(t, 2)
		got, err := Splice(text, []Replacement{{Old: old, New: value}})
		if err != nil {
			t.Fatalf("%v: %s for %s in\n%s\n%[4]q", err, value.JSON(), old.JSON(), text)
		}
		comment := old.Style.LineComment
		*old = *value
		if back, err := Parse(got, limit.Default()); err != nil || !Equal(back[0], root) || !bytes.Contains(got, []byte(comment)) {
			t.Fatalf("%q became %q, %v", text, got, err)
		}
	})
}
