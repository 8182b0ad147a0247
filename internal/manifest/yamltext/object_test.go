package yamltext

import (
	"strings"
	"testing"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/limit"
)

func TestLongPathsToManyValuesAreRefused(t *testing.T) {
	long, many := strings.Repeat("k", 100_000), "["+strings.Repeat("1,", 2000)+"]\n"
	for text, refused := range map[string]bool{
		"? " + long + "\n: " + many:          true,
		"- name: " + long + "\n  l: " + many: true,
		"text: " + long + "\nl: " + many:     false,
	} {
		roots, err := Parse([]byte(text), limit.Default())
		if err != nil {
			t.Fatal(err)
		}
		_, written := Emit(roots[0], EmitOptions{})
		_, read := ParseObject([]byte(text), limit.Default())
		for _, err := range []error{written, read} {
			if (err != nil) != refused || refused && fault.ReasonOf(err) != fault.LimitExceeded {
				t.Errorf("%.10q: got %v", text, err)
			}
		}
	}
}

func TestLeastMarksAreInEveryStyle(t *testing.T) {
	for _, text := range []string{"a: 1", "a: {b: [c, [d], e: f], g}", "a:\n- - b\n- c: d\n  e: {}\n", `{"a":[{"b":[]}]}`} {
		roots, err := Parse([]byte(text), limit.Default())
		if err != nil {
			t.Fatal(err)
		}
		written, err := Emit(roots[0], EmitOptions{})
		if err != nil {
			t.Fatal(err)
		}
		if least := leastMarks(roots[0]); least == 0 || least > countMarks(written) {
			t.Errorf("%d marks at least, and %d in %q", least, countMarks(written), written)
		}
	}
}
