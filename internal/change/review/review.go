// Package review describes a delta for people: as a commit message, a pull
// request and a diff. Whatever comes from the source stays text in each of
// them, and none shows a Secret's values.
package review

import (
	"cmp"
	"strings"

	"renderplan.dev/renderplan/internal/change/delta"
	"renderplan.dev/renderplan/internal/manifest/fieldpath"
	"renderplan.dev/renderplan/internal/manifest/finding"
)

// Context is what a description says beyond the delta. Any field may be empty.
type Context struct {
	// Plan is namespace/name. SourceURL carries no credentials.
	Plan, SourceURL, SourceRevision string
	// BaseRevision is set if the delta is from the render of that commit, and not from
	// what is published.
	BaseRevision string
	// Failure is the error with which the render, or a gate other than Hold, stops the change.
	Failure string
	// PreviewOnly is set for a repository without a plan, of which nothing is published.
	PreviewOnly bool
	// Commits are those that brought the change about. It is named after the first.
	Commits []Commit
	// Template replaces the default commit message.
	Template *Template
	// Hold is what the deletion gate found, shown as a warning.
	Hold *DeletionHold
	// Origins is nil unless they were asked for.
	Origins *Origins
	// Held counts the fields that change filters kept, and Frozen names the objects that have them.
	Held   int
	Frozen []string
	// Ignore names the fields whose changes people are not shown.
	Ignore []fieldpath.Path
	// Warnings are for JSON and templates. People are shown Findings, which has them too.
	Warnings []string
	// Findings are those of the render and of the change. Hidden counts those that checks.ignore leaves out.
	Findings []finding.Finding
	Hidden   int
	// Gaps are the parts that were not rendered, and UnreadFiles the changed manifests that no build read.
	Gaps        []finding.Gap
	UnreadFiles []string
	// Owners are by output directory. Others are named by their paths.
	Owners map[string]Owner
}

// A Commit is one of the source's.
type Commit struct {
	Hash, Subject, Body, AuthorName, AuthorEmail string
}

// A DeletionHold is a set of removals, or of other changes, that waits for approval.
type DeletionHold struct {
	// Digest stands for exactly that set. Several holds give a list, with commas.
	Digest string `json:"digest"`
	// Reasons each complete the sentence "The render ...".
	Reasons []string        `json:"reasons"`
	Removed []*delta.Object `json:"-"`
	// Upgrade is set if a new version of renderplan is the cause.
	Upgrade bool `json:"-"`
}

// subject names what needs approval.
func (h *DeletionHold) subject() string {
	if len(h.Removed) == 0 {
		return "These changes"
	}
	return "These removals"
}

// A Description tells people about a change. It is safe to use as it is.
type Description struct {
	Message     string // the commit message, without trailers
	Title, Body string // of a pull request; Body is Markdown
}

// Describe writes the commit message and the pull request for a delta.
func Describe(d *delta.Delta, c Context) (Description, error) {
	o, err := newOutline(d, c)
	if err != nil {
		return Description{}, err
	}
	s := summarize(o)
	message := s.message()
	if c.Template != nil {
		s.Sections, s.Omitted = o.sections()
		if message, err = c.Template.execute(s); err != nil {
			return Description{}, err
		}
	}
	// Two harmless values may meet to form a closing keyword and its reference.
	message = noClosing(message)
	subject, _, _ := strings.Cut(message, "\n")
	return Description{Message: message, Title: title(subject), Body: noClosing(pullRequest(o, s))}, nil
}

// An action is what happens to an object. Descriptions follow this order.
type action int

const (
	removed action = iota
	changed
	moved
	added
)

func (a action) String() string { return [...]string{"removed", "changed", "moved", "added"}[a] }

func actionOf(c delta.Change) action {
	switch {
	case c.New == nil:
		return removed
	case c.Old == nil && !c.Restored:
		return added
	case c.Moved() && string(c.Old.Text) == string(c.New.Text):
		return moved
	default:
		return changed
	}
}

// latest returns the side of a change that names it.
func latest(c delta.Change) *delta.Object { return cmp.Or(c.New, c.Old) }

// Counts are numbers of objects. One that moved and changed counts as changed.
type Counts struct {
	Removed int `json:"removed"`
	Changed int `json:"changed"`
	Moved   int `json:"moved"`
	Added   int `json:"added"`
}

func (n *Counts) of(a action) *int { return [...]*int{&n.Removed, &n.Changed, &n.Moved, &n.Added}[a] }

func count(d *delta.Delta) (n Counts) {
	for _, c := range d.Changes {
		*n.of(actionOf(c))++
	}
	return n
}
