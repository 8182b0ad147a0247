package review

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"renderplan.dev/renderplan/internal/base/distinct"
	"renderplan.dev/renderplan/internal/base/phrase"
	"renderplan.dev/renderplan/internal/change/cluster"
	"renderplan.dev/renderplan/internal/change/delta"
	"renderplan.dev/renderplan/internal/change/twins"
	"renderplan.dev/renderplan/internal/manifest/finding"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// A Contrast is how two parts of one render differ, such as staging and production.
type Contrast struct {
	sides   twins.Sides
	outline *outline
	// paths has the file of each object of A that has a twin. The outline has it in its twin's, so that it has not moved.
	paths map[*delta.Object]string
	equal int
}

// NewContrast reads of c the owners and the ignored fields.
func NewContrast(sides twins.Sides, c Context) (*Contrast, error) {
	k := &Contrast{sides: sides, paths: map[*delta.Object]string{}}
	d := &delta.Delta{Changes: slices.Clone(sides.Pairs)}
	for i, pair := range d.Changes {
		if pair.Old != nil && pair.New != nil {
			twin := *pair.Old
			twin.Path, k.paths[&twin], d.Changes[i].Old = pair.New.Path, pair.Old.Path, &twin
		}
	}
	o, err := newOutline(d, Context{Owners: c.Owners, Ignore: c.Ignore})
	if err != nil {
		return nil, err
	}
	o.compared, k.outline = true, o
	o.objects = slices.DeleteFunc(o.objects, func(c *objectChange) bool { return c.Old != nil && c.New != nil && len(c.all) == 0 })
	k.equal = len(d.Changes) - len(o.objects)
	for _, object := range o.objects {
		var fields []fieldChange
		for _, f := range object.fields {
			f.lost = false
			isNamespace := f.Path == "metadata.namespace" || f.Path == "metadata.name" && cluster.IsNamespace(object.New.ID)
			if isNamespace && f.Old != nil && f.New != nil && sides.Namespace(f.Old.Value) == f.New.Value || k.onlyNames(f.Old, f.New) && !f.isImage() {
				object.routines = distinct.Append(slices.Clip(object.routines), environmentName)
			} else {
				fields = append(fields, f)
			}
		}
		object.fields = fields
	}
	return k, nil
}

// onlyNames reports whether two values differ only in that each has the name of its own side.
// A name without a letter could as well be a number of replicas.
func (k *Contrast) onlyNames(a, b *yamltext.Node) bool {
	return a != nil && b != nil && k.sides.HasWord() && k.sides.Translate(string(a.JSON())) == string(b.JSON())
}

// Differs is false only if the two are known to be the same, but for what is routine.
func (k *Contrast) Differs() bool {
	return len(k.sides.Gaps) > 0 || slices.ContainsFunc(k.outline.objects, func(c *objectChange) bool { return !c.isRoutine() })
}

type contrastCounts struct {
	Different int `json:"different"`
	OnlyA     int `json:"onlyA"`
	OnlyB     int `json:"onlyB"`
	Routine   int `json:"routine"`
	Equal     int `json:"equal"`
}

func (k *Contrast) counts() contrastCounts {
	n := contrastCounts{Equal: k.equal}
	for _, c := range k.outline.objects {
		*map[string]*int{"different": &n.Different, "onlyA": &n.OnlyA, "onlyB": &n.OnlyB, "routine": &n.Routine}[stateOf(c)]++
	}
	return n
}

func stateOf(c *objectChange) string {
	switch {
	case c.New == nil:
		return "onlyA"
	case c.Old == nil:
		return "onlyB"
	case c.isRoutine():
		return "routine"
	default:
		return "different"
	}
}

// Text writes the counts, the gaps, and then the list of differences.
func (k *Contrast) Text(w io.Writer, colour bool) error {
	p, n, a, b := printer{bufio.NewWriter(w), colour}, k.counts(), visible(k.sides.A), visible(k.sides.B)
	p.put(bold, fmt.Sprintf("%s -> %s: %s.", a, b, joinPresent([]string{
		phrase.Count(n.Different, "different object"), number(n.OnlyA, "only in "+a), number(n.OnlyB, "only in "+b),
		number(n.Routine, "routine"), number(n.Equal, "equal"), some(len(k.sides.Gaps), "unrendered target"),
	}, ", ")))
	for _, remark := range k.outline.remarks() {
		p.put(plain, remark)
	}
	if len(k.sides.Gaps) > 0 {
		p.put(plain, "")
		p.putNotices(gapNotices(k.sides.Gaps))
	}
	if listing := k.outline.listing(room{list: math.MaxInt, names: reviewRoom.names}); listing != "" {
		p.put(plain, "\n"+strings.TrimSuffix(listing, "\n"))
	}
	return p.Flush()
}

type contrastReport struct {
	A       string         `json:"a"`
	B       string         `json:"b"`
	Counts  contrastCounts `json:"counts"`
	Objects []twinReport   `json:"objects"`
	Gaps    []finding.Gap  `json:"gaps"`
}

type twinReport struct {
	State  string       `json:"state"`
	Kind   string       `json:"kind"`
	A      *twinSide    `json:"a"`
	B      *twinSide    `json:"b"`
	Fields []twinsField `json:"fields"`
}

type twinSide struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Path      string `json:"path"`
}

type twinsField struct {
	Path string          `json:"path"`
	A    json.RawMessage `json:"a,omitempty"`
	B    json.RawMessage `json:"b,omitempty"`
}

// JSON writes every field that differs and is not ignored, the routine ones too.
func (k *Contrast) JSON(w io.Writer) error {
	r := contrastReport{A: k.sides.A, B: k.sides.B, Counts: k.counts(), Objects: []twinReport{}, Gaps: append([]finding.Gap{}, k.sides.Gaps...)}
	side := func(o *delta.Object) *twinSide {
		if o == nil {
			return nil
		}
		return &twinSide{o.ID.Namespace, o.ID.Name, cmp.Or(k.paths[o], o.Path)}
	}
	for _, c := range k.outline.objects {
		twin := twinReport{State: stateOf(c), Kind: latest(c.Change).ID.Kind, A: side(c.Old), B: side(c.New), Fields: []twinsField{}}
		for _, f := range c.all {
			twin.Fields = append(twin.Fields, twinsField{f.Path, raw(f.Old), raw(f.New)})
		}
		r.Objects = append(r.Objects, twin)
	}
	return EncodeJSON(w, r)
}
