package replace

import (
	"errors"
	"slices"
	"strings"

	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/fieldpath"
	"renderplan.dev/renderplan/internal/manifest/sensitive"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// A writer writes one value to one object.
type writer struct {
	*run
	target    *target
	value     *value
	object    *manifest.Object
	id        manifest.ID
	encrypted bool
}

// A site is the field of the object that is being written, or written into.
type site struct {
	fieldpath.Match
	secret bool
}

func (s site) String() string { return slices.Concat(s.At, s.Rest).String() }

func (w *writer) write(path fieldpath.Path) error {
	matches, obstacle := w.locate(path, w.object.Root)
	return visit(matches, obstacle, w.writeField)
}

func (w *writer) locate(path fieldpath.Path, root *yamltext.Node) ([]fieldpath.Match, error) {
	if w.target.options.Create {
		return path.Create(root)
	}
	return path.Find(root), nil
}

func (w *writer) writeField(m fieldpath.Match) error {
	s := site{Match: m, secret: w.value.secret || sensitive.IsSecret(w.id, m.At) || w.Copies.In(m.Node)}
	before, edits := m.Node.Clone(), len(w.Edits)
	if err := w.checkBefore(s); err != nil {
		return err
	}
	err := w.writeAt(s, m)
	if len(w.Edits) == edits {
		return err
	}
	if w.observer != nil {
		w.observer(w.target.at[:strings.LastIndex(w.target.at, ".targets[")], m.Node, w.value.read, w.value.secret)
	}
	if s.secret && (w.value.secret || !sensitive.IsSecret(w.id, m.At)) {
		w.Copies.Add(m.Node)
	}
	if !yamltext.Equal(before, m.Node) {
		if refusal := w.checkAfter(s, before); refusal != nil {
			return refusal
		}
	}
	return err
}

// writeAt writes to m, which is the site itself or lies in a document inside it.
func (w *writer) writeAt(s site, m fieldpath.Match) error {
	if len(m.Rest) > 0 {
		return w.writeInside(s, m)
	}
	if w.target.partial() && !m.Node.IsScalar() {
		return errors.New("options.delimiter and options.regex cannot edit a map or a list")
	}
	if w.target.regex != nil {
		if !w.target.regex.MatchString(m.Node.Spelling()) {
			return nil
		}
		w.note(&w.Matched, w.target.regexAt())
	}
	next, err := w.next(s, m)
	if err != nil {
		return err
	}
	if !s.secret && (w.value.origin == fromText || w.target.partial()) && next.Surprises(m.Node) {
		w.warn(w.target.at, "%s %s is a number, so %s is read as %s; if it is text, quote the field's value in the source", w.id, s, next.Spelling(), next.Value)
	}
	edit := manifest.Edit{Rule: w.target.at, Location: w.id.String() + " " + s.String(), Old: sensitive.Absent, New: sensitive.Show(next, s.secret)}
	if !m.Created {
		edit.Old = sensitive.Show(m.Node, s.secret)
	}
	w.Edits = append(w.Edits, edit)
	m.Node.Assign(next)
	return nil
}

// next returns the value that m is to have.
func (w *writer) next(s site, m fieldpath.Match) (*yamltext.Node, error) {
	v, old := w.value, m.Node
	switch {
	case v.err != nil:
		return nil, v.err
	case w.target.partial() && !v.node.IsScalar():
		return nil, errors.New("options.delimiter and options.regex cannot write a map or a list")
	case w.target.partial():
		return yamltext.Typed(old, w.target.splice(old.Spelling(), v)), nil
	case v.origin == fromText:
		return yamltext.Typed(old, v.node.Value), nil
	case v.origin == fromLiteral, !v.node.IsScalar():
		return v.node, nil
	case v.node.Kind == yamltext.String:
		if old.Kind != yamltext.String && yamltext.Typed(old, v.node.Value).Kind != yamltext.String {
			w.warn(w.target.at, "%s %s was a number or a boolean and becomes a string, because the source is one", w.id, s)
		}
		return v.node, nil
	case old.Kind == yamltext.String, old.Kind == yamltext.Null && len(s.Rest) == 0 && wantsString(s.At):
		return yamltext.NewString(v.node.Spelling()), nil
	default:
		return v.node, nil
	}
}

// wantsString reports whether Kubernetes takes only a string at a field that has no value yet.
func wantsString(at fieldpath.Path) bool {
	keys := at.Keys()
	last, parent := "", ""
	for _, key := range keys {
		last, parent = key, last
	}
	return fieldpath.IsStringMap(parent) || parent == "env" && last == "value" || last == "args" || last == "command"
}

// splice puts v into the part of text that the options choose.
func (t *target) splice(text string, v *value) string {
	switch {
	case t.regex != nil && v.origin == fromObject:
		return t.regex.ReplaceAllLiteralString(text, v.node.Spelling())
	case t.regex != nil:
		return t.regex.ReplaceAllString(text, t.template)
	}
	parts := strings.Split(text, t.options.Delimiter)
	switch index := t.options.Index; {
	case index < 0:
		parts = slices.Insert(parts, 0, v.node.Spelling())
	case index >= len(parts):
		parts = append(parts, v.node.Spelling())
	default:
		parts[index] = v.node.Spelling()
	}
	return strings.Join(parts, t.options.Delimiter)
}
