package yamltext

import (
	"strings"
)

const (
	// step is the indentation of one level.
	step = 2
	// longKey is the length from which a key needs a "?": the readers look only 1024 characters ahead for the colon.
	longKey = 1000
)

// A writer lays out one tree.
type writer struct {
	opts EmitOptions
	out  []byte
	// keeping is the block scalar just written, if it would take a blank line as its own.
	keeping *Node
	// unsafe is the blocks that end in a blank line and have a comment next. kustomize
	// writes another blank line before that comment, and so lengthens the value.
	unsafe map[*Node]bool
}

func (w *writer) write(s string) { w.out = append(w.out, s...) }

func (w *writer) spaces(count int) {
	for range count {
		w.out = append(w.out, ' ')
	}
}

func (w *writer) atLineStart() bool { return len(w.out) == 0 || w.out[len(w.out)-1] == '\n' }

func (w *writer) endLine() {
	if !w.atLineStart() {
		w.write("\n")
	}
}

func (w *writer) startLine(indent int) {
	w.endLine()
	w.spaces(indent)
	w.keeping = nil
}

func (w *writer) blankLine() {
	w.endLine()
	if len(w.out) > 0 && w.keeping == nil {
		w.write("\n")
	}
}

// lines continues the current line with text, and indents its further lines.
func (w *writer) lines(text string, indent int) {
	for {
		line, rest, more := strings.Cut(text, "\n")
		w.write(line)
		if !more {
			return
		}
		w.write("\n")
		if text = rest; text != "" && text[0] != '\n' {
			w.spaces(indent)
		}
	}
}

// asComment makes any text one comment line.
func asComment(text string) string {
	text = strings.Trim(strings.Map(func(r rune) rune {
		if isPrintable(r) || r == '\t' {
			return r
		}
		return ' '
	}, text), " \t")
	if text == "" || text[0] == '#' {
		return text
	}
	return "# " + text
}

func (w *writer) comments(text string, indent int) {
	if text == "" {
		return
	}
	for line := range strings.SplitSeq(text, "\n") {
		if line = asComment(line); line == "" {
			w.blankLine()
			continue
		}
		if w.unsafe != nil && w.keeping != nil && strings.HasSuffix(w.keeping.Value, "\n\n") {
			w.unsafe[w.keeping] = true
		}
		w.startLine(indent)
		w.write(line + "\n")
	}
}

func (w *writer) head(n *Node, indent int) {
	if n.Style.BlankBefore {
		for range 1 + int(n.Style.spacing.moreBlanks) {
			w.blankLine()
		}
	}
	w.comments(n.Style.Head, indent)
}

func (w *writer) foot(n *Node, indent int) {
	w.comments(strings.TrimRight(n.Style.Foot, " \t\n"), indent)
}

// lineComment writes n's line comment, if it has one, and then ends the line.
func (w *writer) lineComment(n *Node) {
	if text := asComment(n.Style.LineComment); text != "" {
		w.spaces(1 + int(n.Style.spacing.commentGap))
		w.write(text + "\n")
	}
}

func (n *Node) size() int { return len(n.Fields) + len(n.Items) }

// isBlock reports whether n is a map or list with one entry to a line.
func (n *Node) isBlock() bool { return n.size() > 0 && !n.Style.Flow }

// write returns the text of one document.
func write(root *Node, opts EmitOptions) []byte {
	unsafe := map[*Node]bool{}
	for {
		known := len(unsafe)
		w := writer{opts: opts, unsafe: unsafe}
		if w.document(root); len(unsafe) == known {
			return w.out
		}
	}
}

// document writes a top-level map or list as a block whatever its style: kubectl takes a leading { for JSON.
func (w *writer) document(root *Node) {
	w.comments(root.Style.Head, 0)
	if root.size() > 0 {
		w.comments(root.Style.LineComment, 0)
		w.entries(root, 0, false)
	} else {
		w.inline(root, 0, setting{oneLine: true, margin: true})
		w.lineComment(root)
	}
	w.foot(root, 0)
	w.endLine()
}

// entries writes a block map or list. With begun, the line of the first entry has been started.
func (w *writer) entries(n *Node, indent int, begun bool) {
	for i := range n.size() {
		if i > 0 || !begun {
			w.head(n.entry(i), indent)
			w.innerHeads(n, i, indent)
			w.startLine(indent)
		}
		if n.Kind == Map {
			w.field(n.Fields[i], indent)
			w.foot(n.Fields[i].Value, indent)
		} else {
			w.item(n.Items[i], indent)
		}
		w.foot(n.entry(i), indent)
	}
}

// innerHeads writes the comments above whatever else starts on the line of n's i-th entry.
func (w *writer) innerHeads(n *Node, i, indent int) {
	if n.Kind == Map {
		w.comments(n.Fields[i].Value.Style.Head, indent)
	} else if item := n.Items[i]; item.followsDash() {
		w.comments(item.entry(0).Style.Head, indent)
		w.innerHeads(item, 0, indent)
	}
}

// followsDash reports whether the first entry of the element n is on the line of n's dash.
func (n *Node) followsDash() bool { return n.isBlock() && asComment(n.Style.LineComment) == "" }

func (w *writer) keyText(key *Node, inFlow bool) string {
	at := setting{inFlow: inFlow, oneLine: true, margin: true}
	written := key.Style.spelling
	switch {
	case w.opts.KeepIntegerKeys && written.known && written.kind == Int && written.value == key.Value:
		return written.text
	case key.Kind == String, w.opts.KeepIntegerKeys && key.Kind == Int:
		return inlineText(key, at)
	default:
		return doubleQuoted(key.Value)
	}
}

func (w *writer) field(f Field, indent int) {
	key := w.keyText(f.Key, false)
	if len(key) >= longKey {
		w.write("? " + key)
		w.startLine(indent)
	} else {
		w.write(key)
	}
	w.write(":")
	n := f.Value
	switch {
	case n.isBlock():
		w.lineComment(n)
		if n.Kind == Map {
			indent += step
		}
		w.entries(n, indent, false)
	case n.Style.spacing.below && n.Kind != Null && !wantsBlock(n):
		w.startLine(indent + step)
		if n.IsScalar() {
			w.inline(n, indent, setting{})
		} else {
			w.inline(n, indent+step, setting{})
		}
		w.closingComment(n)
	default:
		w.value(n, indent, indent)
	}
}

func (w *writer) item(n *Node, indent int) {
	w.write("-")
	switch {
	case n.followsDash():
		w.write(" ")
		w.entries(n, indent+step, true)
	case n.isBlock():
		w.lineComment(n)
		w.entries(n, indent+step, false)
	default:
		w.value(n, indent, indent+step)
	}
}

// value writes a scalar or flow collection after its colon or dash, which is at indent.
// A closing bracket that starts a line goes to the column closing.
func (w *writer) value(n *Node, indent, closing int) {
	if b, ok := blockOf(n); ok && !w.unsafe[n] {
		w.write(" " + b.header(step))
		w.lineComment(n)
		w.endLine()
		if b.body[0] != '\n' {
			w.spaces(indent + step)
		}
		w.lines(b.body, indent+step)
		w.write("\n")
		if b.chomping == "+" {
			w.keeping = n
		}
		return
	}
	if !n.IsScalar() {
		w.write(" ")
		w.flow(n, closing)
	} else if text := inlineText(n, setting{}); text != "" {
		w.write(" ")
		w.lines(text, indent+step)
	}
	w.closingComment(n)
}

// inline writes a scalar or flow collection that starts on a line indented by indent.
func (w *writer) inline(n *Node, indent int, at setting) {
	if n.IsScalar() {
		w.lines(inlineText(n, at), indent+step)
	} else {
		w.flow(n, indent)
	}
}

func (n *Node) commentAtOpen() bool { return n.size() > 0 && n.Style.spacing.commentAtOpen }

// closingComment writes the line comment of a scalar or flow collection, unless flow has written it.
func (w *writer) closingComment(n *Node) {
	if !n.commentAtOpen() {
		w.lineComment(n)
	}
}

// flow writes n in brackets. Its entries that start a line are indented beyond indent.
func (w *writer) flow(n *Node, indent int) {
	spacing := n.Style.spacing
	opening, closing := brackets(n)
	w.out = append(w.out, opening)
	if n.commentAtOpen() {
		w.lineComment(n)
	}
	lineIndent := indent
	for i := range n.size() {
		entry := n.entry(i)
		added := !entry.Style.extent.inFlow
		if w.atLineStart() || entry.Style.Head != "" || entry.Style.spacing.wrapped || added && spacing.closeWrapped {
			lineIndent = indent + step
			w.head(entry, lineIndent)
			w.startLine(lineIndent)
		} else if i == 0 && spacing.padOpen || i > 0 && !spacing.tightComma {
			w.write(" ")
		}
		value := entry
		if n.Kind == Map {
			value = n.Fields[i].Value
			w.flowKey(n.Fields[i])
		}
		w.inline(value, lineIndent, setting{inFlow: true})
		if i < n.size()-1 || spacing.trailingComma {
			w.write(",")
		}
		w.closingComment(value)
		w.foot(entry, indent+step)
	}
	if w.atLineStart() || spacing.closeWrapped && n.size() > 0 {
		w.startLine(indent)
	} else if spacing.padClose {
		w.write(" ")
	}
	w.out = append(w.out, closing)
}

func (w *writer) flowKey(f Field) {
	key := w.keyText(f.Key, true)
	if len(key) >= longKey {
		w.write("? ")
	}
	w.write(key + ":")
	if quoted := key[0] == '"' || key[0] == '\''; !quoted || !f.Value.Style.spacing.tightColon {
		w.write(" ")
	}
}
