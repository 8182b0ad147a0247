package yamltext

import (
	"strings"

	"go.yaml.in/yaml/v3"

	"renderplan.dev/renderplan/internal/base/fault"
)

// A layoutReader walks the text beside the parser's tree, and fills in the Style of that tree's mirror.
type layoutReader struct {
	scanner
	// closed is the block entries that have ended since the last token, innermost first.
	closed []entry
	// lost is the first line at which the text was not what the tree says, or 0.
	lost int
}

// An entry is the key of a field, or an element, of a block collection.
type entry struct {
	node   *Node
	column int
}

// A position is what surrounds a node.
type position struct {
	owner  int // the column of the enclosing block collection, or -1
	inFlow bool
}

func (r *layoutReader) document(y *yaml.Node, root *Node) error {
	r.last = nil
	r.documentStart()
	r.skip()
	r.takeHead(root)
	root.Style.BlankBefore = false
	r.node(y, root, position{owner: -1})
	r.skip()
	r.takeFeet(int(root.Style.extent.inner))
	r.takeFoot(root, len(r.pending))
	if r.lost > 0 {
		return fault.New(fault.BuildFailed, "line %d: cannot follow the layout of this YAML; write it more plainly", r.lost)
	}
	return nil
}

func (r *layoutReader) documentStart() {
	for r.skip(); r.column() == 0; r.skip() {
		switch {
		case r.atIndicator("---"):
			r.consume(r.pos + len("---"))
			return
		case r.atIndicator("..."):
			r.consume(r.pos + len("..."))
		case r.peek() == '%':
			r.consume(lineEnd(r.text, r.pos))
		default:
			return
		}
	}
}

// expect passes the one-byte token c.
func (r *layoutReader) expect(c byte, y *yaml.Node) {
	if r.peek() != c {
		r.lose(y)
	}
	r.consume(r.pos + 1)
}

func (r *layoutReader) lose(y *yaml.Node) {
	if r.lost == 0 {
		r.lost = max(y.Line, 1)
	}
}

// takeFeet gives the entries that just ended the comments that are indented beyond column.
func (r *layoutReader) takeFeet(column int) {
	for _, e := range r.closed {
		count := 0
		for count < len(r.pending) && r.pending[count].column >= max(e.column, column+1) {
			count++
		}
		r.takeFoot(e.node, count)
	}
	r.closed = r.closed[:0]
}

// node reads y. What introduces it, a colon or a dash, has been passed.
func (r *layoutReader) node(y *yaml.Node, n *Node, at position) {
	n.Style.Line = y.Line
	p := &n.Style.extent
	p.slot, p.owner, p.inFlow, p.form = narrow(r.pos), narrow(at.owner), at.inFlow, inline
	r.last = n
	r.properties(y, p)
	if y.Kind == yaml.ScalarNode && y.Value == "" && y.Style&quotedStyles == 0 {
		p.form, p.span = absent, span{p.slot, p.slot}
		n.Style.spelling = spelling{known: n.Kind == Null}
		return
	}
	p.start = narrow(r.pos)
	if (y.Kind == yaml.MappingNode || y.Kind == yaml.SequenceNode) && y.Style&yaml.FlowStyle == 0 {
		r.block(y, n)
		return
	}
	n.Style.spacing.below = r.fresh && !at.inFlow
	if len(r.pending) > 0 {
		r.blanks = 0
		r.takeHead(n)
	}
	switch y.Kind {
	case yaml.ScalarNode:
		r.scalar(y, n)
	case yaml.AliasNode:
		r.expect('*', y)
		r.consume(r.pos + len(y.Value))
	default:
		r.flow(y, n)
	}
	if p.form == inline {
		p.end = narrow(r.pos)
	}
	r.last = n
}

// properties passes y's anchor and tag, and stops at the token after them.
func (r *layoutReader) properties(y *yaml.Node, p *extent) {
	anchored, tagged := y.Anchor != "", y.Style&yaml.TaggedStyle != 0
	// Those on the line of a block map's first key are that key's.
	keyed := y.Kind == yaml.MappingNode && y.Style&yaml.FlowStyle == 0 && y.Content[0].Line == y.Line
	for r.skip(); !keyed; r.skip() {
		switch {
		case anchored && r.peek() == '&':
			anchored = false
			r.consume(r.pos + 1 + len(y.Anchor))
		case tagged && r.peek() == '!', r.atIndicator("!"), r.atIndicator("!<!>"):
			tagged = false
			end := r.pos
			for !separatorAt(r.text, end) {
				end++
			}
			p.tag = spanOf(r.pos, end)
			r.consume(end)
		default:
			return
		}
		p.slot = narrow(r.pos)
	}
}

func (r *layoutReader) block(y *yaml.Node, n *Node) {
	p := &n.Style.extent
	column := r.column()
	p.form, p.inner = blockCollection, narrow(column)
	at := position{owner: column}
	for i, item := range n.Items {
		r.beginEntry(item, column)
		r.expect('-', y.Content[i])
		r.node(y.Content[i], item, at)
		r.closed, p.end = append(r.closed, entry{item, column}), item.Style.extent.end
	}
	for i, f := range n.Fields {
		r.beginEntry(f.Key, column)
		r.field(y.Content[2*i], y.Content[2*i+1], f, at)
		r.closed, p.end = append(r.closed, entry{f.Key, column}), f.Value.Style.extent.end
	}
}

func (r *layoutReader) beginEntry(n *Node, column int) {
	r.skip()
	r.takeFeet(column)
	r.takeHead(n)
}

func (r *layoutReader) field(key, value *yaml.Node, f Field, at position) {
	explicit := r.atIndicator("?") || at.inFlow && r.peek() == '?'
	if explicit {
		r.consume(r.pos + 1)
	}
	r.node(key, f.Key, at)
	r.last = f.Value
	r.skip()
	hasColon := r.peek() == ':'
	if explicit && !at.inFlow {
		hasColon = r.atIndicator(":") && (!r.fresh || r.column() == at.owner)
	}
	if !hasColon {
		end := f.Key.Style.extent.end
		f.Value.Style.Line = key.Line
		f.Value.Style.extent = extent{span: span{end, end}, form: absentColon, owner: narrow(at.owner), inFlow: at.inFlow}
		return
	}
	r.consume(r.pos + 1)
	f.Value.Style.spacing.tightColon = !separatorAt(r.text, r.pos)
	r.node(value, f.Value, at)
}

func (r *layoutReader) flow(y *yaml.Node, n *Node) {
	at := position{owner: int(n.Style.extent.owner), inFlow: true}
	count := len(n.Fields) + len(n.Items)
	n.Style.Flow = count > 0
	if n.Kind == Map && r.peek() != '{' && count == 1 {
		// A single pair in a list needs no braces.
		r.field(y.Content[0], y.Content[1], n.Fields[0], at)
		return
	}
	opening, closing := brackets(n)
	spacing := &n.Style.spacing
	r.expect(opening, y)
	spacing.padOpen = r.peek() == ' '
	commented := n.Style.LineComment
	r.skip()
	spacing.commentAtOpen = n.Style.LineComment != commented
	for i := range count {
		entry := n.entry(i)
		entry.Style.spacing.wrapped = r.fresh
		r.takeHead(entry)
		if n.Kind == Map {
			r.field(y.Content[2*i], y.Content[2*i+1], n.Fields[i], at)
		} else {
			r.node(y.Content[i], entry, at)
		}
		r.flowComma(spacing, i == count-1)
	}
	if count > 0 {
		r.takeFoot(n.entry(count-1), len(r.pending))
	}
	spacing.closeWrapped = r.fresh
	spacing.padClose = !r.fresh && strings.HasSuffix(r.text[:r.pos], " ")
	r.expect(closing, y)
}

func (r *layoutReader) flowComma(spacing *spacing, last bool) {
	if r.skip(); r.peek() != ',' {
		return
	}
	r.consume(r.pos + 1)
	if last {
		spacing.trailingComma = true
	} else if !separatorAt(r.text, r.pos) {
		spacing.tightComma = true
	}
	r.skip()
}

func brackets(n *Node) (opening, closing byte) {
	if n.Kind == Map {
		return '{', '}'
	}
	return '[', ']'
}

// entry returns the node that has the comments above the i-th field or element.
func (n *Node) entry(i int) *Node {
	if n.Kind == Map {
		return n.Fields[i].Key
	}
	return n.Items[i]
}
