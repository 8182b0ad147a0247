package blame_test

import (
	"bytes"
	"flag"
	"maps"
	"math/rand/v2"
	"path"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"

	"renderplan.dev/renderplan/internal/base/limit"
	"renderplan.dev/renderplan/internal/base/vfs"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/fieldpath"
	"renderplan.dev/renderplan/internal/manifest/origin"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
	"renderplan.dev/renderplan/test/services"
)

var (
	samples = flag.Int("samples", 1, "how many fields of each step to change in each target of the corpus")
	seed    = flag.Uint64("seed", 1, "the seed of that choice")
)

// A sample is a scalar field of a rendered object, and the line that is blamed for its value.
type sample struct {
	object origin.Object
	field  origin.Field
	// index counts the object's leaves before it.
	index int
}

// blamed follows copies to the value that was copied.
func (s sample) blamed() origin.Origin {
	o := s.field.History[0]
	for o.From != nil {
		o = *o.From
	}
	return o
}

func scalars(objects []origin.Object) (fields []sample) {
	for _, o := range objects {
		for i, f := range o.Fields {
			if value := f.History[0].Value; value != "{}" && value != "[]" {
				fields = append(fields, sample{object: o, field: f, index: i})
			}
		}
	}
	return fields
}

// tally counts the changes that showed in their fields, and those after which the target did not build.
type tally struct{ shown, refused int }

func (n tally) check(t *testing.T) {
	t.Helper()
	t.Logf("%d changes showed in their fields, and %d broke the build", n.shown, n.refused)
	if n.shown < 4*n.refused || n.shown == 0 {
		t.Error("too few changes could be judged")
	}
}

func TestCorpus(t *testing.T) {
	dir, targets := services.Corpus(t)
	defer debug.SetGCPercent(debug.SetGCPercent(400)) // as in a worker
	random := rand.New(rand.NewPCG(*seed, 0))
	var changes tally
	total, located, byStep := 0, 0, map[origin.Step]int{}
	for _, name := range targets {
		tg := target{files: repository{dir: dir}, dir: name, kind: vfs.KustomizationDir}
		// Most fields come straight from a manifest, so each step is sampled by itself.
		strata := map[origin.Step][]sample{}
		for _, s := range scalars(tg.trace(t)) {
			last := s.field.History[0]
			total++
			if byStep[last.Step]++; last.Line > 0 {
				located++
				strata[last.Step] = append(strata[last.Step], s)
			} else {
				t.Logf("%s: %s %s: %s", name, s.object.ID, s.field.Path, describe(s.field.History))
			}
		}
		for _, step := range slices.Sorted(maps.Keys(strata)) {
			fields := strata[step]
			for _, i := range random.Perm(len(fields))[:min(*samples, len(fields))] {
				changes.try(t, tg, fields[i])
			}
		}
	}
	t.Logf("%d of %d scalar fields in %d targets have a line: %v", located, total, len(targets), byStep)
	if located*100 < total*95 {
		t.Error("fewer than 95% of the fields have a line")
	}
	changes.check(t)
}

// Here every field is changed, but for those whose value is in no line of the repository.
func TestChangingTheBlamedValueChangesTheField(t *testing.T) {
	var changes tally
	for _, e := range examples(t) {
		for _, s := range scalars(e.trace(t)) {
			if o := s.blamed(); o.Line > 0 && o.Remote == "" && o.Step != origin.Setter {
				changes.try(t, e.target, s)
			}
		}
	}
	changes.check(t)
}

func isIdentity(s sample) bool {
	return slices.Contains([]string{"apiVersion", "kind", "metadata.name", "metadata.namespace"}, s.field.Path)
}

// The converse shows that the check above can tell a wrong line from the right one.
func TestChangingAnOverriddenValueChangesNothing(t *testing.T) {
	e, tried := examples(t)["patches.txtar"], 0
	for _, s := range scalars(e.trace(t)) {
		if isIdentity(s) {
			continue
		}
		for _, older := range s.field.History[1:] {
			tried++
			if objects, err := rebuild(t, e.target, older); err != nil || s.changedIn(t, objects) {
				t.Errorf("%s %s followed a change at %s, or the build failed: %v", s.object.ID, s.field.Path, older.Location, err)
			}
		}
	}
	if tried == 0 {
		t.Error("the example overrides nothing")
	}
}

// try changes the blamed value, and looks at the field.
func (n *tally) try(t *testing.T, tg target, s sample) {
	t.Helper()
	objects, err := rebuild(t, tg, s.blamed())
	if err != nil {
		n.refused++
		return
	}
	if n.shown++; !s.changedIn(t, objects) {
		t.Errorf("%s: %s %s is blamed on %s, but did not follow a change there", tg.dir, s.object.ID, s.field.Path, describe(s.field.History))
	}
}

// rebuild changes an origin's value in the source, and builds again.
func rebuild(t *testing.T, tg target, o origin.Origin) ([]manifest.Rendered, error) {
	t.Helper()
	text, err := tg.files.ReadFile(path.Join(vfs.Source, o.File))
	if err != nil {
		t.Fatal(err)
	}
	changed := mutate(t, text, o)
	if bytes.Equal(text, changed) {
		t.Fatalf("%s: %s holds nothing like %q", tg.dir, o.Location, o.Value)
	}
	tg.files = tg.files.with(o.File, changed)
	result, err := tg.build(nil)
	return result.Objects, err
}

func (s sample) changedIn(t *testing.T, objects []manifest.Rendered) bool {
	t.Helper()
	// The change may have been to a prefix or a namespace that the object has too.
	i := slices.IndexFunc(objects, func(o manifest.Rendered) bool {
		id := o.ID.WithoutHash()
		id.Name, id.Namespace = strings.ReplaceAll(id.Name, added, ""), strings.ReplaceAll(id.Namespace, added, "")
		return id == s.object.ID.WithoutHash()
	})
	// A generator's name stands for its kind and type too, so those move to another object.
	implied := s.blamed().Step == origin.Generator && (isIdentity(s) || s.field.Path == "type")
	if i < 0 {
		return isIdentity(s)
	} else if implied && objects[i].ID.WithoutHash() != s.object.ID.WithoutHash() {
		return true
	}
	roots, err := yamltext.Parse(objects[i].Text, limit.Default())
	if err != nil {
		t.Fatal(err)
	}
	old, changed := s.field.History[0].Value, false
	// An element that a path names by the changed field has a new path.
	renamed := strings.Replace(s.field.Path, "="+old+"]", "="+other(old)+"]", 1)
	index := 0
	origin.Leaves(roots[0], nil, func(at fieldpath.Path, leaf *yamltext.Node) {
		path := at.String()
		inPlace := index == s.index && strings.HasSuffix(s.field.Path, "]."+at[len(at)-1:].String())
		if strings.ReplaceAll(path, added, "") == s.field.Path || path == renamed || inPlace {
			changed = changed || origin.ValueOf(leaf) != old
		}
		index++
	})
	return changed
}

// added ends each text that a test has changed.
const added = "zq"

// other returns a different value of the same type.
func other(value string) string {
	if number, err := strconv.Atoi(value); err == nil {
		return strconv.Itoa(number + 7)
	}
	if truth, err := strconv.ParseBool(value); err == nil && len(value) > 1 {
		return strconv.FormatBool(!truth)
	}
	return value + added
}

// mutate changes the values on the blamed line that the field's value is made of.
func mutate(t *testing.T, text []byte, blamed origin.Origin) []byte {
	t.Helper()
	if blamed.Step == origin.Generator && !vfs.IsKustomization(blamed.File) && !bytes.Contains(text, []byte("apiVersion: builtin")) {
		lines := strings.Split(string(text), "\n")
		lines[blamed.Line-1] += added
		return []byte(strings.Join(lines, "\n"))
	}
	roots, err := yamltext.Parse(text, limit.Default())
	if err != nil {
		t.Fatal(err)
	}
	var edits []yamltext.Replacement
	for _, root := range roots {
		origin.Leaves(root, nil, func(_ fieldpath.Path, leaf *yamltext.Node) {
			value, first := origin.ValueOf(leaf), leaf.Style.Line
			switch {
			case !leaf.IsScalar() || leaf.Copied():
			case first == blamed.Line && gives(value, blamed):
				edits = append(edits, yamltext.Replacement{Old: leaf, New: yamltext.Typed(leaf, other(value))})
			case leaf.Style.Quote == yamltext.Literal && blamed.Line > first && blamed.Line <= first+strings.Count(value, "\n")+1,
				leaf.Style.Quote == yamltext.Folded && blamed.Line == first:
				// The value is in a patch that this string holds.
				inner := blamed
				inner.Line = max(blamed.Line-first, 1)
				edits = append(edits, yamltext.Replacement{Old: leaf, New: yamltext.NewString(string(mutate(t, []byte(value), inner)))})
			}
		})
	}
	if text, err = yamltext.Splice(text, edits); err != nil {
		t.Fatal(err)
	}
	return text
}

// gives reports whether a value of the source can be what the blamed step took from there.
func gives(written string, blamed origin.Origin) bool {
	switch blamed.Step {
	case origin.Images, origin.NamePrefix, origin.NameSuffix, origin.Hash, origin.Replacement:
		return strings.Contains(blamed.Value, written)
	case origin.Generator, origin.Variable:
		// The value is encoded, implied or looked up.
		return true
	default:
		return origin.SameValue(strings.TrimSpace(written), strings.TrimSpace(blamed.Value))
	}
}
