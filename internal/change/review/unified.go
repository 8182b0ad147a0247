package review

import (
	"cmp"
	"slices"
	"strings"

	udiff "github.com/aymanbagabas/go-udiff"

	"renderplan.dev/renderplan/internal/change/delta"
)

// A differ writes unified diffs of a delta's files, with Secrets' values hidden.
type differ struct {
	// files have the removals first.
	files []delta.FileChange
	// published gives the predecessor of a rendered object.
	published map[*delta.Object]*delta.Object
}

func newDiffer(d *delta.Delta) *differ {
	df := &differ{files: slices.Clone(d.Files), published: map[*delta.Object]*delta.Object{}}
	slices.SortStableFunc(df.files, func(a, b delta.FileChange) int { return cmp.Compare(fileAction(a), fileAction(b)) })
	for _, c := range d.Changes {
		if c.Old != nil && c.New != nil {
			df.published[c.New] = c.Old
		}
	}
	return df
}

func fileAction(f delta.FileChange) action {
	switch {
	case f.New == nil:
		return removed
	case f.Old == nil:
		return added
	default:
		return changed
	}
}

// unified returns a file's diff: two lines that name it, and then its hunks or a remark.
func (df *differ) unified(f delta.FileChange) (string, error) {
	oldName, newName := "a/"+visible(f.Path), "b/"+visible(f.Path)
	if f.Old == nil {
		oldName = "/dev/null"
	}
	if f.New == nil {
		newName = "/dev/null"
	}
	old, err := df.shown(f.OldObjects)
	if err != nil {
		return "", err
	}
	next, err := df.shown(f.NewObjects)
	if err != nil {
		return "", err
	}
	if old == next {
		return "--- " + oldName + "\n+++ " + newName + "\n\\ Only comments or layout differ, in a Secret or outside any object\n", nil
	}
	return udiff.ToUnified(oldName, newName, old, udiff.Lines(old, next), udiff.DefaultContextLines)
}

// shown puts a file together again from its documents, unchanged Secrets being hidden too, as they may be context.
func (df *differ) shown(objects []*delta.Object) (string, error) {
	texts := make([]string, len(objects))
	for i, o := range objects {
		text, err := shownText(o, df.published[o])
		if err != nil {
			return "", err
		}
		texts[i] = string(text)
	}
	return strings.Join(texts, "---\n"), nil
}

// visibleLines splits a diff into lines that are safe to print.
func visibleLines(diff string) []string {
	lines := strings.Split(strings.TrimSuffix(diff, "\n"), "\n")
	for i, line := range lines {
		lines[i] = visible(line)
	}
	return lines
}
