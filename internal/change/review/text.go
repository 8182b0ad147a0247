package review

import (
	"bufio"
	"io"

	"renderplan.dev/renderplan/internal/change/delta"
)

// Select Graphic Rendition parameters.
const (
	plain  = ""
	bold   = "1"
	red    = "31"
	green  = "32"
	yellow = "33"
	cyan   = "36"
)

var lineColours = map[byte]string{'-': red, '+': green, '@': cyan}

// Text writes the delta as unified diffs, and then its totals and the hold,
// where a terminal leaves them in view. The caller prints c.Warnings.
func Text(w io.Writer, d *delta.Delta, c Context, colour bool) error {
	out := bufio.NewWriter(w)
	// A bufio.Writer keeps its first error for Flush.
	put := func(style, line string) {
		if colour && style != plain {
			line = "\x1b[" + style + "m" + line + "\x1b[0m"
		}
		_, _ = out.WriteString(line + "\n")
	}
	df := newDiffer(d)
	for _, f := range df.files {
		diff, err := df.unified(f)
		if err != nil {
			return err
		}
		for i, line := range visibleLines(diff) {
			if i < 2 {
				put(bold, line)
			} else {
				put(lineColours[line[0]], line)
			}
		}
	}
	if len(d.Files) > 0 {
		put(plain, "")
	}
	put(bold, totals(d))
	if c.Held > 0 {
		put(plain, heldSentence(c.Held))
	}
	if c.Hold != nil {
		put(yellow, "These removals need approval, with the digest "+c.Hold.Digest+". The render:")
		for _, reason := range c.Hold.Reasons {
			put(yellow, "  "+visible(reason))
		}
	}
	return out.Flush()
}
