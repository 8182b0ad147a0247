package delta_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/limit"
	"renderplan.dev/renderplan/internal/change/delta"
	"renderplan.dev/renderplan/internal/change/delta/deltatest"
	"renderplan.dev/renderplan/internal/manifest"
)

type tree = deltatest.Tree

func config(name, value string) string {
	return deltatest.Object("v1", "ConfigMap", name, "data:", "  k: "+value)
}

func describe(d *delta.Delta) (lines []string) {
	side := func(o *delta.Object) string {
		if o == nil {
			return "-"
		}
		return o.Path + ":" + o.ID.Name
	}
	for _, c := range d.Changes {
		line := side(c.Old) + " > " + side(c.New)
		if c.Restored {
			line += " restored"
		}
		lines = append(lines, line)
	}
	return lines
}

func TestPairing(t *testing.T) {
	a, a2, b := config("a", "x"), config("a", "z"), config("b", "x")
	for name, tc := range map[string]struct {
		old, next        tree
		want             []string
		files, published int
	}{
		"nothing":   {tree{"d/a": a}, tree{"d/a": a}, nil, 0, 1},
		"first":     {nil, tree{"d/a": a}, []string{"- > d/a:a"}, 1, 0},
		"replaced":  {tree{"d/a": a}, tree{"d/b": b}, []string{"- > d/b:b", "d/a:a > -"}, 2, 1},
		"one file":  {tree{"d/m": a + "---\n" + b}, tree{"d/m": a2 + "---\n" + b}, []string{"d/m:a > d/m:a"}, 1, 2},
		"reordered": {tree{"d/m": a + "---\n" + b}, tree{"d/m": b + "---\n" + a}, nil, 1, 2},
		"layout":    {tree{"d/a": a, "d/b": b}, tree{"d/m": a + "---\n" + b}, []string{"d/a:a > d/m:a", "d/b:b > d/m:b"}, 3, 2},
		"API version": {
			tree{"d/h": deltatest.Object("autoscaling/v1", "H", "h")}, tree{"d/h": deltatest.Object("autoscaling/v2", "H", "h")},
			[]string{"d/h:h > d/h:h"}, 1, 1,
		},
		"API group": {
			tree{"d/h": deltatest.Object("a.io/v1", "H", "h")}, tree{"d/h": deltatest.Object("b.io/v1", "H", "h")},
			[]string{"- > d/h:h", "d/h:h > -"}, 1, 1,
		},
		"new hash": {
			tree{"d/a": config("a-2456789bcd", "x")}, tree{"d/a": config("a-fghkmt2456", "z")},
			[]string{"d/a:a-2456789bcd > d/a:a-fghkmt2456"}, 1, 1,
		},
		"exact name before hash": {
			tree{"d/m": config("a-2456789bcd", "x") + "---\n" + a}, tree{"d/m": a2},
			[]string{"d/m:a > d/m:a", "d/m:a-2456789bcd > -"}, 1, 2,
		},
		"own directory before another": {
			tree{"d/a": config("a-2456789bcd", "x")}, tree{"c/a": config("a-2456789bcd", "x"), "d/a": config("a-fghkmt2456", "z")},
			[]string{"- > c/a:a-2456789bcd", "d/a:a-2456789bcd > d/a:a-fghkmt2456"}, 2, 1,
		},
		"a twin in another target is no move": {tree{"d/a": a, "e/a": a}, tree{"d/a": a}, []string{"e/a:a > -"}, 1, 2},
		"nor is one in a new target":          {tree{"d/a": a}, tree{"e/a": a}, []string{"- > e/a:a", "d/a:a > -"}, 2, 1},
		"saved on Windows": {
			tree{"d/m": "\ufeff" + strings.ReplaceAll("---\n"+a+"--- # next\n"+b+"---\n# end", "\n", "\r\n")}, tree{"d/m": a + "---\n" + b},
			[]string{"d/m:a > d/m:a", "d/m:b > d/m:b"}, 1, 2,
		},
		"emptied by hand":     {tree{"d/a": ""}, tree{"d/a": a}, []string{"- > d/a:a"}, 1, 0},
		"damaged":             {tree{"d/a": a + "x: [\n"}, tree{"d/a": a}, []string{"- > d/a:a restored"}, 1, 0},
		"damaged beside good": {tree{"d/m": "just text\n---\n" + b}, tree{"d/m": a}, []string{"- > d/m:a restored", "d/m:b > -"}, 1, 1},
		"damage appended":     {tree{"d/a": a + "---\n{{\n"}, tree{"d/a": a}, nil, 1, 1},
		"damaged and gone":    {tree{"d/a": "{{"}, nil, []string{"d/a: > -"}, 1, 1},
	} {
		t.Run(name, func(t *testing.T) {
			d := deltatest.Compare(t, tc.old, tc.next)
			if diff := cmp.Diff(tc.want, describe(d)); diff != "" {
				t.Error(diff)
			}
			if len(d.Files) != tc.files || d.Published != tc.published {
				t.Errorf("%d files, %d published; want %d, %d", len(d.Files), d.Published, tc.files, tc.published)
			}
		})
	}
}

func TestObjectsFollowTheirDirectory(t *testing.T) {
	a, a2 := config("a", "x"), config("a", "z")
	type moves = map[string]string
	for name, tc := range map[string]struct {
		old, next  tree
		successors moves
		want       []string
		files      int
	}{
		"whatever their text": {tree{"d/a": a, "e/a": a2}, tree{"f/a": a2, "g/a": a}, moves{"d": "f", "e": "g"}, []string{"d/a:a > f/a:a", "e/a:a > g/a:a"}, 4},
		"one successor each":  {tree{"d/a": a, "e/a": a}, tree{"f/a": a2}, moves{"e": "f"}, []string{"e/a:a > f/a:a", "d/a:a > -"}, 3},
		"swapped, and equal":  {tree{"d/a": a, "e/a": a}, tree{"d/a": a, "e/a": a}, moves{"d": "e", "e": "d"}, []string{"e/a:a > d/a:a", "d/a:a > e/a:a"}, 0},
		"replaced, and equal": {tree{"d/a": a}, tree{"d/a": a}, moves{"d": ""}, []string{"- > d/a:a", "d/a:a > -"}, 0},
	} {
		d := deltatest.CompareMoved(t, tc.old, tc.next, tc.successors)
		if diff := cmp.Diff(tc.want, describe(d)); diff != "" || len(d.Files) != tc.files {
			t.Errorf("%s: %d files: %s", name, len(d.Files), diff)
		}
	}
}

func TestAuxiliaryFilesHoldNoObjects(t *testing.T) {
	published := tree{"d/.gitkeep": "", "e/.sourceignore": "/old/\n", "f/.sourceignore": "{{"}.Published()
	d, err := delta.Compare(published, []manifest.File{{Path: "e/.sourceignore", Data: []byte("/new/\n")}}, nil, limit.Default())
	if err != nil || len(d.Files) != 3 || len(d.Changes) != 0 || d.Published != 0 {
		t.Errorf("got %+v, %v", d, err)
	}
}

func TestTargets(t *testing.T) {
	d := deltatest.Compare(t, tree{"d/a": config("a", "x"), "d/b": config("b", "x"), "e/c": config("c", "x")}, tree{"d/a": config("a", "x")})
	removed := d.Removed()
	if d.Rendered != 1 || len(removed) != 2 || removed[0].Target != "src/d" || removed[1].Target != "" {
		t.Errorf("rendered %d, removed %+v", d.Rendered, removed)
	}
}

var errRead = errors.New("missing blob")

type unreadFile struct{ same bool }

func (f unreadFile) Equals([]byte) bool  { return f.same }
func (unreadFile) Read() ([]byte, error) { return nil, errRead }

func TestReadsOnlyWhatDiffers(t *testing.T) {
	files := tree{"d/a": config("a", "x")}.Rendered(t)
	if _, err := delta.Compare(map[string]delta.PublishedFile{"d/a": unreadFile{same: true}}, files, nil, limit.Default()); err != nil {
		t.Errorf("an equal file was read: %v", err)
	}
	if _, err := delta.Compare(map[string]delta.PublishedFile{"d/a": unreadFile{}}, files, nil, limit.Default()); !errors.Is(err, errRead) {
		t.Errorf("a storage error must not pass for damage: %v", err)
	}
}

func TestAddedObjectsAreParsedOnDemand(t *testing.T) {
	files := []manifest.File{{Path: "a", Objects: []manifest.Rendered{{Text: []byte("{{")}, {Text: []byte(config("a", "x"))}}}}
	d, err := delta.Compare(nil, files, nil, limit.Default())
	if err != nil {
		t.Fatal(err)
	}
	if _, err := d.Changes[0].New.Root(); err == nil {
		t.Error("Root accepted broken text")
	}
	if root, err := d.Changes[1].New.Root(); err != nil || root.Text("data", "k") != "x" {
		t.Errorf("Root = %v, %v", root, err)
	}
}

func BenchmarkFirstPublication(b *testing.B) {
	files := make([]manifest.File, 30_000)
	for i := range files {
		files[i] = manifest.File{Path: fmt.Sprintf("app%d/o%d.yaml", i/5, i), Objects: make([]manifest.Rendered, 1)}
	}
	for b.Loop() {
		if _, err := delta.Compare(nil, files, nil, limit.Default()); err != nil {
			b.Fatal(err)
		}
	}
}

func TestWhatIsComparedIsBounded(t *testing.T) {
	limits := limit.Default()
	limits.OutputBytes = 1 << 20
	large := config("a", strings.Repeat("x", 900_000))
	dense := config("a", "["+strings.Repeat("1,", 500_000)+"]")
	rendered := []manifest.File{{Path: "d/a", Data: []byte(dense), Objects: []manifest.Rendered{{Text: []byte(dense)}}}}
	for name, c := range map[string]struct {
		published tree
		rendered  []manifest.File
	}{
		"many large files":         {published: tree{"d/a": large, "d/b": large, "d/c": large}},
		"many documents":           {published: tree{"d/a": strings.Repeat("a\n---\n", 10_000)}},
		"a dense published object": {published: tree{"d/a": dense}},
		"a dense rendered object":  {rendered: rendered},
	} {
		if _, err := delta.Compare(c.published.Published(), c.rendered, nil, limits); fault.ReasonOf(err) != fault.LimitExceeded {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestAliasesOfAHandEditCostNoMoreThanTheirText(t *testing.T) {
	modest := config("a", "&a x") + "  l: *a\n"
	swollen := config("a", "&a [x, x, x, x, x, x, x, x]") + "  l: &b [*a, *a, *a, *a, *a, *a, *a, *a]\n  m: [*b, *b, *b, *b, *b, *b, *b, *b]\n"
	removed := deltatest.Compare(t, tree{"d/a": modest, "d/b": swollen}, nil).Removed()
	if len(removed) != 2 || removed[0].Unreadable || !removed[1].Unreadable {
		t.Errorf("removed %v", removed)
	}
}
