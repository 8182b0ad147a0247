package fieldpath

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// A Match is a node that a path leads to.
type Match struct {
	Node *yamltext.Node
	// At names this node alone.
	At Path
	// Rest is not empty if Node is a string and the path goes on inside it.
	Rest Path
	// Created is set if Create added the node.
	Created bool
}

// Find returns the nodes that p names below root, in document order.
// As in a kustomize source, the key - is also a list's last element.
func (p Path) Find(root *yamltext.Node) []Match {
	var w walker
	w.walk(root, nil, p, false)
	return w.matches
}

// Create is Find, after adding what is missing: maps, lists, an element at a
// list's end, an element for [key=value], and a null as the last node. A * and
// an expression stand only for what exists. Where a branch cannot be completed,
// Create adds nothing to it, goes on with the others, and returns the first
// such obstacle beside the matches.
func (p Path) Create(root *yamltext.Node) ([]Match, error) {
	w := walker{create: true}
	w.walk(root, nil, p, false)
	return w.matches, w.obstacle
}

type walker struct {
	create   bool
	matches  []Match
	obstacle error
}

func (w *walker) walk(n *yamltext.Node, at, rest Path, created bool) {
	switch {
	case len(rest) == 0 || n.Kind == yamltext.String:
		w.matches = append(w.matches, Match{Node: n, At: at, Rest: rest, Created: created})
	case !w.descend(n, at, rest) && w.create && rest.concrete():
		w.extend(n, at, rest)
	}
}

// descend reports whether n has a child for the first step.
func (w *walker) descend(n *yamltext.Node, at, rest Path) bool {
	found := false
	for _, f := range n.Fields {
		if rest[0].matchesKey(f.Key.Value) {
			found = true
			w.walk(f.Value, at.Key(f.Key.Value), rest[1:], false)
		}
	}
	var paths []Path
	for i, element := range n.Items {
		// With create, a - would look like JSON Patch's way to append, and overwrite instead.
		last := !w.create && i == len(n.Items)-1 && rest[:1].Is("-")
		if last || rest[0].matchesElement(i, element) {
			if !found {
				found, paths = true, at.Elements(n.Items)
			}
			w.walk(element, paths[i], rest[1:], false)
		}
	}
	return found
}

// concrete reports whether each step says what to create.
func (p Path) concrete() bool {
	return !slices.ContainsFunc(p, func(s step) bool {
		return s.kind == everyStep || s.kind == matchStep && s.literal == nil
	})
}

// extend builds the missing branch on a copy of n's own entries, which
// replaces n only if the branch could be completed.
func (w *walker) extend(n *yamltext.Node, at, rest Path) {
	grown := *n
	grown.Fields, grown.Items = slices.Clip(n.Fields), slices.Clip(n.Items)
	child, path, err := addChild(&grown, at, rest[0])
	if err != nil {
		w.block(err)
		return
	}
	found := len(w.matches)
	w.walk(child, path, rest[1:], true)
	// The only string in a new branch is the value of a [key=value], which holds no document.
	if len(w.matches) == found || len(w.matches[found].Rest) > 0 {
		w.matches = w.matches[:found]
		return
	}
	*n = grown
}

func (w *walker) block(err error) {
	if w.obstacle == nil {
		w.obstacle = err
	}
}

func addChild(n *yamltext.Node, at Path, s step) (*yamltext.Node, Path, error) {
	if n.Kind == yamltext.Null {
		kind, err := containerFor(at, s)
		if err != nil {
			return nil, nil, err
		}
		n.Kind = kind
	}
	child := &yamltext.Node{}
	switch {
	case n.Kind == yamltext.Map && s.kind != matchStep:
		n.Fields = append(n.Fields, yamltext.Field{Key: yamltext.NewString(s.key), Value: child})
		return child, at.Key(s.key), nil
	case n.Kind == yamltext.List && s.kind == matchStep:
		child = newElement(s, n.Items)
	case n.Kind == yamltext.List && s.kind == numberStep:
		if s.index != len(n.Items) {
			return nil, nil, fmt.Errorf("the next index of %s is %d", at.describe(), len(n.Items))
		}
	case s.kind == matchStep:
		return nil, nil, fmt.Errorf("%s is not a list", at.describe())
	default:
		return nil, nil, fmt.Errorf("%s is not a map", at.describe())
	}
	n.Items = append(n.Items, child)
	return child, at.then(s), nil
}

func (p Path) describe() string {
	if len(p) == 0 {
		return "the document"
	}
	return p.String()
}

// containerFor decides what a missing node is, from the step that enters it. Of
// the numbers, 0 begins a list and one of several digits, such as a port, is a key.
func containerFor(at Path, s step) (yamltext.Kind, error) {
	switch {
	case s.kind == keyStep, s.bracketed, s.index > 9, s.kind == numberStep && IsStringMap(at.field()):
		return yamltext.Map, nil
	case s.kind == matchStep, s.index == 0:
		return yamltext.List, nil
	default:
		return 0, fmt.Errorf("%s is missing: write 0 to begin a list, or [%d] for a map's key", at.describe(), s.index)
	}
}

// IsStringMap reports whether Kubernetes uses the key for a map of strings.
func IsStringMap(key string) bool {
	switch key {
	case "labels", "annotations", "matchLabels", "nodeSelector", "data", "stringData", "binaryData":
		return true
	default:
		return false
	}
}

// newElement makes the element that [key=value] names. The value has the type
// that it has in the list's other elements. Without any, only a port is a number.
func newElement(s step, siblings []*yamltext.Node) *yamltext.Node {
	value := yamltext.NewString(*s.literal)
	if _, err := strconv.ParseUint(value.Value, 10, 16); err == nil && strings.HasSuffix(strings.ToLower(s.key), "port") {
		value = yamltext.Typed(&yamltext.Node{Kind: yamltext.Int, Value: "0"}, *s.literal)
	}
	for _, sibling := range siblings {
		if s.key != "" {
			sibling = sibling.Get(s.key)
		}
		if identifies(sibling) && s.key != "name" {
			value = yamltext.Typed(&yamltext.Node{Kind: sibling.Kind, Value: sibling.Value}, *s.literal)
			break
		}
	}
	if s.key == "" {
		return value
	}
	return &yamltext.Node{Kind: yamltext.Map, Fields: []yamltext.Field{{Key: yamltext.NewString(s.key), Value: value}}}
}
