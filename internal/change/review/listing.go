package review

import (
	"fmt"
	"math"
	"strings"
	"unicode/utf8"

	"renderplan.dev/renderplan/internal/base/distinct"
	"renderplan.dev/renderplan/internal/base/phrase"
	"renderplan.dev/renderplan/internal/change/delta"
)

// A room bounds a listing, in lines.
type room struct {
	// list is for the changes, and rest for the names of the objects whose changes did not fit.
	list, rest int
	// names is for the objects of one entry.
	names int
}

var (
	messageRoom = room{list: 90, rest: 16, names: 3}
	reviewRoom  = room{list: 200, rest: 60, names: 8}
)

// listing writes the folded changes, the gravest first. No line of it starts with text from the source.
// If they do not fit, objects show fewer of their fields, and then the last objects are only named.
func (o *outline) listing(r room) string {
	paragraphs := o.folded()
	var lines []string
	var cut []*objectChange
	for _, mostDetails := range []int{40, 10, 4} {
		if lines, cut = o.fill(r, paragraphs, mostDetails); len(cut) == 0 {
			break
		}
	}
	if len(cut) > 0 {
		lines = append(append(lines, ""), r.nameCut(cut)...)
	}
	if routine := o.routineLines(len(cut) == 0); len(routine) > 0 {
		lines = append(append(lines, ""), routine...)
	}
	if len(lines) == 0 {
		return ""
	}
	return noClosing(strings.Join(lines[1:], "\n") + "\n")
}

// fill writes paragraphs, each after an empty line, and returns the objects of the entries that it had no room for.
func (o *outline) fill(r room, paragraphs []*paragraph, mostDetails int) (lines []string, cut []*objectChange) {
	for _, p := range paragraphs {
		for i, e := range p.entries {
			if len(lines) >= r.list {
				cut = append(cut, e.objects...)
				continue
			}
			if i == 0 {
				lead := o.heading(p.rank.topic) + " "
				lines = append(lines, "", lead+namePlaces(placesOf(e.objects), lineWidth-1-len(lead))+":")
			}
			lines = append(append(lines, e.label(r.names)...), e.detailLines(mostDetails)...)
		}
	}
	return lines, distinct.Of(cut)
}

// label names the objects of an entry. Objects that differ only in their namespace are named once.
func (e entry) label(mostLines int) []string {
	names := named(e.objects, (*delta.Object).String)
	short := named(e.objects, func(o *delta.Object) string { return o.ID.Kind + " " + o.ID.Name })
	if len(short) < len(names) && !e.removesInOneCluster() {
		names = short
	}
	if kinds := named(e.objects, func(o *delta.Object) string { return o.ID.Kind }); len(kinds) == 1 {
		for i := range names {
			// Under their own heading CRDs need no kind at all.
			if i > 0 || e.objects[0].rank().topic == definitions {
				names[i] = strings.TrimPrefix(names[i], kinds[0]+" ")
			}
		}
	}
	text := enumerate(names, min(len(names), mostLines)*(lineWidth-20)+18)
	notes := []string{e.objects[0].effectNote(), escape(e.remark, 2*lineWidth)}
	if len(e.objects) > 3 {
		notes = append(notes, phrase.Count(len(e.objects), "object"))
	}
	if note := joinPresent(notes, "; "); note != "" {
		text += " (" + note + ")"
	}
	return wrap(text, "  ", "   ", lineWidth)
}

// removesInOneCluster reports whether several of the objects are removed from the same cluster, whose name then does not tell them apart.
func (e entry) removesInOneCluster() bool {
	clusters := phrase.Each(e.objects, func(c *objectChange) string { return c.place.Cluster })
	return e.objects[0].New == nil && clusters[0] != "" && len(distinct.Of(clusters)) < len(clusters)
}

// detailLines shows the entry's first details, and names the others.
func (e entry) detailLines(most int) (lines []string) {
	var details []detail
	for _, f := range e.fields {
		details = append(details, detailsOf(f.Change, detailIndent)...)
	}
	if e.objects[0].Old == nil {
		details = addedImages(e.objects)
	}
	if len(details) == most+1 {
		most++
	}
	for _, d := range details[:min(len(details), most)] {
		lines = append(lines, d.lines...)
	}
	if len(details) > most {
		names := distinct.Of(phrase.Each(details[most:], func(d detail) string { return tail(d.name, valueWidth) }))
		text := fmt.Sprintf("… and %s, in %s", phrase.Count(len(details)-most, "more change"), enumerate(names, 2*lineWidth-valueWidth))
		lines = append(lines, wrap(text, detailIndent, detailIndent+"  ", lineWidth)...)
	}
	return lines
}

func addedImages(objects []*objectChange) (details []detail) {
	var found []string
	for _, c := range objects {
		// An object that cannot be parsed fails the formats that show it.
		images, _ := imagesOf(c.New)
		found = append(found, images...)
	}
	for _, image := range distinct.Of(found) {
		image = shortDigest(image)
		details = append(details, detail{image, wrap("image: "+escape(image, 2*lineWidth), detailIndent, detailIndent+"  ", lineWidth)})
	}
	return details
}

// nameCut names objects by place. If even that is too long, it counts them by kind.
func (r room) nameCut(objects []*objectChange) []string {
	var places []place
	byPlace := map[place][]*objectChange{}
	for _, c := range objects {
		if byPlace[c.place] == nil {
			places = append(places, c.place)
		}
		byPlace[c.place] = append(byPlace[c.place], c)
	}
	lines := []string{"No room for the changes of " + phrase.Count(len(objects), "more object") + ":"}
	for i, p := range places {
		left := r.rest - len(lines)
		if left <= 2 && i < len(places)-1 {
			var others []*objectChange
			for _, p := range places[i:] {
				others = append(others, byPlace[p]...)
			}
			return append(lines, wrap("in "+namePlaces(places[i:], lineWidth)+": "+countKinds(others), "  ", "    ", lineWidth)...)
		}
		names := phrase.Each(byPlace[p], func(c *objectChange) string {
			if a := actionOf(c.Change); a != changed {
				return latest(c.Change).String() + " (" + a.String() + ")"
			}
			return latest(c.Change).String()
		})
		share := max(1, left/min(len(places)-i, 4))
		lines = append(lines, wrap("in "+escape(p.String(), lineWidth-20)+": "+enumerate(names, share*(lineWidth-20)), "  ", "    ", lineWidth)...)
	}
	return lines
}

// countKinds gives "3 Deployment, 1 Service".
func countKinds(objects []*objectChange) string {
	counts := map[string]int{}
	for _, c := range objects {
		counts[latest(c.Change).ID.Kind]++
	}
	kinds := named(objects, func(o *delta.Object) string { return o.ID.Kind })
	return enumerate(phrase.Each(kinds, func(kind string) string { return number(counts[kind], kind) }), lineWidth)
}

// routineLines counts the routine objects and, if there is room, gives the first few new versions.
func (o *outline) routineLines(versions bool) []string {
	var sorts, labels []string
	objects := 0
	for _, c := range o.objects {
		if !c.isRoutine() {
			continue
		}
		objects++
		sorts = append(sorts, phrase.Each(c.routines, func(r routine) string { return string(r) + "s" })...)
		for _, f := range c.all {
			if versions && routineOf(f) == versionLabel {
				labels = append(labels, f.Old.Spelling()+" -> "+f.New.Spelling())
			}
		}
	}
	if objects == 0 {
		return nil
	}
	verb := "change"
	if o.compared {
		verb = "differ"
	}
	lines := wrap(fmt.Sprintf("Routine: only %s %s in %s.", strings.Join(distinct.Of(sorts), " and "), verb, phrase.Count(objects, "object")), "", "", lineWidth)
	if len(labels) > 0 {
		lines = append(lines, wrap(enumerate(distinct.Of(labels), 2*lineWidth-valueWidth), "  ", "  ", lineWidth)...)
	}
	return lines
}

// enumerate joins as many names as fit in width characters, and counts the others.
func enumerate(names []string, width int) string {
	const more = " and 1000000 more"
	if len(names) == 1 {
		return escapeLine(names[0], width)
	}
	if all := escapeLine(strings.Join(names, ", "), math.MaxInt32); utf8.RuneCountInString(all) <= width {
		return all
	}
	text := escapeLine(names[0], width-len(more))
	for i := 1; i < len(names); i++ {
		longer := text + ", " + escape(names[i], width)
		if n := utf8.RuneCountInString(longer); n > width || i < len(names)-1 && n > width-len(more) {
			return fmt.Sprintf("%s and %d more", text, len(names)-i)
		}
		text = longer
	}
	return text
}
