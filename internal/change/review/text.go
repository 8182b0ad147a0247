package review

import (
	"bufio"
	"io"
	"maps"
	"math"
	"path"
	"slices"
	"strings"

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

// longDiffLines is more than anyone reads on a terminal.
const longDiffLines = 200

var lineColours = map[byte]string{'-': red, '+': green, '@': cyan}

// A printer writes lines to a terminal or a file. Its bufio.Writer keeps the first error for Flush.
type printer struct {
	*bufio.Writer
	colour bool
}

func (p printer) put(style, line string) {
	if p.colour && style != plain {
		line = "\x1b[" + style + "m" + line + "\x1b[0m"
	}
	_, _ = p.WriteString(line + "\n")
}

// Text writes the verdict and the findings, and then the delta as unified diffs. It repeats
// the verdict after those, where a terminal leaves it in view, and after long ones the list and the findings too.
func Text(w io.Writer, d *delta.Delta, c Context, colour bool) error {
	o, err := newOutline(d, c)
	if err != nil {
		return err
	}
	p, df, printed := printer{bufio.NewWriter(w), colour}, newDiffer(o), 0
	p.putHead(o)
	effects := map[string][]string{}
	for _, c := range o.objects {
		if note, side := joinPresent([]string{c.effectNote(), cause(c.Change)}, "; "), latest(c.Change); note != "" {
			effects[side.Path] = append(effects[side.Path], "# "+visible(side.String()+" ("+note+")"))
		}
	}
	// The cluster may delete an object, or make it again, although its file stays as it is.
	untouched := maps.Clone(effects)
	for _, f := range df.files {
		delete(untouched, f.Path)
	}
	if len(untouched) > 0 {
		p.put(plain, "")
	}
	for _, name := range slices.Sorted(maps.Keys(untouched)) {
		for _, line := range untouched[name] {
			p.put(yellow, line+" in "+visible(path.Dir(name)))
		}
	}
	for _, f := range df.files {
		diff, err := df.unified(f)
		if err != nil {
			return err
		}
		if diff == "" {
			continue
		}
		if printed == 0 {
			p.put(plain, "")
		}
		printed += strings.Count(diff, "\n")
		for _, line := range effects[f.Path] {
			p.put(yellow, line)
		}
		for i, line := range visibleLines(diff) {
			if i < 2 {
				p.put(bold, line)
			} else {
				p.put(lineColours[line[0]], line)
			}
		}
	}
	if printed > longDiffLines {
		p.putListing(o)
		p.putNews(c)
	}
	if printed > 0 {
		p.put(plain, "")
		p.put(bold, o.verdict())
	}
	return p.Flush()
}

// Listing is Text with the list of a commit message in the place of the diffs.
func Listing(w io.Writer, d *delta.Delta, c Context, colour bool) error {
	o, err := newOutline(d, c)
	if err != nil {
		return err
	}
	p := printer{bufio.NewWriter(w), colour}
	p.putHead(o)
	p.putListing(o)
	return p.Flush()
}

func (p printer) putListing(o *outline) {
	if listing := o.listing(reviewRoom); listing != "" {
		p.put(plain, "\n"+strings.TrimSuffix(listing, "\n"))
	}
}

func (p printer) putHead(o *outline) {
	c := o.context
	p.put(bold, o.verdict())
	for _, remark := range o.remarks() {
		p.put(plain, remark)
	}
	if len(c.Frozen) > 0 {
		p.put(plain, "Frozen: "+enumerate(c.Frozen, 3*lineWidth)+".")
	}
	if c.Hold != nil {
		p.put(yellow, c.Hold.subject()+" need approval, with the digest "+c.Hold.Digest+". The render:")
		for _, reason := range c.Hold.Reasons {
			p.put(yellow, "  "+visible(reason))
		}
	}
	p.putNews(c)
}

func (p printer) putNews(c Context) {
	if notices := c.notices(math.MaxInt); len(notices) > 0 {
		p.put(plain, "")
		p.putNotices(notices)
	}
}
