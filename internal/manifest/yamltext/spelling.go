package yamltext

import (
	"strings"

	"go.yaml.in/yaml/v3"
)

// scalar passes a scalar that is not empty, and records its quoting and spelling.
func (r *layoutReader) scalar(y *yaml.Node, n *Node) {
	start, end := r.pos, -1
	switch c := r.peek(); {
	case y.Style&quotedStyles == 0:
		end = plainEnd(r.text, start, y.Value)
	case c == '"':
		n.Style.Quote, end = Double, quotedEnd(r.text, start)
	case c == '\'':
		n.Style.Quote, end = Single, quotedEnd(r.text, start)
	case c == '|' || c == '>':
		r.blockScalar(y, n)
		return
	}
	if end < 0 {
		r.lose(y)
		return
	}
	r.consume(end)
	remember(y, n, unindent(r.text[start:end], n.Style.Quote))
}

// remember records text as n's spelling, unless it means something else without its tag or indentation.
func remember(y *yaml.Node, n *Node, text string) {
	if y.Style&yaml.TaggedStyle != 0 || strings.ContainsAny(text, "\r\u0085\u2028\u2029\uFEFF") {
		return
	}
	n.Style.spelling = spelling{known: true, kind: n.Kind, quote: n.Style.Quote, text: text, value: n.Value}
}

// unindent removes the white space around a scalar's line breaks, which is no part of its value.
func unindent(text string, quote Quote) string {
	if !strings.Contains(text, "\n") {
		return text
	}
	lines := strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
	for i, line := range lines {
		lines[i] = strings.Trim(line, " \t")
		if quote == Double && strings.HasSuffix(lines[i], `\`) {
			// The backslash may escape a blank.
			lines[i] = strings.TrimLeft(line, " \t")
		}
	}
	return strings.Join(lines, "\n")
}

// headerEnd returns the offset after the indicators of the block scalar at start.
func headerEnd(text string, start int) int {
	end := start + 1
	for strings.IndexByte("+-123456789", byteAt(text, end)) >= 0 {
		end++
	}
	return end
}

func (r *layoutReader) blockScalar(y *yaml.Node, n *Node) {
	p := &n.Style.extent
	header := r.text[r.pos:headerEnd(r.text, r.pos)]
	n.Style.Quote = Literal
	if header[0] == '>' {
		n.Style.Quote = Folded
	}
	n.Style.spacing.keep = strings.Contains(header, "+")
	r.consume(r.pos + len(header))
	end := lineEnd(r.text, r.pos)
	if gap := strings.IndexByte(r.text[r.pos:end], '#'); gap >= 0 {
		r.pos += gap
		r.comment(gap)
	}
	indent := blockIndent(r.text, end, header, int(p.owner))
	lines, end := blockLines(r.text, end, indent, n.Style.spacing.keep)
	if len(lines) == 0 && y.Value != "" {
		r.lose(y)
	}
	r.consume(end)
	p.form, p.inner, p.end = blockScalar, narrow(indent), narrow(end)
	if n.Style.Quote == Folded {
		remember(y, n, strings.Join(lines, "\n"))
	}
}

func spacesAt(text string, i int) int {
	count := 0
	for byteAt(text, i+count) == ' ' {
		count++
	}
	return count
}

// blockIndent returns the column of the content of a block scalar whose header line ends at i.
func blockIndent(text string, i int, header string, owner int) int {
	if digit := strings.Trim(header, "|>+-"); digit != "" {
		return max(owner, 0) + int(digit[0]-'0')
	}
	indent := max(owner+1, 1)
	for breakAt(text, i) > 0 {
		i += breakAt(text, i)
		spaces := spacesAt(text, i)
		indent = max(indent, spaces)
		i += spaces
	}
	return indent
}

// blockLines returns the lines of a block scalar whose header line ends at i,
// and the offset of the last one's end. Blank lines after the text count only with keep.
func blockLines(text string, i, indent int, keep bool) (lines []string, end int) {
	count := 0
	for end = i; breakAt(text, i) > 0; {
		start := i + breakAt(text, i)
		spaces := min(spacesAt(text, start), indent)
		i = lineEnd(text, start)
		line := text[start+spaces : i]
		if line != "" && spaces < indent || line == "" && i == len(text) {
			break
		}
		lines = append(lines, line)
		if line != "" || keep {
			count, end = len(lines), i
		}
	}
	return lines[:count], end
}
