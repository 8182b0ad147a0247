package replace

import (
	"errors"
	"fmt"
	"slices"

	"renderplan.dev/renderplan/internal/base/limit"
	"renderplan.dev/renderplan/internal/manifest/fieldpath"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

var errNotStructured = errors.New("the path leads into a string that holds no JSON or YAML map or list")

// documents parses the string that a path leads into. Its error is a *missing,
// so that a wildcard passes over strings of other kinds.
func documents(text string, secret bool) ([]*yamltext.Node, error) {
	roots, err := yamltext.Parse([]byte(text), limit.Default())
	switch {
	case err != nil && !secret:
		return nil, &missing{cause: fmt.Errorf("%w: %w", errNotStructured, err)}
	case err != nil, !slices.ContainsFunc(roots, func(n *yamltext.Node) bool { return !n.IsScalar() }):
		return nil, &missing{cause: errNotStructured}
	default:
		return roots, nil
	}
}

// readInside yields the nodes that m stands for: its own, or those in its string.
func readInside(m fieldpath.Match, secret bool, yield func(*yamltext.Node)) error {
	if len(m.Rest) == 0 {
		yield(m.Node)
		return nil
	}
	roots, err := documents(m.Node.Value, secret)
	if err != nil {
		return err
	}
	var matches []fieldpath.Match
	for _, root := range roots {
		if !root.IsScalar() {
			matches = append(matches, m.Rest.Find(root)...)
		}
	}
	return visit(matches, nil, func(inner fieldpath.Match) error { return readInside(inner, secret, yield) })
}

// writeInside edits the documents in m's string as trees, and then carries the
// differences over to the text.
func (w *writer) writeInside(s site, m fieldpath.Match) error {
	roots, err := documents(m.Node.Value, s.secret)
	if err != nil {
		return err
	}
	var matches []fieldpath.Match
	var obstacle error
	for _, root := range roots {
		if !root.IsScalar() {
			found, err := w.locate(m.Rest, root)
			matches, obstacle = append(matches, found...), errors.Join(obstacle, err)
		}
	}
	if obstacle != nil && s.secret {
		obstacle = errors.New("it cannot be created in the string")
	}
	outcome := visit(matches, obstacle, func(inner fieldpath.Match) error { return w.writeAt(s, inner) })
	if absent := (*missing)(nil); outcome != nil && !errors.As(outcome, &absent) {
		return outcome
	}
	text, err := rewrite(m.Node.Value, roots)
	if err != nil && s.secret {
		return errors.New("the value cannot be written into the string without changing others")
	}
	if err != nil {
		return fmt.Errorf("in the string: %w", err)
	}
	m.Node.Assign(yamltext.NewString(text))
	return outcome
}

// rewrite changes as few bytes of text as it takes to make it mean the documents in want.
func rewrite(text string, want []*yamltext.Node) (string, error) {
	for {
		roots, err := yamltext.Parse([]byte(text), limit.Default())
		if err != nil {
			return "", err
		}
		var todo differences
		for i, root := range roots {
			todo.collect(root, want[i])
		}
		if len(todo.grown) == 0 {
			spliced, err := yamltext.Splice([]byte(text), todo.replaced)
			return string(spliced), err
		}
		if text, err = appendEntries(text, roots, todo.grown[0]); err != nil {
			return "", err
		}
	}
}

type differences struct {
	replaced []yamltext.Replacement
	// grown has, as New, only the entries to add at the end of Old.
	grown []yamltext.Replacement
}

func (d *differences) collect(old, want *yamltext.Node) {
	if !extends(want, old) {
		d.replaced = append(d.replaced, yamltext.Replacement{Old: old, New: want})
		return
	}
	for i, f := range old.Fields {
		if !yamltext.Equal(f.Value, want.Fields[i].Value) {
			d.collect(f.Value, want.Fields[i].Value)
		}
	}
	for i, item := range old.Items {
		if !yamltext.Equal(item, want.Items[i]) {
			d.collect(item, want.Items[i])
		}
	}
	added := &yamltext.Node{Kind: old.Kind, Fields: want.Fields[len(old.Fields):], Items: want.Items[len(old.Items):]}
	if len(added.Fields)+len(added.Items) > 0 {
		d.grown = append(d.grown, yamltext.Replacement{Old: old, New: added})
	}
}

// extends reports whether old has entries, and want has one in the place of each.
func extends(want, old *yamltext.Node) bool {
	return want.Kind == old.Kind && len(old.Fields)+len(old.Items) > 0 &&
		len(want.Items) >= len(old.Items) && len(want.Fields) >= len(old.Fields) &&
		slices.EqualFunc(old.Fields, want.Fields[:len(old.Fields)], func(a, b yamltext.Field) bool { return a.Key.Value == b.Key.Value })
}
