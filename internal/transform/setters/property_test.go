package setters

import (
	"flag"
	"os"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
	sigsyaml "sigs.k8s.io/yaml"

	"renderplan.dev/renderplan/internal/base/limit"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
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

func TestAStringFieldTakesAnyTextAsAString(t *testing.T) {
	const before, after = "first:   'a' # stays\nlist:\n  - key: ", "\n    last: [ z ]\n"
	forms := []string{"old # M", "'old' # M", `"old" # M`, "| # M\n      old", ">- # M\n      old\n      er", "# M\n      old"}
	fragments := []string{"a", " ", "\n", "\t", "\r", ": ", "- ", " #", "on", "0", "1.10", "e4", "'", `"`, `\`, "{", "[", "*", "é", "${v}", "---", "# kpt-set: ${w}"}
	rapid.Check(t, func(t *rapid.T) {
		value := strings.Join(rapid.SliceOfN(rapid.SampledFrom(fragments), 0, 5).Draw(t, "value"), "")
		text := before + strings.Replace(rapid.SampledFrom(forms).Draw(t, "form"), "M", "kpt-set: ${v}", 1) + after
		got, err := apply(text, values{"v": value, "w": "never"})
		if err != nil || !strings.HasPrefix(got, before) || !strings.HasSuffix(got, after) {
			t.Fatalf("got %q, %v", got, err)
		}
		var read struct{ List []map[string]any }
		if err := sigsyaml.Unmarshal([]byte(got), &read); err != nil || len(read.List) != 1 || len(read.List[0]) != 2 || read.List[0]["key"] != value {
			t.Fatalf("%q reads as %v, %v", got, read, err)
		}
		markers, err := List("a.yaml", []byte(got), limit.Default())
		if err != nil || len(markers) != 1 {
			t.Fatalf("%q has the markers %v, %v", got, markers, err)
		}
		if again, err := apply(got, values{"v": markers[0].Value}); err != nil || again != got {
			t.Fatalf("setting the current value of %q gave %q, %v", got, again, err)
		}
	})
}

// FuzzMarkers checks that setting keeps the markers and is idempotent, and that Strip leaves none.
func FuzzMarkers(f *testing.F) {
	f.Add("r:5000/a:1", "# kpt-set: ${image}:${v}", "2")
	f.Add("a-b-c", "# why # kpt-set: ${v}-${w}-${v} # how", "x")
	f.Add("[a, 'b']", "#kpt-set:${v}", "[1, {a: b}]")
	f.Add("1.0", `# {"$imagepolicy": "ns:p:tag"} pinned`, "a:1.10@sha256:0a")
	f.Fuzz(func(t *testing.T, old, comment, value string) {
		text := "key: " + old + " " + comment + "\n"
		before, err := List("a.yaml", []byte(text), limit.Default())
		if err != nil || len(before) != 1 || !utf8.ValidString(value) {
			return
		}
		checkStrip(t, text)
		v := values{"v": value, "ns:p": value}
		got, err := apply(text, v)
		if err != nil {
			return
		}
		if after, err := List("a.yaml", []byte(got), limit.Default()); err != nil || len(after) != 1 || after[0].Pattern != before[0].Pattern {
			t.Fatalf("%q became %q with the markers %v, %v", text, got, after, err)
		}
		// A value may make the next split ambiguous, which is an error and no change.
		if again, err := apply(got, v); err == nil && again != got {
			t.Fatalf("%q became %q and then %q", text, got, again)
		}
	})
}

func checkStrip(t *testing.T, text string) {
	t.Helper()
	roots, err := yamltext.Parse([]byte(text), limit.Default())
	if err != nil {
		t.Fatal(err)
	}
	Strip(roots[0])
	stripped, err := yamltext.Emit(roots[0], yamltext.EmitOptions{})
	if err != nil {
		return
	}
	if left, err := List("a.yaml", stripped, limit.Default()); err != nil || len(left) > 0 {
		t.Fatalf("%q still has the markers %v, %v", stripped, left, err)
	}
}
