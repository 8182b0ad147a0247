package yamltext

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"
)

// A splicer gathers changes to the bytes of a text.
type splicer struct {
	text    string
	json    bool
	oneLine bool // write no new block
	patches []patch
}

type patch struct {
	start, end int
	text       string
}

// put replaces a range with text, whose line ends become those found there.
func (s *splicer) put(start, end int, text string) {
	if strings.Contains(text, "\n") && s.crlfAt(start) {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	s.patches = append(s.patches, patch{start, end, text})
}

func (s *splicer) crlfAt(i int) bool {
	end := lineEnd(s.text, i)
	if end == len(s.text) {
		return strings.Contains(s.text, "\r\n")
	}
	return strings.HasPrefix(s.text[end:], "\r\n")
}

// apply returns the patched text, or false if two patches overlap.
func (s *splicer) apply() ([]byte, bool) {
	slices.SortStableFunc(s.patches, func(a, b patch) int { return cmp.Or(a.start-b.start, a.end-b.end) })
	out := make([]byte, 0, len(s.text))
	done := 0
	for _, p := range s.patches {
		if p.start < done {
			return nil, false
		}
		out = append(append(out, s.text[done:p.start]...), p.text...)
		done = p.end
	}
	return append(out, s.text[done:]...), true
}

func (s *splicer) replace(old, value *Node) {
	p := old.Style.extent
	start, end := int(p.start), int(p.end)
	if s.json {
		s.put(start, end, s.jsonText(p, value))
		return
	}
	if tag := s.text[p.tag.start:p.tag.end]; tag != "" && (old.Kind != value.Kind || tag != "!!str" && strings.HasPrefix(tag, "!!")) {
		s.put(len(strings.TrimRight(s.text[:p.tag.start], " ")), int(p.tag.end), "")
	}
	value = inStyleOf(old, value)
	switch p.form {
	case blockScalar:
		s.replaceBlockScalar(old, value)
	case blockCollection:
		s.replaceBlockCollection(old, value)
	case absent:
		s.put(start, end, " "+lineText(value, p))
	case absentColon:
		colon := ": "
		if !p.inFlow {
			start = lineEnd(s.text, start)
			colon = "\n" + strings.Repeat(" ", int(p.owner)) + colon
		}
		s.put(start, start, colon+lineText(value, p))
	case inline, nowhere:
		s.replaceInline(old, value)
	}
}

// replaceInline keeps a comment after the opening bracket, which is among the replaced bytes.
func (s *splicer) replaceInline(old, value *Node) {
	p := old.Style.extent
	start, end := int(p.start), int(p.end)
	if old.Style.spacing.commentAtOpen && p.origin == (span{}) {
		comment := s.text[start+1 : lineEnd(s.text, start)]
		if value.commentAtOpen() {
			value.Style.LineComment = comment
		} else {
			s.put(lineEnd(s.text, end), lineEnd(s.text, end), " "+strings.TrimLeft(comment, " \t"))
		}
	}
	text := lineText(value, p)
	if byteAt(s.text, end) == '#' {
		text += " "
	}
	s.put(start, end, text)
}

// inStyleOf returns value with the quoting and spacing of old. Elements that a
// list already had keep their style, and new ones are quoted like its first.
func inStyleOf(old, value *Node) *Node {
	n := value.Clone()
	n.Style = Style{Quote: value.Style.Quote, spelling: value.Style.spelling}
	if old.Kind != value.Kind {
		return n
	}
	n.Style.Quote, n.Style.spacing = old.Style.Quote, old.Style.spacing
	unused := slices.Clone(old.Items)
	for i, item := range n.Items {
		if at := slices.IndexFunc(unused, func(o *Node) bool { return Equal(o, item) }); at >= 0 {
			n.Items[i] = unused[at].Clone()
			unused = slices.Delete(unused, at, at+1)
			continue
		}
		item.Style.extent.inFlow = false
		if len(old.Items) > 0 && item.Kind == String && old.Items[0].Kind == String && old.Items[0].Style.Quote <= Double {
			item.Style.Quote = old.Items[0].Style.Quote
		}
	}
	return n
}

// lineText returns a scalar on one line, or a collection in brackets.
func lineText(n *Node, p extent) string {
	w := writer{opts: EmitOptions{KeepIntegerKeys: true}}
	w.inline(n, max(int(p.owner), 0), setting{inFlow: p.inFlow, oneLine: true, margin: p.owner < 0})
	return string(w.out)
}

// jsonText indents a new map or list if the old one had several lines.
func (s *splicer) jsonText(p extent, value *Node) string {
	if text := value.Spelling(); value.Kind.isNumber() && json.Valid([]byte(text)) {
		return text
	}
	compact := value.JSON()
	old := strings.Split(s.text[p.start:p.end], "\n")
	if len(old) < 3 {
		return string(compact)
	}
	margin := func(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }
	prefix := margin(old[len(old)-1])
	var indented bytes.Buffer
	if json.Indent(&indented, compact, prefix, strings.TrimPrefix(margin(old[1]), prefix)) != nil {
		return string(compact)
	}
	return indented.String()
}

// replaceBlockScalar leaves the comment after the header where it is.
func (s *splicer) replaceBlockScalar(old, value *Node) {
	p := old.Style.extent
	start, end := int(p.start), int(p.end)
	header := headerEnd(s.text, start)
	body := lineEnd(s.text, header)
	b, ok := blockOf(value)
	if !ok || s.oneLine {
		text := lineText(value, p)
		if columnOf(s.text, start) <= int(p.owner) {
			// The readers allow that of a block's header alone.
			text = strings.Repeat(" ", step) + text
		}
		if byteAt(s.text, header) == '#' {
			text += " "
		}
		s.put(start, header, text)
		s.put(body, end, "")
		return
	}
	indent := int(p.inner)
	if body == end {
		indent = max(int(p.owner), 0) + step
	}
	b.indented = b.indented || strings.ContainsAny(s.text[start:header], "123456789")
	if next := b.header(indent - max(int(p.owner), 0)); !sameIndicators(next, s.text[start:header]) {
		s.put(start, header, next)
	}
	s.putLines(body, end, indent, strings.Split(b.body, "\n"))
	if end == len(s.text) && b.chomping != "-" {
		s.put(end, end, "\n")
	}
}

func sameIndicators(a, b string) bool {
	return len(a) == len(b) && strings.Trim(a, b) == ""
}

// putLines replaces the lines of a block, from the line break before the first.
// A line that keeps its text and position keeps its bytes.
func (s *splicer) putLines(start, end, indent int, lines []string) {
	var text strings.Builder
	flush := func(from, to int) {
		s.put(from, to, text.String())
		text.Reset()
	}
	for _, line := range lines {
		if line != "" {
			line = strings.Repeat(" ", indent) + line
		}
		text.WriteString("\n" + line)
		if start == end {
			continue
		}
		from := start + breakAt(s.text, start)
		to := lineEnd(s.text, from)
		if old := s.text[from:to]; old == line || line == "" && len(old) <= indent && strings.Trim(old, " ") == "" {
			text.Reset()
		} else {
			flush(start, to)
		}
		start = to
	}
	flush(start, end)
}

// replaceBlockCollection replaces the lines of the entries, with their comments, and leaves the line of the key.
func (s *splicer) replaceBlockCollection(old, value *Node) {
	p := old.Style.extent
	start, end := int(p.start), lineEnd(s.text, int(p.end))
	keyLineEnd := lineEnd(s.text, int(p.slot))
	switch {
	case value.Kind == old.Kind && value.size() > 0 && !s.oneLine:
		s.put(start, end, blockText(old, value))
	case p.owner < 0 || start < keyLineEnd:
		s.put(start, end, lineText(value, p))
	default:
		s.put(int(p.slot), int(p.slot), " "+lineText(value, p))
		s.put(keyLineEnd, end, "")
	}
}

// blockText writes the entries of value from the column of old's first.
// The comments above that entry and below the last are outside the replaced bytes.
func blockText(old, value *Node) string {
	first, last := old.entry(0).Style.extent, old.entry(old.size()-1).Style.extent
	for i := range value.size() {
		style := &value.entry(i).Style
		if style.extent == first {
			style.Head, style.BlankBefore = "", false
		}
		if style.extent == last {
			style.Foot = ""
		}
	}
	w := writer{opts: EmitOptions{KeepIntegerKeys: true}}
	w.entries(value, int(old.Style.extent.inner), false)
	return strings.TrimSuffix(strings.TrimLeft(string(w.out), " "), "\n")
}
