package fleet

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/glob"
	"renderplan.dev/renderplan/internal/base/phrase"
	"renderplan.dev/renderplan/internal/base/subpath"
	"renderplan.dev/renderplan/internal/change"
	"renderplan.dev/renderplan/internal/change/delta"
	"renderplan.dev/renderplan/internal/follow"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/finding"
	"renderplan.dev/renderplan/internal/source/trace"
)

// A Judgement is what a change brings in, apart from the objects that differ.
type Judgement struct {
	Gaps []finding.Gap
	// Findings are the render's. New is set on those that the change brings in.
	Findings []finding.Finding
	// Unread are the changed manifests that no build read.
	Unread []string
	// Failure is what the change breaks, or touches of what is broken, or brings in that stops a publication.
	Failure error
	// Standing is what fails without the change too.
	Standing error
	// Mended is what fails only without the change.
	Mended error
}

// Touched returns the gaps that the change touches.
func (j Judgement) Touched() []finding.Gap {
	return slices.DeleteFunc(slices.Clone(j.Gaps), func(g finding.Gap) bool { return !g.Touched })
}

func (u Unit) gap(touched bool) finding.Gap {
	message := u.Err.Error()
	if u.ID.Followed() {
		message = u.ID.Owner().String() + ": " + message
	}
	return finding.Gap{Target: cmp.Or(u.Dir, u.ID.String()), Reason: finding.Reason(u.State), Message: message, Touched: touched, Fails: touched && u.State == Failed}
}

// edits reports whether the delta changes, in the unit's cluster, an object that the unit is known to depend on.
func edits(d *delta.Delta, u Unit) bool {
	needs := u.needs()
	return slices.ContainsFunc(d.Changes, func(c delta.Change) bool {
		return slices.ContainsFunc([]*delta.Object{c.Old, c.New}, func(o *delta.Object) bool {
			return o != nil && subpath.Within(o.Dir(), u.Root()) && slices.ContainsFunc(needs, func(q follow.Query) bool { return q.Matches(o.ID) })
		})
	})
}

// Judge is Pair.Judge for a comparison with what is published, which has no record of gaps and findings.
// All failures count, and so do the warnings of the units that change. edited are the files of a working tree that its source lacks.
func (r *Render) Judge(c *change.Comparison, only []glob.Pattern, edited []string) Judgement {
	self := &Pair{Head: r, Base: r, changed: edited}
	suspects := self.suspects(c.Delta, only)
	j, changing := Judgement{Unread: suspects.toReport(only)}, map[string]bool{"": true}
	for _, f := range c.Delta.Files {
		changing[path.Dir(f.Path)] = true
	}
	j.Failure = r.Only(only).Err()
	for _, u := range r.Units {
		if u.IsGap() && u.Matches(only) {
			published := slices.ContainsFunc(c.Unseen, func(dir string) bool {
				was := c.Published.Sources.Directories[dir]
				return dir == u.Dir || was.Source == u.ID && was.Cluster == u.Cluster
			})
			touched := u.State == Failed || u.State == Blocked || published || self.touches(c.Delta, u, u, suspects)
			j.Gaps, changing[u.Dir] = append(j.Gaps, u.gap(touched)), changing[u.Dir] || touched
		}
	}
	for _, f := range r.findingsIn(r.Findings, only) {
		f.New = changing[f.Target] && (f.Severity != finding.Note || c.Delta.Published == 0) || f.Severity == finding.Error
		j.Findings = append(j.Findings, f)
	}
	return j
}

// Judge tells what the change does to the gaps and findings of the units that match. d is the whole change.
func (p *Pair) Judge(d *delta.Delta, only []glob.Pattern) Judgement {
	j := Judgement{Findings: p.Head.findingsIn(p.Head.Findings, only)}
	known, counterpart := map[finding.Finding]bool{}, p.Base.counterparts()
	for _, f := range p.Base.Findings {
		known[standing(f)] = true
	}
	for i, f := range j.Findings {
		j.Findings[i].New = !known[standing(f)] || f.Recurs && slices.ContainsFunc(p.Head.Units, func(u Unit) bool {
			was, _ := counterpart(u)
			return u.Dir == f.Target && !sameInputs(u, was)
		})
	}
	suspects := p.suspects(d, only)
	j.Unread = suspects.toReport(only)
	var failing, old []Unit
	for _, u := range p.Head.Units {
		was, found := counterpart(u)
		brought := slices.DeleteFunc(slices.Clone(u.Refusals), func(err error) bool { return slices.ContainsFunc(was.Refusals, sameMessage(err)) })
		touched := u.IsGap() && (!found || p.touches(d, u, was, suspects))
		// That it may share a file with the targets that build is a doubt, which fails nothing.
		fails := touched && (!found || p.touches(d, u, was, suspects.withoutUnshown()))
		if u.IsGap() && u.Matches(only) {
			gap := u.gap(touched)
			gap.Fails = gap.Fails && fails
			j.Gaps = append(j.Gaps, gap)
		}
		switch {
		case !fails && len(brought) == 0:
			old = append(old, u)
		case u.Matches(only) || u.State == Failed && p.blocksAny(u, only):
			u.Refusals = brought
			failing = append(failing, u)
		}
	}
	mended := p.mended(only)
	successor := p.Head.counterparts()
	for _, was := range mended {
		consequence := "it is removed, and what it had is not known, since it does not build at the merge base"
		if _, stays := successor(was); stays || was.Lead == nil {
			consequence = "what does not build at the merge base is shown as added, and its removals are not known"
		}
		was.Err = fmt.Errorf("%s: %w", consequence, was.Err)
		gap := was.gap(true)
		gap.Fails = false
		j.Gaps = append(j.Gaps, gap)
	}
	j.Gaps = slices.Concat(j.Gaps, p.notExpanded(d, suspects, only), p.editedRoots(only))
	j.Failure, j.Standing, j.Mended = Failures(failing), Failures(old), Failures(mended)
	if problem := p.Head.Problem; problem != nil && !sameMessage(problem)(p.Base.Problem) {
		j.Failure = errors.Join(j.Failure, problem)
	} else {
		j.Standing = errors.Join(j.Standing, problem)
	}
	return j
}

// suspects are the changed manifests that a gap whose files are not known might read.
type suspects struct {
	// unread are those that no build read. unshown are all of them, if the diff shows nothing.
	unread, unshown []string
}

// toReport is empty with a pattern, since the builds that were left out would have read any file.
func (s suspects) toReport(only []glob.Pattern) []string {
	if len(only) > 0 {
		return nil
	}
	return s.unread
}

func (s suspects) withoutUnshown() suspects { return suspects{unread: s.unread} }

func (s suspects) exist() bool { return len(s.unread)+len(s.unshown) > 0 }

func (p *Pair) suspects(d *delta.Delta, only []glob.Pattern) suspects {
	s := suspects{unread: p.Unread()}
	chosen := map[string]bool{}
	for u := range p.Head.In(Built) {
		chosen[u.Dir] = u.Matches(only)
	}
	differs := slices.ContainsFunc(d.Files, func(f delta.FileChange) bool { return len(only) == 0 || chosen[path.Dir(f.Path)] })
	if !differs && !p.editsGap(d, only) {
		// The builds that read a file may override or freeze what a gap would take from it, or not be shown.
		s.unshown = p.manifests(p.changed)
	}
	return s
}

// editsGap reports whether the change is known to touch one of the chosen gaps, and not only suspected to.
func (p *Pair) editsGap(d *delta.Delta, only []glob.Pattern) bool {
	counterpart := p.Base.counterparts()
	return slices.ContainsFunc(p.Head.Units, func(u Unit) bool {
		if !u.IsGap() || !u.Matches(only) {
			return false
		}
		was, found := counterpart(u)
		return !found || p.touches(d, u, was, suspects{})
	})
}

// standing is what a finding has in common with itself in another commit, where lines may have moved.
func standing(f finding.Finding) finding.Finding {
	f.Origin, f.Object = finding.Place{}, f.Object.WithoutHash()
	return f
}

func sameMessage(err error) func(error) bool {
	return func(other error) bool { return other != nil && other.Error() == err.Error() }
}

// blocksAny reports whether a failed unit may be why one that matches was not reached.
func (p *Pair) blocksAny(failed Unit, only []glob.Pattern) bool {
	return !failed.ID.Followed() && failed.Root() == failed.Cluster ||
		slices.ContainsFunc(p.Head.Units, func(u Unit) bool { return u.State == Blocked && u.Cluster == failed.Cluster && u.Matches(only) })
}

// touches reports whether the change edits a gap's object, or something that the gap would read.
func (p *Pair) touches(d *delta.Delta, u, was Unit, suspects suspects) bool {
	if was.State != u.State || !sameInputs(u, was) || edits(d, u) || fault.Deterministic(u.Err) && !sameMessage(u.Err)(was.Err) {
		return true
	}
	reach := follow.Reach{Dir: u.ID.Dir, Closed: u.ID.Chart != ""}
	if u.Lead != nil {
		reach = u.Lead.Reach
	}
	// One that failed before it read a file has none: its path is absent, or in a repository that cannot be fetched.
	// An element of `targets` that matches nothing may be meant for any.
	if u.State == Failed && u.Dir != "" && !slices.ContainsFunc(u.Trace.Reads, func(r trace.Read) bool { return r.Content != "" && !r.Dir }) {
		reach.Dir, reach.Closed = "", true
	}
	return slices.ContainsFunc(p.changed, reach.Names) || !reach.Closed && suspects.exist()
}

// mended returns the units that fail only in the base, so that nobody knows what they had.
func (p *Pair) mended(only []glob.Pattern) (units []Unit) {
	counterpart := p.Head.counterparts()
	for was := range p.Base.In(Failed) {
		// An entry that matches nothing has no objects.
		if u, _ := counterpart(was); u.State != Failed && was.Matches(only) && (was.Dir != "" || fault.ReasonOf(was.Err) != fault.InvalidTarget) {
			units = append(units, was)
		}
	}
	return units
}

// editedRoots returns a gap for each root that the change edits, and that no directory has since it does not apply itself.
func (p *Pair) editedRoots(only []glob.Pattern) (gaps []finding.Gap) {
	counterpart := p.Base.counterparts()
	for u := range p.Head.In(Built) {
		if u.Lead == nil || u.ID.Followed() || !u.Matches(only) {
			continue
		}
		root := u.Lead.ID
		applied := slices.ContainsFunc(u.Objects, func(o manifest.Rendered) bool { return o.ID.Kind == root.Kind && o.ID.Name == root.Name })
		if was, _ := counterpart(u); !applied && was.Lead != nil && !bytes.Equal(was.Lead.Text, u.Lead.Text) {
			u.fail(Unfollowed, fmt.Errorf("the root %s is edited, but does not apply itself, so the diff lacks what happens when someone applies it", root))
			gaps = append(gaps, u.gap(true))
		}
	}
	return gaps
}

// notExpanded returns a gap for each ordinary target that holds objects of Flux or Argo CD.
func (p *Pair) notExpanded(d *delta.Delta, suspects suspects, only []glob.Pattern) (gaps []finding.Gap) {
	edited := map[string]bool{}
	for _, c := range d.Changes {
		if o := cmp.Or(c.New, c.Old); follow.ToolOf(o.ID) != "" {
			edited[o.Dir()] = true
		}
	}
	for u := range p.Head.In(Built) {
		leads := slices.DeleteFunc(slices.Clone(u.Objects), func(o manifest.Rendered) bool { return u.Cluster != "" || follow.ToolOf(o.ID) == "" })
		if len(leads) > 0 && u.Matches(only) {
			open := slices.ContainsFunc(leads, func(o manifest.Rendered) bool { return o.ID.Kind != follow.HelmRelease })
			names := phrase.List(phrase.Each(leads, func(o manifest.Rendered) string { return o.ID.String() }), 3)
			u.fail(Unfollowed, fmt.Errorf("the target does not follow %s: make the cluster's entry directory a target with `%s: {}`", names, follow.ToolOf(leads[0].ID)))
			gaps = append(gaps, u.gap(edited[u.Dir] || open && suspects.exist()))
		}
	}
	return gaps
}
