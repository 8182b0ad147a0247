package setters

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"renderplan.dev/renderplan/internal/base/distinct"
	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/limit"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

var nameSyntax = regexp.MustCompile(`\$\{[^${}]+\}`)

// A pattern is kpt's marker: text with names in it, such as ${image}:${tag}.
type pattern string

func (p pattern) String() string { return string(p) }

// split returns the names in order, repeats included, and the text before, between and after them.
func (p pattern) split() (names, literals []string) {
	for _, reference := range nameSyntax.FindAllString(string(p), -1) {
		names = append(names, reference[len("${"):len(reference)-len("}")])
	}
	return names, nameSyntax.Split(string(p), -1)
}

func (p pattern) names() []string {
	all, _ := p.split()
	return distinct.Append(nil, all...)
}

func (p pattern) value(f field, supplied map[string]string, limits limit.Limits) (*yamltext.Node, error) {
	names, literals := p.split()
	if f.node.Kind == yamltext.List {
		if string(p) != "${"+names[0]+"}" {
			return nil, fmt.Errorf("the marker of a list is a single ${name}, not %s", p)
		}
		return parseList(supplied[names[0]], limits)
	}
	missing := slices.DeleteFunc(p.names(), func(name string) bool {
		_, ok := supplied[name]
		return ok
	})
	r := recovery{names: names, literals: literals, supplied: supplied, current: f.node.Spelling()}
	if len(missing) == 0 {
		return typed(f.node, r.fill(make([]string, len(names)))), nil
	}
	results := r.results()
	if len(results) == 1 {
		return typed(f.node, results[0]), nil
	}
	problem := "does not fit"
	if len(results) > 1 {
		problem = "can be split in several ways by"
	}
	return nil, fmt.Errorf("the current value %q %s the pattern %s; supply %s too",
		f.show(f.node), problem, p, strings.Join(missing, " and "))
}

// typed gives text the field's type. A null has none, so it becomes a string even if text is "" or "null".
func typed(field *yamltext.Node, text string) *yamltext.Node {
	if field.Kind == yamltext.Null {
		return yamltext.NewString(text)
	}
	return yamltext.Typed(field, text)
}

// parseList reads a list marker's value. Its errors leave out the cause, which could quote a Secret's value.
func parseList(text string, limits limit.Limits) (*yamltext.Node, error) {
	roots, err := yamltext.Parse([]byte(text), limits)
	switch {
	case err != nil && fault.ReasonOf(err) == fault.LimitExceeded:
		return nil, err
	case err == nil && len(roots) == 0:
		return &yamltext.Node{Kind: yamltext.List}, nil
	case len(roots) != 1 || roots[0].Kind != yamltext.List:
		return nil, errors.New("the marker is on a list, so the value has to be a YAML list such as [a, b]")
	default:
		// Without its comments, a value brings no markers of its own.
		roots[0].Walk(func(n *yamltext.Node) {
			n.Style.Head, n.Style.LineComment, n.Style.Foot, n.Style.BlankBefore = "", "", "", false
		})
		return roots[0], nil
	}
}
