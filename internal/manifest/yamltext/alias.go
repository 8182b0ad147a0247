package yamltext

import (
	"slices"

	"go.yaml.in/yaml/v3"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/limit"
)

// bytesPerNode is how much text counts as one more node, so that aliases of a long string are bounded too.
const bytesPerNode = 256

// An expander replaces the aliases and merge keys of one file.
type expander struct {
	limits   limit.Limits
	added    int
	anchored map[*yaml.Node]*Node // nil while the node is being expanded

	lastKeyWins bool
	dropped     []*Node // the keys that a later one replaced
}

// expand works on n, which is the mirror of y.
func (e *expander) expand(y *yaml.Node, n *Node, depth int) error {
	if y.Kind == yaml.AliasNode {
		return e.alias(y, n, depth)
	}
	if !n.IsScalar() && depth > e.limits.Nesting {
		return errTooDeep(y.Line, e.limits.Nesting)
	}
	if y.Anchor != "" {
		e.remember(y, nil)
		defer e.remember(y, n)
	}
	for i, item := range n.Items {
		if err := e.expand(y.Content[i], item, depth+1); err != nil {
			return err
		}
	}
	for i, f := range n.Fields {
		if err := e.expand(y.Content[2*i], f.Key, depth+1); err != nil {
			return err
		}
		if err := e.expand(y.Content[2*i+1], f.Value, depth+1); err != nil {
			return err
		}
	}
	at := n.Index("<<")
	merges := at >= 0 && isMergeKey(y.Content[2*at])
	if err := checkKeys(n.Fields); err != nil && !e.lastKeyWins {
		return err
	} else if err != nil {
		e.dropRepeated(n)
	}
	if merges {
		return merge(n, n.Index("<<"))
	}
	return nil
}

func (e *expander) dropRepeated(n *Node) {
	last := make(map[string]*Node, len(n.Fields))
	for _, f := range n.Fields {
		last[f.Key.Value] = f.Key
	}
	n.Fields = slices.DeleteFunc(n.Fields, func(f Field) bool {
		repeated := last[f.Key.Value] != f.Key
		if repeated {
			e.dropped = append(e.dropped, f.Key)
		}
		return repeated
	})
}

func isMergeKey(y *yaml.Node) bool {
	return y.Tag == "!!merge" || y.Tag == "" && y.Style&quotedStyles == 0
}

func (e *expander) remember(y *yaml.Node, n *Node) {
	if e.anchored == nil {
		e.anchored = map[*yaml.Node]*Node{}
	}
	e.anchored[y] = n
}

// target returns the expanded node that the alias y stands for.
func (e *expander) target(y *yaml.Node) (*Node, error) {
	target, met := e.anchored[y.Alias]
	if target != nil {
		return target, nil
	}
	if met || y.Alias == nil {
		return nil, fault.New(fault.BuildFailed,
			"%sthe alias *%s is inside its own anchor, so it has no end", linePrefix(y.Line), y.Value)
	}
	// kustomize copies trees without redirecting their aliases.
	target, err := mirror(y.Alias)
	if err != nil {
		return nil, err
	}
	e.remember(y.Alias, nil)
	defer e.remember(y.Alias, target)
	return target, e.expand(y.Alias, target, 1)
}

// alias gives n the value and form of its anchor. The comments and the place stay n's.
func (e *expander) alias(y *yaml.Node, n *Node, depth int) error {
	target, err := e.target(y)
	if err != nil {
		return err
	}
	if err := e.admit(target, y.Line, depth); err != nil {
		return err
	}
	own := n.Style
	*n = *target.Clone()
	n.markCopied()
	s := &n.Style
	s.Line, s.Head, s.Foot, s.LineComment, s.BlankBefore = own.Line, own.Head, own.Foot, own.LineComment, own.BlankBefore
	s.spacing.moreBlanks, s.spacing.commentGap, s.spacing.wrapped = own.spacing.moreBlanks, own.spacing.commentGap, own.spacing.wrapped
	s.extent = own.extent
	s.extent.origin = target.Style.extent.span
	return nil
}

// admit counts a copy of n at depth against the limits.
func (e *expander) admit(n *Node, line, depth int) error {
	e.added += 1 + (len(n.Value)+len(n.Style.Head)+len(n.Style.LineComment)+len(n.Style.Foot))/bytesPerNode
	if e.added > e.limits.AliasNodes {
		return fault.New(fault.LimitExceeded,
			"%saliases expand to more than %d nodes; use fewer or raise --max-alias-nodes", linePrefix(line), e.limits.AliasNodes)
	}
	if !n.IsScalar() && depth > e.limits.Nesting {
		return errTooDeep(line, e.limits.Nesting)
	}
	for child := range n.children {
		if err := e.admit(child, line, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (n *Node) markCopied() { n.Walk(func(n *Node) { n.Style.extent.copied = true }) }

// children yields the keys, values and elements directly under n.
func (n *Node) children(yield func(*Node) bool) {
	for _, f := range n.Fields {
		if !yield(f.Key) || !yield(f.Value) {
			return
		}
	}
	for _, item := range n.Items {
		if !yield(item) {
			return
		}
	}
}

// merge replaces the merge key at n.Fields[at] with the fields it brings. The
// map's own fields win, and then those of the earlier source.
func merge(n *Node, at int) error {
	key, value := n.Fields[at].Key, n.Fields[at].Value
	sources := []*Node{value}
	if value.Kind == List {
		sources = value.Items
	}
	taken := make(map[string]bool, len(n.Fields))
	for _, f := range n.Fields {
		taken[f.Key.Value] = true
	}
	var brought []Field
	for _, source := range sources {
		if source.Kind != Map {
			return fault.New(fault.BuildFailed, "%sthe merge key << takes a map or a list of maps", linePrefix(key.Style.Line))
		}
		for _, f := range source.Fields {
			if !taken[f.Key.Value] {
				taken[f.Key.Value] = true
				brought = append(brought, f)
			}
		}
	}
	if len(brought) > 0 {
		first, last := &brought[0].Key.Style, &brought[len(brought)-1].Key.Style
		first.BlankBefore = key.Style.BlankBefore
		first.Head = joinLines(joinLines(key.Style.Head, value.Style.LineComment), first.Head)
		last.Foot = joinLines(last.Foot, key.Style.Foot)
	}
	n.Fields = slices.Replace(n.Fields, at, at+1, brought...)
	return nil
}
