package review

import (
	"cmp"
	"io"
	"math"
	"path"
	"slices"
	"strings"

	udiff "github.com/aymanbagabas/go-udiff"

	"renderplan.dev/renderplan/internal/base/distinct"
	"renderplan.dev/renderplan/internal/base/phrase"
	"renderplan.dev/renderplan/internal/change/delta"
	"renderplan.dev/renderplan/internal/change/review/page"
	"renderplan.dev/renderplan/internal/manifest/finding"
)

// pageDetails bounds the fields that the page lists above an object's diff.
const pageDetails = 10

// HTML writes the whole delta as one page, with the gravest changes first.
func HTML(w io.Writer, d *delta.Delta, c Context) error {
	o, err := newOutline(d, c)
	if err != nil {
		return err
	}
	p := page.Page{
		Verdict: o.verdict(), Compared: provenance(c, func(s string, width int) string { return clip(visible(s), width) }),
		Remarks: phrase.Each(o.remarks(), strings.NewReplacer(" `", " “", "`", "”").Replace), Failure: strings.Join(visibleLines(c.Failure), "\n"),
	}
	if c.Hold != nil {
		p.Notices = append(p.Notices, page.Notice{
			Severity: string(finding.Warning), Label: c.Hold.subject() + " need approval, with the digest " + c.Hold.Digest + ".",
			Text: visible("The render " + strings.Join(c.Hold.Reasons, "; ")),
		})
	}
	for _, n := range c.besideFailure().notices(math.MaxInt) {
		link := page.Link{Text: visible(n.origin.String()), URL: n.url}
		n.origin = finding.Place{}
		p.Notices = append(p.Notices, page.Notice{Severity: string(n.severity), Label: n.label, Text: visible(n.oneLine()), Where: n.where(visible), Origin: link})
	}
	b := pageBuilder{outline: o, differ: newDiffer(o), owners: map[string]int{}, diffs: map[string]int{}}
	if err := b.addAll(); err != nil {
		return err
	}
	p.Changes = b.Changes
	return p.Write(w)
}

type pageBuilder struct {
	page.Changes
	outline *outline
	differ  *differ
	// owners and diffs index Changes, by output directory and by text.
	owners, diffs map[string]int
}

func (b *pageBuilder) addAll() error {
	covered := map[string]bool{}
	for _, c := range slices.SortedStableFunc(slices.Values(b.outline.objects), func(a, b *objectChange) int { return cmp.Compare(a.weight(), b.weight()) }) {
		if err := b.addObject(c); err != nil {
			return err
		}
		covered[latest(c.Change).Path], covered[cmp.Or(c.Old, c.New).Path] = true, true
	}
	for _, f := range b.differ.files {
		if covered[f.Path] {
			continue
		}
		diff, err := b.differ.unified(f)
		if err != nil {
			return err
		}
		b.Objects = append(b.Objects, page.Object{
			Name: visible(path.Base(f.Path)), Sort: fileAction(f).String(), Diff: b.diff(diff),
			Owner: b.owner(b.outline.context.placeOf(path.Dir(f.Path), "", "")),
		})
	}
	return nil
}

func (b *pageBuilder) addObject(c *objectChange) error {
	var texts [2][]byte
	for i, side := range []*delta.Object{c.Old, c.New} {
		if side == nil {
			continue
		}
		var err error
		if texts[i], err = b.differ.text(side); err != nil {
			return err
		}
	}
	diff := cmp.Or(udiff.Unified("", "", string(texts[0]), string(texts[1])), "\n\n\\ Nothing that is shown differs")
	origins, err := b.origins(c)
	if err != nil {
		return err
	}
	fields := slices.SortedStableFunc(slices.Values(c.fields), func(x, y fieldChange) int { return cmp.Compare(c.rankOf(x).topic, c.rankOf(y).topic) })
	details := entry{objects: []*objectChange{c}, fields: fields}.detailLines(pageDetails)
	for i, line := range details {
		details[i] = strings.TrimPrefix(line, detailIndent)
	}
	b.Objects = append(b.Objects, page.Object{
		Name: visible(latest(c.Change).String()), Owner: b.owner(c.place), Diff: b.diff(diff), Sort: c.sort(),
		Note: visible(c.remark()), Details: details, Origins: origins,
	})
	return nil
}

// sort is the page's filter for the change.
func (c *objectChange) sort() string {
	if c.isRoutine() {
		return "routine"
	}
	if c.refused {
		return "refused"
	}
	byEffect := map[delta.Effect]string{
		delta.Delete: "deleted", delta.Recreate: "recreated", delta.Orphan: "orphaned", delta.Restart: "restarted", delta.None: "inert",
	}
	if c.rank().topic == losses && byEffect[c.Effect] == "" {
		return "lossy"
	}
	return cmp.Or(byEffect[c.Effect], actionOf(c.Change).String())
}

// origins are the lines of the source that set the changed fields.
func (b *pageBuilder) origins(c *objectChange) (links []page.Link, err error) {
	about := b.outline.context
	if about.Origins == nil || len(c.fields) == 0 {
		return nil, nil
	}
	diff, err := diffObject(c.Change, about.Ignore)
	for i, step := range about.Origins.of(c.Change, diff) {
		if step != nil && step.File != "" && c.shows(diff.fields[i]) {
			links = append(links, page.Link{Text: visible(locationOf(step.Origin)), URL: step.URL})
		}
	}
	return distinct.Of(links), err
}

// diff takes a unified diff with the two lines that name its files, or none.
func (b *pageBuilder) diff(unified string) int {
	lines := visibleLines(unified)
	hunks := strings.Join(lines[min(2, len(lines)):], "\n")
	if _, known := b.diffs[hunks]; !known {
		b.diffs[hunks], b.Diffs = len(b.Diffs), append(b.Diffs, hunks)
	}
	return b.diffs[hunks]
}

// owner adds a place, and those that lead to it.
func (b *pageBuilder) owner(p place) int {
	if i, known := b.owners[p.dir]; known {
		return i
	}
	i := len(b.Owners)
	owner := page.Owner{Cluster: visible(p.Cluster), Name: visible(p.application()), Parent: -1}
	if p.Object.Name != "" {
		owner.Kind, owner.Name = visible(p.Object.Kind), visible(joinPresent([]string{p.Object.Namespace, p.Object.Name}, "/"))
	}
	b.owners[p.dir], b.Owners = i, append(b.Owners, owner)
	if p.Parent == "" {
		return i
	}
	parent := b.owner(b.outline.context.placeOf(p.Parent, "", ""))
	// Owners may apply each other, and the picture is a tree.
	for above := parent; above >= 0; above = b.Owners[above].Parent {
		if above == i {
			return i
		}
	}
	b.Owners[i].Parent = parent
	return i
}
