package live

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/limit"
	"renderplan.dev/renderplan/internal/base/phrase"
	"renderplan.dev/renderplan/internal/change/delta"
	"renderplan.dev/renderplan/internal/fleet"
	"renderplan.dev/renderplan/internal/follow"
	"renderplan.dev/renderplan/internal/follow/owner"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/finding"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
	"renderplan.dev/renderplan/internal/plan"
)

// requests is how many objects are asked about at once.
const requests = 8

// A Result is what the cluster would do with a render.
type Result struct {
	// Delta has the cluster's objects on its old side.
	Delta    *delta.Delta
	Findings []finding.Finding
	// Gaps are the directories that were not compared.
	Gaps []finding.Gap
	// Compared counts the objects that were dry-run, and Moving those among them that the move to the output would repoint.
	Compared, Moving int
}

// A directory is a unit that the cluster applies.
type directory struct {
	fleet.Unit
	// owner has the rules by which it is applied. live is nil if no Kustomization or Application of the cluster applies it yet.
	owner owner.Owner
	live  *liveOwner
	// substituted is set if the render has done Flux's substitution, but for the variables that only the cluster has.
	substituted bool
	variables   *variables
	// unknown is set if its variables could not be read.
	unknown bool
}

// A comparison is the work on one render.
type comparison struct {
	*Cluster
	limits limit.Limits
	owners []*liveOwner
	// units are all of the render's. rendered has the objects of the directories, by where they land.
	units    []fleet.Unit
	rendered map[manifest.ID]manifest.Rendered
	// cover is set once the variables are read.
	cover cover

	mutex       sync.Mutex
	result      Result
	differences []difference
}

// Compare dry-runs the units as their owners would apply them, and looks for what those would prune.
// chosen says which of them to report on. They must be meant for one cluster.
func (c *Cluster) Compare(ctx context.Context, p *plan.Plan, units []fleet.Unit, chosen func(fleet.Unit) bool, limits limit.Limits) (Result, error) {
	k := &comparison{Cluster: c, limits: limits, rendered: map[manifest.ID]manifest.Rendered{}}
	cluster, err := onlyCluster(slices.DeleteFunc(slices.Clone(units), func(u fleet.Unit) bool { return !chosen(u) }))
	if err != nil {
		return Result{}, err
	}
	k.units = slices.DeleteFunc(slices.Clone(units), func(u fleet.Unit) bool { return u.Cluster != cluster || u.Cluster == "" && !chosen(u) })
	if k.owners, err = c.owners(ctx); err != nil {
		return Result{}, err
	}
	dirs, err := k.directories(p, chosen)
	if err != nil {
		return Result{}, err
	}
	for _, d := range dirs {
		k.noteOwner(p, d)
		if d.variables, err = k.variablesOf(ctx, d); err != nil {
			k.gap(d.Unit, finding.Unfollowed, true, err.Error())
			d.unknown = true
		}
	}
	k.cover = coverOf(dirs)
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(requests)
	for _, d := range dirs {
		for _, o := range d.Objects {
			if !d.unknown {
				group.Go(func() error { return k.dryRun(running, d, o) })
			}
		}
	}
	var result Result
	if err = group.Wait(); err == nil {
		result, err = k.finish(ctx, dirs)
	}
	if err != nil {
		// A request's error has the object's name.
		return Result{}, fault.Reworded(err, k.cover.Replace(err.Error()))
	}
	return result, nil
}

func onlyCluster(units []fleet.Unit) (string, error) {
	var clusters []string
	for _, u := range units {
		clusters = append(clusters, u.Root())
	}
	if clusters = slices.Compact(slices.Sorted(slices.Values(clusters))); len(clusters) == 0 {
		return "", fault.New(fault.InvalidTarget, "the plan has no target to compare")
	}
	if len(clusters) > 1 && slices.ContainsFunc(units, func(u fleet.Unit) bool { return u.Cluster != "" }) {
		return "", fault.New(fault.InvalidTarget, "the plan renders %s, and --live asks one cluster: choose with --target", phrase.List(clusters, 5))
	}
	return units[0].Cluster, nil
}

// directories finds the owner of each unit, and records where its objects land. It returns those to report on.
func (k *comparison) directories(p *plan.Plan, chosen func(fleet.Unit) bool) (dirs []*directory, _ error) {
	for _, u := range k.units {
		if u.State != fleet.Built || u.Preview {
			if chosen(u) {
				k.passOver(u)
			}
			continue
		}
		d := &directory{Unit: u}
		switch target := p.Targets[u.Entry]; {
		case u.Lead != nil:
			roots, err := yamltext.Parse(u.Lead.Text, k.limits)
			if err != nil {
				return nil, err
			}
			d.owner, d.live, d.substituted = owner.Of(u.Lead.ID, roots[0]), ownerNamed(k.owners, u.Lead.ID), !target.Repoints()
		case target.Spec.ArgoCD != nil:
			d.owner = owner.Assumed(follow.ArgoCD, cmp.Or(target.Spec.ArgoCD.Namespace, "argocd"))
		default:
			d.owner = owner.Assumed(follow.Flux, "")
		}
		if u.Lead == nil {
			if d.live = ownerOfMost(k.owners, u.Objects); d.live != nil {
				d.owner = d.live.Owner
			}
		}
		if u.ID.Spoke != "" || d.owner.Destination != "" && !isHere(p.Targets[u.Entry], d.owner) {
			if chosen(u) {
				k.gap(u, finding.Unfollowed, false, "it is applied to another cluster, "+cmp.Or(d.owner.Destination, u.ID.Spoke))
			}
			continue
		}
		for _, o := range u.Objects {
			k.rendered[k.lands(d, o.ID)] = o
		}
		if chosen(u) {
			dirs = append(dirs, d)
		}
	}
	return dirs, nil
}

// isHere reports whether the plan says that an Application's destination is the cluster that Argo CD runs in.
func isHere(t plan.Target, app owner.Owner) bool {
	if t.Spec.ArgoCD == nil {
		return false
	}
	for _, c := range t.Spec.ArgoCD.Clusters {
		server := owner.ServerName(c.Server)
		if (c.Name == app.Destination || server == app.Destination) && (c.InCluster || server == "kubernetes.default.svc") {
			return true
		}
	}
	return false
}

func (k *comparison) lands(d *directory, id manifest.ID) manifest.ID {
	_, namespaced, err := k.resource(manifest.ID{Group: id.Group, Kind: id.Kind})
	return d.owner.Lands(id, namespaced || err != nil)
}

// passOver reports a unit that has nothing to dry-run.
func (k *comparison) passOver(u fleet.Unit) {
	switch {
	case u.IsGap():
		k.gap(u, finding.Reason(u.State), u.State == fleet.Failed, u.Err.Error())
	case u.Lead != nil && u.Lead.ID.Kind == follow.ApplicationSet:
		k.noteUnknownApplications(u)
	default:
		k.gap(u, finding.Unfollowed, false, "it is a preview, and its controller goes on installing it from its own source")
	}
}

func (k *comparison) gap(u fleet.Unit, reason finding.Reason, touched bool, message string) {
	k.result.Gaps = append(k.result.Gaps, finding.Gap{Target: u.Dir, Reason: reason, Message: message, Touched: touched, Fails: u.State == fleet.Failed})
}

func (k *comparison) note(u fleet.Unit, f finding.Finding) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	f.New, f.Cluster, f.Target = true, u.Cluster, u.Dir
	f.Object, f.Field = k.cover.id(f.Object), k.cover.Replace(f.Field)
	k.result.Findings = append(k.result.Findings, f)
}

// noteUnknownApplications names the Applications that a set has generated in the cluster, and does not generate in the render.
func (k *comparison) noteUnknownApplications(set fleet.Unit) {
	for _, app := range k.owners {
		generated := app.ID.Namespace == set.Lead.ID.Namespace && slices.ContainsFunc(app.Root.Elements("metadata", "ownerReferences"), func(ref *yamltext.Node) bool {
			return ref.Text("kind") == follow.ApplicationSet && ref.Text("name") == set.Lead.ID.Name
		})
		if generated && !slices.ContainsFunc(set.Objects, func(o manifest.Rendered) bool { return o.ID.Name == app.ID.Name }) {
			k.gap(fleet.Unit{Dir: set.Cluster + "/" + follow.Dir(app.ID)}, finding.Unfollowed, true,
				fmt.Sprintf("%s has generated it in the cluster, and not in the render: it is about to be deleted, or argocd.clusters lacks its cluster", set.Lead.ID))
		}
	}
}

// noteOwner warns of a pause that the tree does not show. Under repoint it would not hold back an edit of the objects that the owner applies.
func (k *comparison) noteOwner(p *plan.Plan, d *directory) {
	if d.live == nil || !p.Targets[d.Entry].Repoints() || !slices.ContainsFunc(d.Objects, func(o manifest.Rendered) bool { return follow.SourceFields(o.ID.Kind) != nil }) {
		return
	}
	if paused(d.live.Owner) && (d.Lead == nil || !paused(d.owner)) {
		k.note(d.Unit, finding.Finding{Code: finding.Uncertain, Severity: finding.Warning, Object: d.live.ID,
			Message: "it is suspended or synced by hand, and the tree does not say so: after a move, an edit of an object that it applies would take effect all the same",
			Remedy:  "say so in its manifest, and have that in the tree"})
	}
}

func paused(o owner.Owner) bool {
	automated := o.Root.Get("spec", "syncPolicy", "automated")
	return o.Suspended || o.Tool() == follow.ArgoCD && (automated == nil || automated.Text("enabled") == "false")
}
