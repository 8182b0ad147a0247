package check

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/change/delta"
	"renderplan.dev/renderplan/internal/change/review"
)

// fewRemovals is how many objects may go whatever their share is.
const fewRemovals = 5

// DeletionInput is what the deletion gate needs to know beyond the delta. The
// caller skips the gate for `checks.deletions: Allow` and for a plan's removal.
type DeletionInput struct {
	// MaxPercent is checks.maxDeletePercent, defaulted.
	MaxPercent int
	// Targets are all targets of this render, above all those that built no object.
	Targets []Target
	// SourceRemains is asked about each output directory that loses objects and
	// is no Target's Dir. It reports whether the source directory that it was
	// built from is still in the source. Where the caller cannot tell which
	// directory that was it answers true, which holds the render; so does a nil func.
	SourceRemains func(dir string) bool
}

// A Target is one built directory.
type Target struct {
	// Source is the directory in the source. Dir is the output directory, as
	// path.Dir gives it for the target's manifest.File paths.
	Source, Dir string
	Objects     int
}

// A Hold stops a render until someone approves its removals.
type Hold review.DeletionHold

// Deletions returns nil if the delta's removals need no approval.
func Deletions(d *delta.Delta, in DeletionInput) *Hold {
	removed := d.Removed()
	if len(removed) == 0 {
		return nil
	}
	var reasons []string
	if d.Rendered == 0 {
		reasons = append(reasons, "leaves the plan with no objects")
	}
	if len(removed) > fewRemovals && len(removed)*100 > in.MaxPercent*d.Published {
		reasons = append(reasons, fmt.Sprintf("removes %d of %d objects, more than %d%%", len(removed), d.Published, in.MaxPercent))
	}
	reasons = append(reasons, lostTargets(removed, in)...)
	if names := precious(removed); len(names) > 0 {
		reasons = append(reasons, "removes "+some(names))
	}
	if len(reasons) == 0 {
		return nil
	}
	return &Hold{Digest: digest(removed), Reasons: reasons, Removed: removed}
}

// Approved reports whether approval, as a person gave it, is this hold's digest.
func (h *Hold) Approved(approval string) bool {
	return strings.EqualFold(strings.TrimSpace(approval), h.Digest)
}

// Err says why the render is held and how to let it through.
func (h *Hold) Err() error {
	names := make([]string, len(h.Removed))
	for i, o := range h.Removed {
		names[i] = placed(o)
	}
	return fault.New(fault.DeletionsHeld, "the render is held because it %s. To let it through, "+
		"set the annotation renderplan.dev/approve=%[2]s or run publish --approve %[2]s. That approves removing %s",
		strings.Join(h.Reasons, "; it "), h.Digest, some(names))
}

func placed(o *delta.Object) string {
	if o.Dir() == "." {
		return o.String()
	}
	return o.String() + " from " + o.Dir() + "/"
}

// lostTargets looks only at directories that lose an object, so a target whose objects all moved is not lost.
func lostTargets(removed []*delta.Object, in DeletionInput) (reasons []string) {
	targets := make(map[string]Target, len(in.Targets))
	for _, t := range in.Targets {
		targets[path.Clean(t.Dir)] = t
	}
	dirs := map[string]bool{}
	for _, o := range removed {
		dirs[o.Dir()] = true
	}
	var emptied, dropped []string
	for _, dir := range slices.Sorted(maps.Keys(dirs)) {
		switch t, targeted := targets[dir]; {
		case targeted && t.Objects == 0:
			emptied = append(emptied, t.Source)
		case !targeted && (in.SourceRemains == nil || in.SourceRemains(dir)):
			dropped = append(dropped, dir)
		}
	}
	if len(emptied) > 0 {
		reasons = append(reasons, "empties the target "+some(emptied))
	}
	if len(dropped) > 0 {
		reasons = append(reasons, "drops the output directory "+some(dropped)+", whose source directory may still be there: it may have lost its kustomization, or its entry in targets")
	}
	return reasons
}

// preciousFile recognises the same kinds as precious by the name of a file that cannot be read.
var preciousFile = regexp.MustCompile(`^(namespace_[^_]*$|customresourcedefinition\.|([^_]*_)?persistentvolumeclaim_)`)

// precious names the objects whose deletion takes other objects or stored data with it.
func precious(removed []*delta.Object) (names []string) {
	for _, o := range removed {
		switch o.ID.Group + "/" + o.ID.Kind {
		case "/Namespace", "/PersistentVolumeClaim", "apiextensions.k8s.io/CustomResourceDefinition":
			names = append(names, placed(o))
		default:
			if o.Unreadable && preciousFile.MatchString(path.Base(o.Path)) {
				names = append(names, placed(o))
			}
		}
	}
	return names
}

// digest starts with a letter so that YAML never reads it as a number.
func digest(removed []*delta.Object) string {
	lines := make([]string, len(removed))
	for i, o := range removed {
		lines[i] = fmt.Sprintf("%q %q %q", o.Dir(), o.ID.Group, o.String())
	}
	slices.Sort(lines)
	sum := sha256.Sum256([]byte(strings.Join(lines, "\n")))
	return fmt.Sprintf("d%x", sum)[:16]
}
