package review

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"renderplan.dev/renderplan/internal/base/phrase"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/finding"
	"renderplan.dev/renderplan/internal/manifest/origin"
)

// mostNotices bounds the findings and the gaps, each, where room is short.
const mostNotices = 20

func (c Context) newFindings() []finding.Finding {
	return slices.DeleteFunc(slices.Clone(c.Findings), func(f finding.Finding) bool { return !f.New })
}

// refusals are the objects that the cluster is certain to refuse, each with whether the change brings that in.
func (c Context) refusals() map[finding.Subject]bool {
	refused := map[finding.Subject]bool{}
	for _, f := range c.Findings {
		if f.Severity == finding.Error && f.IsRefusal() {
			refused[f.Subject()] = refused[f.Subject()] || f.New
		}
	}
	return refused
}

func (c Context) touchedGaps() []finding.Gap {
	return slices.DeleteFunc(slices.Clone(c.Gaps), func(g finding.Gap) bool { return !g.Touched })
}

// A notice is a finding, a gap or an unread file, as people read it.
type notice struct {
	severity finding.Severity
	// label is ours. text and places come from the source, and are not escaped yet.
	label, text string
	places      []string
	origin      finding.Place
	// url shows the origin on a forge, if one is known.
	url string
}

// findingNotices puts the gravest first, and has one notice for a finding that several targets share.
func (c Context) findingNotices(findings []finding.Finding) (notices []notice) {
	seen := map[finding.Finding]int{}
	for _, f := range findings {
		key := f
		key.Cluster, key.Target = "", ""
		// The origin of a finding about a whole target is only that target's owner.
		if f.Severity == finding.Note || f.Object == (manifest.ID{}) {
			key.Origin = finding.Place{}
		}
		i, known := seen[key]
		if !known {
			i, seen[key] = len(notices), len(notices)
			notices = append(notices, notice{severity: f.Severity, label: fmt.Sprintf("%s %s", f.Severity, f.Code), text: f.String(), origin: f.Origin})
			if c.Origins != nil {
				notices[i].url = c.Origins.link(origin.Origin{Location: origin.Location{File: f.Origin.File, Line: f.Origin.Line}})
			}
		}
		if notices[i].origin != f.Origin && f.Origin.File != "" && f.Object == (manifest.ID{}) {
			notices[i].origin, notices[i].url = finding.Place{}, ""
		}
		if place := cmp.Or(c.placeOf(f.Target, "", f.Cluster).String(), f.Cluster); place != "" && !slices.Contains(notices[i].places, place) {
			notices[i].places = append(notices[i].places, place)
		}
	}
	slices.SortStableFunc(notices, func(a, b notice) int { return cmp.Compare(a.severity.Rank(), b.severity.Rank()) })
	return notices
}

// gapNotices has one notice for the targets that are gaps for the same reason, as in several clusters.
func gapNotices(gaps []finding.Gap) []notice {
	var causes []finding.Gap
	targets := map[finding.Gap][]string{}
	for _, g := range gaps {
		cause := finding.Gap{Reason: g.Reason, Message: g.Message}
		if targets[cause] = append(targets[cause], g.Target); len(targets[cause]) == 1 {
			causes = append(causes, cause)
		}
	}
	notices := make([]notice, len(causes))
	for i, g := range causes {
		text := joinPresent([]string{phrase.List(targets[g], 3), g.Message}, ": ")
		notices[i] = notice{severity: finding.Warning, label: fmt.Sprintf("not rendered (%s)", g.Reason), text: text}
		if g.Reason == finding.Failed {
			notices[i].severity = finding.Error
		}
	}
	return notices
}

// notices are what the change brings in or leaves unknown, with at most the given number of each sort.
func (c Context) notices(most int) []notice {
	first := func(notices []notice, noun string) []notice {
		if len(notices) <= most {
			return notices
		}
		return append(notices[:most:most], notice{severity: notices[most].severity, label: "… and " + phrase.Count(len(notices)-most, noun)})
	}
	// Of skipped targets there is nothing to say but their names.
	var gaps []finding.Gap
	var skipped []string
	for _, g := range c.touchedGaps() {
		if g.Reason == finding.Skipped {
			skipped = append(skipped, g.Target)
		} else {
			gaps = append(gaps, g)
		}
	}
	if len(skipped) > 0 {
		gaps = append(gaps, finding.Gap{Reason: finding.Skipped, Target: phrase.List(skipped, max(most/4, 1))})
	}
	var unread []notice
	if len(c.UnreadFiles) > 0 {
		unread = []notice{{severity: finding.Warning, label: "changed, but read by no build", text: phrase.List(c.UnreadFiles, max(most/4, 1))}}
	}
	return slices.Concat(first(c.findingNotices(c.newFindings()), "more finding"), first(gapNotices(gaps), "more target"), unread)
}

// besideFailure is for a view that shows c.Failure: the gaps lose the messages that it has, unless it is long enough to be cut.
func (c Context) besideFailure() Context {
	c.Gaps = slices.Clone(c.Gaps)
	for i, g := range c.Gaps {
		if g.Fails && c.Failure != "" && len(c.Failure) < failureBytes/2 {
			c.Gaps[i].Message = ""
		}
	}
	return c
}

// standing counts what the change leaves as it was.
func (c Context) standing() (sentences []string) {
	findings, gaps := len(c.Findings)-len(c.newFindings()), len(c.Gaps)-len(c.touchedGaps())
	if text := joinPresent([]string{some(findings, "finding"), some(gaps, "unrendered target")}, " and "); text != "" {
		sentences = append(sentences, "As before this change: "+text+". `renderplan check` has the details.")
	}
	if c.Hidden > 0 {
		sentences = append(sentences, "spec.checks.ignore hides "+phrase.Count(c.Hidden, "finding")+".")
	}
	return sentences
}

// where writes the notice's places and origin, each through quote.
func (n notice) where(quote func(string) string) string {
	var parts []string
	if len(n.places) > 0 {
		parts = append(parts, "in "+quote(phrase.List(n.places, 3)))
	}
	if n.origin.File != "" {
		parts = append(parts, "at "+quote(n.origin.String()))
	}
	return strings.Join(parts, ", ")
}

// lines is the notice for a terminal. Only the first line is not indented.
func (n notice) lines() []string {
	lines := visibleLines(joinPresent([]string{n.label, strings.TrimSpace(n.text)}, ": "))
	if where := n.where(visible); where != "" {
		lines = append(lines, where)
	}
	for i := 1; i < len(lines); i++ {
		lines[i] = "    " + lines[i]
	}
	return lines
}

// oneLine is the notice's text without its line breaks.
func (n notice) oneLine() string { return strings.Join(strings.Fields(n.text), " ") }

// messageLines is the notice for a commit message.
func (n notice) messageLines() []string {
	lines := wrap(joinPresent([]string{n.label, escape(n.oneLine(), sentenceWidth)}, ": "), "", "    ", lineWidth)
	if where := n.where(func(s string) string { return escape(s, nameWidth) }); where != "" {
		lines = append(lines, wrap(where, "    ", "    ", lineWidth)...)
	}
	return lines
}

// markdown is the notice as an item of a list.
func (n notice) markdown() string {
	item := "- **" + n.label + "**"
	if n.text != "" {
		item += ": " + code(n.oneLine(), 2*sentenceWidth)
	}
	link := ""
	if n.url != "" {
		link, n.origin = "at ["+code(n.origin.String(), 2*nameWidth)+"]("+n.url+")", finding.Place{}
	}
	return joinPresent([]string{item, n.where(func(s string) string { return code(s, 2*nameWidth) }), link}, " ") + "\n"
}

var severityColours = map[finding.Severity]string{finding.Error: red, finding.Warning: yellow}

func (p printer) putNotices(notices []notice) {
	for _, n := range notices {
		style := severityColours[n.severity]
		for _, line := range n.lines() {
			p.put(style, line)
			style = plain
		}
	}
}

// WriteFindings writes all the given findings, new or not, the gravest first, and then all the given gaps.
func WriteFindings(w io.Writer, findings []finding.Finding, gaps []finding.Gap, colour bool) error {
	p := printer{bufio.NewWriter(w), colour}
	p.putNotices(append(Context{}.findingNotices(findings), gapNotices(gaps)...))
	return p.Flush()
}

// A FindingReport is a finding in JSON.
type FindingReport struct {
	Code      finding.Code     `json:"code"`
	Severity  finding.Severity `json:"severity"`
	New       bool             `json:"new"`
	Cluster   string           `json:"cluster"`
	Target    string           `json:"target"`
	Kind      string           `json:"kind"`
	Namespace string           `json:"namespace"`
	Name      string           `json:"name"`
	Field     string           `json:"field"`
	Message   string           `json:"message"`
	Remedy    string           `json:"remedy,omitempty"`
	Origin    finding.Place    `json:"origin,omitzero"`
}

// FindingReports gives findings their JSON form, the gravest first. It is never nil.
func FindingReports(findings []finding.Finding) []FindingReport {
	reports := make([]FindingReport, len(findings))
	for i, f := range findings {
		reports[i] = FindingReport{
			Code: f.Code, Severity: f.Severity, New: f.New, Cluster: f.Cluster, Target: f.Target,
			Kind: f.Object.Kind, Namespace: f.Object.Namespace, Name: f.Object.Name,
			Field: f.Field, Message: f.Message, Remedy: f.Remedy, Origin: f.Origin,
		}
	}
	slices.SortStableFunc(reports, func(a, b FindingReport) int { return cmp.Compare(a.Severity.Rank(), b.Severity.Rank()) })
	return reports
}
