package review

import (
	"fmt"
	"strings"

	"renderplan.dev/renderplan/internal/base/phrase"
	"renderplan.dev/renderplan/internal/change/delta"
	"renderplan.dev/renderplan/internal/manifest/finding"
)

// Verdict says in one line what a change does, and what is not known of it. It holds no text
// from the source, and says nothing of c.Hold. d may be nil.
func Verdict(d *delta.Delta, c Context) string {
	if d == nil {
		d = &delta.Delta{}
	}
	o, err := newOutline(d, c)
	if err != nil {
		// No object is then known to be routine.
		o = &outline{delta: d, context: c}
	}
	return o.verdict()
}

func (o *outline) verdict() string {
	d, c, routine, refused := o.delta, o.context, 0, map[*delta.Object]bool{}
	for _, object := range o.objects {
		if object.isRoutine() {
			routine++
		} else if object.refused {
			refused[object.New] = true
		}
	}
	var sentences []string
	add := func(lead string, parts ...string) {
		if text := joinPresent(parts, ", "); text != "" {
			sentences = append(sentences, lead+text+".")
		}
	}
	severities := map[finding.Severity]int{}
	for _, f := range c.newFindings() {
		severities[f.Severity]++
	}
	add("", some(severities[finding.Error], "error"), some(severities[finding.Warning], "warning"))

	touched := len(c.touchedGaps())
	switch {
	case !d.Differs() && c.Failure != "":
		add("", "The render fails")
	case !d.Differs() && touched+len(c.UnreadFiles) > 0:
		add("", "The effect of this change is not known")
	default:
		add("", strings.TrimSuffix(totals(d, routine), "."))
	}

	effects, hooks := map[delta.Effect]int{}, 0
	for _, change := range d.Changes {
		switch {
		case refused[change.New]:
		case change.Cause == delta.Rerun:
			hooks++
		default:
			effects[change.Effect]++
		}
	}
	rerun := ""
	if hooks > 0 {
		rerun = phrase.Count(hooks, "hook") + " run again"
	}
	add("In the cluster: ", number(len(refused), "refused"), number(effects[delta.Delete], "deleted"), number(effects[delta.Recreate], "recreated"),
		number(effects[delta.Orphan], "orphaned"), number(effects[delta.Restart], "restarted"), rerun)
	if len(d.Changes) > 0 && effects[delta.None] == len(d.Changes) {
		add("In the cluster: ", "no effect")
	}
	add("Not rendered: ", some(touched, "affected target"), some(len(c.UnreadFiles), "changed file"))
	return strings.Join(sentences, " ")
}

// totals says in a sentence how many objects change, and how many of them in a routine way.
func totals(d *delta.Delta, routine int) string {
	n := count(d)
	n.Changed -= routine
	var parts []string
	for a := removed; a <= added; a++ {
		if objects := *n.of(a); objects > 0 && parts == nil {
			parts = append(parts, fmt.Sprintf("%s %s", phrase.Count(objects, "object"), a))
		} else if objects > 0 {
			parts = append(parts, number(objects, a.String()))
		}
	}
	switch {
	case len(parts) > 0 && routine > 0:
		return strings.Join(parts, ", ") + ", and " + phrase.Count(routine, "routine change") + "."
	case routine > 0:
		return phrase.Count(routine, "routine change") + "."
	case len(parts) > 0:
		return strings.Join(parts, ", ") + "."
	case len(d.Files) > 0:
		return phrase.Count(len(d.Files), "file") + " rewritten, with the same objects."
	default:
		return "No object changed."
	}
}

// some is phrase.Count, and "" for none.
func some(n int, noun string) string {
	if n == 0 {
		return ""
	}
	return phrase.Count(n, noun)
}

// number gives "2 deleted", and "" for none.
func number(n int, word string) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf("%d %s", n, word)
}

func joinPresent(parts []string, separator string) string {
	var present []string
	for _, part := range parts {
		if part != "" {
			present = append(present, part)
		}
	}
	return strings.Join(present, separator)
}

// cause says why a change has its effect, and what follows later. It holds text from the source.
func cause(c delta.Change) string {
	if c.Deferred == "" {
		return c.Why
	}
	return joinPresent([]string{c.Why, "later: " + string(c.Deferred)}, "; ")
}

// effectNote words a change's effect, unless its action says as much.
func (c *objectChange) effectNote() string {
	switch a := actionOf(c.Change); {
	case c.refusedBefore:
		return "refused, as before this change"
	case c.refused:
		return "refused"
	case c.Effect == delta.Create && a == added, c.Effect == delta.Update && a == changed:
		return ""
	case c.Effect == delta.Orphan:
		return "orphan: stays in the cluster"
	case c.Effect == delta.None:
		return "no effect"
	default:
		return string(c.Effect)
	}
}
