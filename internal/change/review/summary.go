package review

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"renderplan.dev/renderplan/internal/change/delta"
)

// The bounds of a commit message. Widths are in characters.
const (
	listLines       = 100
	sectionLines    = 12 // what each section may take however many there are
	fieldsPerObject = 10
	mostWarnings    = 10

	subjectWidth = 100
	lineWidth    = 132
	nameWidth    = 100
	valueWidth   = 60
)

// A Summary is what a commit message is made from. Its fields are the data of
// messageTemplate, which docs/review.md describes. Every text is inert and
// bounded, and all but Body are one line.
type Summary struct {
	Plan, SourceURL, SourceRevision        string
	Subject, Body, AuthorName, AuthorEmail string
	Counts
	Totals   string
	Sections []Section
	// Omitted counts the objects of the sections that did not fit.
	Omitted  int
	Held     int
	Warnings []string
}

// A Section lists the objects of one target to which the same thing happens.
type Section struct {
	Action            string
	Target, Directory string
	Objects           []Object
	Omitted           int
}

// An Object is one entry of a Section.
type Object struct {
	ID, Kind, Namespace, Name string
	Note                      string
	Fields                    []Field
	Omitted                   int
}

// A Field is one value that differs.
type Field struct {
	Path, Old, New string
}

func summarize(d *delta.Delta, c Context) (*Summary, error) {
	subject := strings.Join(strings.Fields(strings.TrimPrefix(c.Subject, "\ufeff")), " ")
	s := &Summary{
		Plan: inertLine(c.Plan, nameWidth), SourceURL: inertLine(c.SourceURL, 2*nameWidth), SourceRevision: inertLine(c.SourceRevision, 2*nameWidth),
		Subject: inertLine(cmp.Or(subject, "Render "+c.Plan), subjectWidth), Body: inertBody(c.Body),
		AuthorName: inertLine(c.AuthorName, 50), AuthorEmail: inertLine(c.AuthorEmail, 60),
		Counts: count(d), Totals: totals(d), Held: c.Held,
	}
	for _, warning := range c.Warnings[:min(len(c.Warnings), mostWarnings)] {
		s.Warnings = append(s.Warnings, inertLine(warning, lineWidth))
	}

	groups := group(d)
	room := listLines
	for i, g := range groups {
		if room <= 0 {
			s.Omitted += len(g)
			continue
		}
		// Removals may crowd out the rest. Other sections share what is left.
		share := room
		if actionOf(g[0]) != removed {
			share = min(room, max(sectionLines, room/(len(groups)-i)))
		}
		section, lines, err := newSection(g, share)
		if err != nil {
			return nil, err
		}
		s.Sections = append(s.Sections, section)
		room -= lines
	}
	return s, nil
}

// group sorts the changes by action and then by output directory.
func group(d *delta.Delta) [][]delta.Change {
	type key struct {
		action action
		dir    string
	}
	groups := map[key][]delta.Change{}
	for _, c := range d.Changes {
		k := key{actionOf(c), latest(c).Dir()}
		groups[k] = append(groups[k], c)
	}
	sorted := make([][]delta.Change, 0, len(groups))
	for _, k := range slices.SortedFunc(maps.Keys(groups), func(a, b key) int {
		return cmp.Or(cmp.Compare(a.action, b.action), cmp.Compare(a.dir, b.dir))
	}) {
		sorted = append(sorted, groups[k])
	}
	return sorted
}

// newSection lists changes until they have taken about the given number of lines, and says how many they took.
func newSection(changes []delta.Change, room int) (s Section, lines int, err error) {
	first := latest(changes[0])
	s = Section{
		Action: actionOf(changes[0]).String(),
		Target: inertLine(cmp.Or(first.Target, first.Dir()), nameWidth), Directory: inertLine(first.Dir(), nameWidth),
	}
	lines = 2
	for i, c := range changes {
		if i > 0 && lines >= room {
			s.Omitted = len(changes) - i
			return s, lines + 1, nil
		}
		o, err := newObject(c)
		if err != nil {
			return s, 0, err
		}
		s.Objects = append(s.Objects, o)
		lines += len(o.lines())
	}
	return s, lines, nil
}

func newObject(c delta.Change) (Object, error) {
	side := latest(c)
	o := Object{
		ID: inertLine(side.String(), nameWidth), Kind: inertLine(side.ID.Kind, nameWidth),
		Namespace: inertLine(side.ID.Namespace, nameWidth), Name: inertLine(side.ID.Name, nameWidth),
	}
	fields, err := changedFields(c)
	if err != nil {
		return o, err
	}
	shown := min(len(fields), fieldsPerObject)
	o.Omitted = len(fields) - shown
	for _, f := range fields[:shown] {
		o.Fields = append(o.Fields, newField(f))
	}
	switch {
	case c.Restored:
		o.Note = "restored after a hand edit"
	case c.Moved():
		o.Note = inert("was in "+c.Old.Path, nameWidth)
	case actionOf(c) == changed && len(fields) == 0:
		o.Note = "comments or layout only"
	}
	return o, nil
}
