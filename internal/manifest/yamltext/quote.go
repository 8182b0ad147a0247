package yamltext

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// A setting is where a scalar is written, which limits its forms.
type setting struct {
	inFlow  bool
	oneLine bool // a key, or a value that replaces one on a line
	margin  bool // it may start a line at column 0
}

// isPrintable reports whether r may stand for itself, within a line, in any style.
func isPrintable(r rune) bool {
	switch {
	case r < 0xA0:
		return r >= ' ' && r <= '~'
	case r == 0x2028, r == 0x2029, r == 0xFEFF, r == 0xFFFE, r == 0xFFFF:
		return false
	default:
		return true
	}
}

// printableBut reports whether s has only printable characters and those of also.
func printableBut(s, also string) bool {
	for _, r := range s {
		if !isPrintable(r) && !strings.ContainsRune(also, r) {
			return false
		}
	}
	return true
}

// shortEscape returns the escape that JSON and YAML share for r, or "".
func shortEscape(r rune) string {
	switch r {
	case '"':
		return `\"`
	case '\\':
		return `\\`
	case '\n':
		return `\n`
	case '\r':
		return `\r`
	case '\t':
		return `\t`
	}
	return ""
}

func doubleQuoted(s string) string {
	return string(appendQuoted(make([]byte, 0, len(s)+2), s, `\u%04X`))
}

// appendQuoted escapes what JSON requires and also what YAML does, so that both read the result. format writes a code point.
func appendQuoted(b []byte, s, format string) []byte {
	b = append(b, '"')
	for _, r := range s {
		switch short := shortEscape(r); {
		case short != "":
			b = append(b, short...)
		case isPrintable(r):
			b = utf8.AppendRune(b, r)
		default:
			b = fmt.Appendf(b, format, r)
		}
	}
	return append(b, '"')
}

// fitsBare reports whether every reader takes s, without quotes, for the string s.
// It does not look at line breaks and other unprintable characters.
func fitsBare(s string, at setting) bool {
	switch {
	case !bareIsString(s), isBlank(s[0]), separatorAt(s, len(s)-1), strings.HasSuffix(s, ":"),
		strings.IndexByte(",[]{}#&*!|>'\"%@`", s[0]) >= 0,
		strings.IndexByte("-?:", s[0]) >= 0 && separatorAt(s, 1),
		strings.Contains(s, ": "), strings.Contains(s, " #"),
		at.inFlow && (s[0] == ':' || strings.ContainsAny(s, ",[]{}?")),
		at.margin && (strings.HasPrefix(s, "---") || strings.HasPrefix(s, "...")):
		return false
	default:
		return true
	}
}

// inlineText returns a scalar in a form that is not a block. It has several
// lines, not yet indented, only if it was written so.
func inlineText(n *Node, at setting) string {
	text, spelled := n.spelled()
	switch {
	case n.Kind == Null && (!spelled || text == "" && (at.inFlow || at.oneLine)):
		return "null"
	case n.Kind != String && spelled:
		return text
	case n.Kind != String:
		return n.Value
	}
	quote := n.Style.Quote
	spelled = spelled && (!at.oneLine || !strings.Contains(text, "\n"))
	switch {
	case spelled && (quote == Single || quote == Double), spelled && quote == Plain && fitsBare(n.Value, at):
		return text
	case quote == Single && printableBut(n.Value, "\t"):
		return "'" + strings.ReplaceAll(n.Value, "'", "''") + "'"
	case quote != Single && quote != Double && fitsBare(n.Value, at) && printableBut(n.Value, "") && !overflows(n.Value):
		return n.Value
	default:
		return doubleQuoted(n.Value)
	}
}

// overflows reports whether s, such as the commit 41e7203, is a string only to a reader whose numbers are too small for it.
func overflows(s string) bool { return startsNumber(s) && decimalPattern.MatchString(s) }

// A block is a string as a literal or folded block scalar.
type block struct {
	folded   bool
	indented bool   // the first line starts with a blank, so the header has to give the indentation
	chomping string // "", "-" or "+"
	body     string // without indentation and the last line break
}

// blockOf returns n as a block, if its style or its line breaks ask for one and one can carry it.
func blockOf(n *Node) (block, bool) {
	if !wantsBlock(n) || !fitsBlock(n.Value) {
		return block{}, false
	}
	body, ended := strings.CutSuffix(n.Value, "\n")
	b := block{body: body, indented: isBlank(strings.TrimLeft(body, "\n")[0])}
	switch {
	case !ended:
		b.chomping = "-"
	case strings.HasSuffix(body, "\n") || n.Style.spacing.keep:
		b.chomping = "+"
	}
	if n.Style.Quote == Folded && fitsFolded(n.Value) {
		b.folded = true
		if text, spelled := n.spelled(); spelled {
			b.body = text
		} else {
			b.body = unfold(body)
		}
	}
	return b, true
}

func wantsBlock(n *Node) bool {
	if n.Kind != String {
		return false
	}
	switch n.Style.Quote {
	case Literal, Folded:
		return true
	case Plain, Single:
		_, spelled := n.spelled()
		return !spelled && strings.Contains(n.Value, "\n")
	default:
		return false
	}
}

// fitsBlock excludes a leading tab, which kustomize writes back as a block that it cannot read.
func fitsBlock(s string) bool {
	return strings.Trim(s, " \t\n") != "" && s[0] != '\t' && printableBut(s, "\t\n")
}

// fitsFolded excludes indented lines and final blank lines, before which kustomize adds a line break.
func fitsFolded(s string) bool {
	return !isBlank(s[0]) && !strings.Contains(s, "\n ") && !strings.Contains(s, "\n\t") && !strings.HasSuffix(s, "\n\n")
}

// unfold adds the line break that folding removes from each run of them between two lines of text.
func unfold(body string) string {
	var b strings.Builder
	for i := range len(body) {
		if body[i] == '\n' && i > 0 && body[i-1] != '\n' {
			b.WriteByte('\n')
		}
		b.WriteByte(body[i])
	}
	return b.String()
}

// header returns the indicators of a block whose content is indented by step beyond its key or dash.
func (b block) header(step int) string {
	header := "|"
	if b.folded {
		header = ">"
	}
	if b.indented {
		header += fmt.Sprint(step)
	}
	return header + b.chomping
}
