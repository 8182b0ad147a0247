package yamltext

import (
	"math"
	"strings"
)

// lineBreaks is what ends a line for the Go YAML readers.
const lineBreaks = "\n\r\u0085\u2028\u2029"

// A scanner moves through text that the YAML parser has accepted, and gathers the
// comments and blank lines between tokens. The parser's own comments are not used:
// it drops some, and gives others to the wrong node.
type scanner struct {
	text string
	pos  int
	// fresh is set while only white space precedes pos on its line.
	fresh bool
	// blanks counts the blank lines since the last token or comment.
	blanks int
	// pending is the comments on lines of their own that no node has taken yet.
	pending []comment
	// last takes a comment at the end of the current line.
	last *Node
	// newlines is how many precede the offset counted.
	newlines, counted int
}

type comment struct {
	text         string
	column       int
	blanksBefore int
}

func spanOf(start, end int) span { return span{narrow(start), narrow(end)} }

// narrow stores an offset or column. Parse refuses text too long for that.
func narrow(i int) int32 { return int32(min(max(i, -1), math.MaxInt32)) }

// small stores a count of spaces or blank lines.
func small(i int) uint8 { return uint8(min(max(i, 0), math.MaxUint8)) }

// byteAt returns text[i], or 0 beyond the end.
func byteAt(text string, i int) byte {
	if i >= len(text) {
		return 0
	}
	return text[i]
}

// breakAt returns the length of the line break at text[i], or 0.
func breakAt(text string, i int) int {
	switch byteAt(text, i) {
	case '\n':
		return 1
	case '\r':
		if byteAt(text, i+1) == '\n' {
			return 2
		}
		return 1
	case 0xC2:
		if byteAt(text, i+1) == 0x85 {
			return 2
		}
	case 0xE2:
		if byteAt(text, i+1) == 0x80 && (byteAt(text, i+2) == 0xA8 || byteAt(text, i+2) == 0xA9) {
			return 3
		}
	}
	return 0
}

func isBlank(c byte) bool { return c == ' ' || c == '\t' }

// separatorAt reports whether white space or the end of the text is at i.
func separatorAt(text string, i int) bool {
	return i >= len(text) || isBlank(text[i]) || breakAt(text, i) > 0
}

// lineEnd returns the offset of the first line break from i on, or the text's length.
func lineEnd(text string, i int) int {
	for i < len(text) && (text[i] >= ' ' && text[i] <= '~' || breakAt(text, i) == 0) {
		i++
	}
	return i
}

// columnOf counts the bytes before i on its line.
func columnOf(text string, i int) int {
	for start := i - 1; start >= 0; start-- {
		if text[start] == ' ' {
			continue
		}
		if width := breakAt(text[:i], start); width > 0 {
			return i - start - width
		}
	}
	return i
}

// spaceEnd returns the offset after the blanks and line breaks at i.
func spaceEnd(text string, i int) int {
	for i < len(text) && separatorAt(text, i) {
		i += max(1, breakAt(text, i))
	}
	return i
}

// quotedEnd returns the offset after the quoted scalar that starts at i.
func quotedEnd(text string, i int) int {
	quote := text[i]
	for i++; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && quote == '"', c == '\'' && quote == '\'' && byteAt(text, i+1) == '\'':
			i++
		case c == quote:
			return i + 1
		}
	}
	return len(text)
}

// plainEnd returns the offset after the bare scalar at i that has the value, or -1 if it is not there.
func plainEnd(text string, i int, value string) int {
	if strings.HasPrefix(text[i:], value) {
		return i + len(value)
	}
	// Folding changes only white space.
	for v := 0; v < len(value); i, v = i+1, v+1 {
		i, v = spaceEnd(text, i), spaceEnd(value, v)
		if i >= len(text) || text[i] != byteAt(value, v) {
			return -1
		}
	}
	return i
}

func (s *scanner) peek() byte { return byteAt(s.text, s.pos) }

func (s *scanner) column() int { return columnOf(s.text, s.pos) }

func (s *scanner) line() int {
	s.newlines += strings.Count(s.text[s.counted:s.pos], "\n")
	s.counted = s.pos
	return s.newlines + 1
}

// atIndicator reports whether the token at pos is the indicator, followed by white space.
func (s *scanner) atIndicator(indicator string) bool {
	return strings.HasPrefix(s.text[s.pos:], indicator) && separatorAt(s.text, s.pos+len(indicator))
}

// consume passes a token that ends at end.
func (s *scanner) consume(end int) {
	s.pos, s.fresh, s.blanks = min(end, len(s.text)), false, 0
}

// skip moves to the next token.
func (s *scanner) skip() {
	for gap := 0; s.pos < len(s.text); {
		switch width := breakAt(s.text, s.pos); {
		case isBlank(s.peek()):
			s.pos++
			gap++
		case width > 0:
			if s.fresh {
				s.blanks++
			}
			s.pos += width
			s.fresh, gap = true, 0
		case s.peek() == '#':
			s.comment(gap)
		default:
			return
		}
	}
}

func (s *scanner) comment(gap int) {
	end := lineEnd(s.text, s.pos)
	text := strings.TrimRight(s.text[s.pos:end], " \t")
	switch {
	case s.fresh || s.last == nil:
		s.pending = append(s.pending, comment{text: text, column: gap, blanksBefore: s.blanks})
	case s.last.Style.LineComment == "":
		s.last.Style.LineComment, s.last.Style.spacing.commentGap = text, small(gap-1)
		s.last.Style.extent.commentLine = narrow(s.line())
	default:
		s.last.Style.LineComment += " " + text
	}
	s.consume(end)
}

// takeHead gives n the pending comments and the blank lines around them.
func (s *scanner) takeHead(n *Node) {
	before := s.blanks
	if len(s.pending) > 0 {
		before = s.pending[0].blanksBefore
		s.pending[0].blanksBefore = 0
		n.Style.Head = joinLines(n.Style.Head, commentText(s.pending)+strings.Repeat("\n", s.blanks))
	}
	if before > 0 {
		n.Style.BlankBefore, n.Style.spacing.moreBlanks = true, small(before-1)
	}
	s.pending, s.blanks = s.pending[:0], 0
}

// takeFoot gives n the first count of the pending comments.
func (s *scanner) takeFoot(n *Node, count int) {
	n.Style.Foot = joinLines(n.Style.Foot, commentText(s.pending[:count]))
	s.pending = s.pending[count:]
}

func commentText(comments []comment) string {
	var b strings.Builder
	for i, c := range comments {
		if i > 0 {
			b.WriteByte('\n')
		}
		b.WriteString(strings.Repeat("\n", c.blanksBefore))
		b.WriteString(c.text)
	}
	return b.String()
}

func joinLines(a, b string) string {
	if a == "" || b == "" {
		return a + b
	}
	return a + "\n" + b
}
