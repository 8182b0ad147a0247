package check

import (
	"cmp"
	"slices"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/internal/change"
	"renderplan.dev/renderplan/internal/change/cluster"
	"renderplan.dev/renderplan/internal/change/delta"
	"renderplan.dev/renderplan/internal/follow"
	"renderplan.dev/renderplan/internal/follow/owner"
	"renderplan.dev/renderplan/internal/manifest/finding"
)

var dataLossRule = rule{whole: func(s Subject) bool { return TakesAway(s.Comparison) }, judge: judgeLosses}

// TakesAway reports whether an object leaves a followed directory, or takes others with it.
// What is then lost, and how large a share that is, depends on the rest of its cluster.
func TakesAway(c *change.Comparison) bool {
	return slices.ContainsFunc(c.Delta.Changes, func(change delta.Change) bool {
		if change.Old == nil || change.Cluster == "" {
			return false
		}
		leads := follow.ToolOf(change.Old.ID) != "" || isContainer(change.Old)
		return change.New == nil || change.Eventual() == delta.Delete || change.Eventual() == delta.Recreate && leads
	})
}

func isContainer(o *delta.Object) bool { return cluster.IsNamespace(o.ID) || cluster.IsCRD(o.ID) }

// A harm is a way in which data is lost.
type harm int

const (
	dataDeleted harm = iota
	dataRecreated
	// dataLeft means that the object stays, and its workload gets a new one.
	dataLeft
	// unseenDeleted means that an owner deletes objects which are not in the render.
	unseenDeleted
	// dataUnseen means that the object's owner turns to files that are not rendered, and prunes it if they lack it.
	dataUnseen
)

// A loss is a change that needs approval however small it is.
type loss struct {
	delta.Change
	harm harm
}

// losses goes by the eventual effects, since no later change would show what a suspended owner does when it resumes.
func losses(c *change.Comparison, checks v1alpha1.Checks) (lost []loss) {
	// A run has refused a plan whose selectors are wrong.
	protected, _ := CompileProtected(checks.Protect)
	for _, change := range c.Delta.Changes {
		effect := change.Eventual()
		switch {
		case change.Old == nil:
		case follow.ToolOf(change.Old.ID) != "" && deletesUnseen(c, change):
			lost = append(lost, loss{change, unseenDeleted})
		case !effect.Destroys() && effect != delta.Orphan, !protected.holdsData(c.Before, change.Old, effect):
		case effect == delta.Delete:
			lost = append(lost, loss{change, dataDeleted})
		case effect == delta.Recreate:
			lost = append(lost, loss{change, dataRecreated})
		case !isContainer(change.Old) && isReplaced(c, change):
			lost = append(lost, loss{change, dataLeft})
		}
	}
	for _, dir := range c.Unseen {
		was, now := c.Before.Owner(dir), c.After.Owner(dir)
		if was.Generates || was.SyncsSame(now) {
			continue
		}
		for _, o := range c.Before.Objects(dir) {
			if now.Keeps(o.Owned(), owner.Pruned) == "" && protected.holdsData(c.Before, o, delta.Delete) {
				lost = append(lost, loss{delta.Change{Old: o}, dataUnseen})
			}
		}
	}
	return lost
}

// deletesUnseen reports whether an owner that has no directory deletes its objects.
func deletesUnseen(c *change.Comparison, change delta.Change) bool {
	if change.Eventual() == delta.None || change.Eventual() == delta.Orphan || c.Before.Shows(change.Old) {
		return false
	}
	was := c.Before.AsOwner(change.Old)
	if change.Eventual().Destroys() {
		return was.Keeps(owner.Object{}, owner.OwnerDeleted) == ""
	}
	return was.Reinstall(c.After.AsOwner(change.New)) != ""
}

// isReplaced reports whether the change gives an orphan's workload another object in its place.
func isReplaced(c *change.Comparison, orphan delta.Change) bool {
	old, dir := orphan.Old, c.Before.Twin(orphan.Old.Dir())
	return slices.ContainsFunc(c.Delta.Changes, func(other delta.Change) bool {
		switch {
		case other.New == nil || c.After.Home(other.New.Dir()) != c.Before.Home(old.Dir()):
			return false
		case other.Old == nil:
			sameKind := other.New.ID.Group == old.ID.Group && other.New.ID.Kind == old.ID.Kind
			return sameKind && (other.New.ID.Name == old.ID.Name || orphan.Cause == delta.Reinstalled && other.New.Dir() == dir)
		default:
			return other.Cluster == orphan.Cluster && other.Namespace == orphan.Namespace && switchesClaim(other, old)
		}
	})
}

// switchesClaim reports whether a workload gives up a claim for one that it did not use before.
func switchesClaim(workload delta.Change, claim *delta.Object) bool {
	claims := func(o *delta.Object) (names []string) {
		for _, need := range podNeeds(o, "") {
			if need.ID.Kind == claim.ID.Kind {
				names = append(names, need.ID.Name)
			}
		}
		return names
	}
	if !mentions(workload.Old, claim.ID.Name) {
		return false
	}
	was, now := claims(workload.Old), claims(workload.New)
	return slices.Contains(was, claim.ID.Name) && !slices.Contains(now, claim.ID.Name) &&
		slices.ContainsFunc(now, func(name string) bool { return !slices.Contains(was, name) })
}

func judgeLosses(s Subject) (found []finding.Finding, _ error) {
	for _, l := range losses(s.Comparison, s.Spec.Checks) {
		// A gap says already that its objects are not known.
		if l.Old.Unreadable || l.harm == dataUnseen {
			continue
		}
		f := about(s.Before, l.Old, finding.DataLoss, finding.Warning)
		f.Message, f.Remedy = l.describe(s.Before.Owner(l.Old.Dir()))
		if l.Deferred != "" {
			f.Message = "nothing happens yet (" + l.Why + "), but later " + f.Message
		} else if l.Why != "" {
			f.Message += " (" + l.Why + ")"
		}
		found = append(found, f)
	}
	return found, nil
}

func (l loss) describe(by owner.Owner) (message, remedy string) {
	stake := "with its data"
	switch _, builtIn := l.Old.ID.Namespaced(); {
	case cluster.IsNamespace(l.Old.ID):
		stake = "with everything in it"
	case cluster.IsCRD(l.Old.ID):
		stake = "with every object of its kind"
	case l.Old.ID.Kind == "PersistentVolumeClaim" && builtIn:
		stake = "with its data, unless its volume's reclaim policy is Retain"
	case l.Old.ID.Kind == "PersistentVolume" && builtIn && retains(l.Old):
		stake = "as an object, while its storage is retained"
	case !builtIn:
		stake = "with whatever data its operator does not keep"
	}
	spare := "to keep it, " + by.HowToSpare(l.Cause == delta.OwnerGoes) + " in an earlier commit"
	if l.Cause == delta.Contained {
		spare = "to keep it, keep what it goes with"
	}
	switch {
	case l.harm == unseenDeleted:
		return "all that it applies is deleted, and the render does not show what that is", "look at what it has in the cluster before you approve"
	case l.harm == dataLeft:
		return "it stays behind, and its workload starts again with an empty one", "copy the data over, or keep the name and the namespace"
	case l.harm == dataRecreated:
		return "it is deleted " + stake + ", and made again", spare
	case isStatefulSet(l.Old.ID) && !deletesClaims(l.Old):
		return "it is deleted, and nothing uses its claims any more", spare
	default:
		return "it is deleted " + stake, spare
	}
}

// retains reports whether a PersistentVolume's storage outlives it. That is the default for one that is not provisioned.
func retains(volume *delta.Object) bool {
	root, _ := volume.Root()
	return cmp.Or(root.Text("spec", "persistentVolumeReclaimPolicy"), "Retain") == "Retain"
}

// about begins a new finding about one of a view's objects.
func about(v *cluster.View, o *delta.Object, code finding.Code, severity finding.Severity) finding.Finding {
	return finding.Finding{Code: code, Severity: severity, New: true, Cluster: v.Cluster(o.Dir()), Target: o.Dir(), Object: o.ID}
}
