package fleet

import (
	"maps"
	"path"
	"slices"
	"strings"

	"renderplan.dev/renderplan/internal/base/distinct"
	"renderplan.dev/renderplan/internal/base/glob"
	"renderplan.dev/renderplan/internal/base/limit"
	"renderplan.dev/renderplan/internal/change"
	"renderplan.dev/renderplan/internal/change/cluster"
	"renderplan.dev/renderplan/internal/follow"
	"renderplan.dev/renderplan/internal/follow/owner"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
	"renderplan.dev/renderplan/internal/source/trace"
)

// A Catalog tells which output directories people mean by a name. It holds a render and what
// that is compared with, so that a name means the same on both sides.
type Catalog struct {
	head  *Render
	parts []part
}

// A part is an output directory on one side, with all that it may be called by.
type part struct {
	dir, parent, cluster string
	source               manifest.UnitID
	// owner is zero unless a followed object applies the directory. destination is "" for the entry's own cluster.
	owner       manifest.ID
	destination string
	// paths are what the owner names as its source. A published owner that is repointed names the output.
	paths []string
	// reads are what its build read.
	reads  []trace.Read
	inHead bool
}

// CatalogOf lists the units of a render, and of its merge base if it has one.
func CatalogOf(head *Render) Catalog {
	c := Catalog{head: head}
	for _, r := range []*Render{head, head.base} {
		if r == nil {
			continue
		}
		clusters := r.clusterAliases()
		for _, u := range r.Units {
			p := part{dir: u.Dir, parent: u.Parent, cluster: u.Cluster, source: u.ID, owner: u.ID.Owner(), reads: u.Trace.Reads, inHead: r == head}
			if lead := u.Lead; lead != nil {
				p.owner, p.paths = lead.ID, lead.Reach.Paths()
				// The text is one that a build has written.
				if roots, _ := yamltext.ParseObject(lead.Text, limit.Default()); len(roots) > 0 {
					p.destination = clusters.Name(u.Cluster, owner.Of(lead.ID, roots[0]).Destination)
				}
			}
			c.parts = append(c.parts, p)
		}
	}
	return c
}

// WithPublished adds the directories of an output, and those that its objects would have if they were followed.
func (c Catalog) WithPublished(v *cluster.View) Catalog {
	c.parts = slices.Clip(c.parts)
	clusters := c.head.clusterAliases()
	for _, dir := range v.Dirs() {
		source := v.Source(dir)
		c.parts = append(c.parts, part{dir: dir, cluster: source.Cluster, source: source.Source, owner: v.Owner(dir).ID})
		for _, o := range v.Objects(dir) {
			for _, applied := range v.MayApply(o) {
				by := v.AsOwner(o)
				c.parts = append(c.parts, part{
					dir: applied, parent: dir, cluster: source.Cluster, source: source.Source.AppliedBy(by.ID),
					owner: by.ID, destination: clusters.Name(source.Cluster, by.Destination),
					paths: follow.ReachOf(by.ID, by.Root.Get("spec"), c.head.plan.SourceURLs()).Paths(),
				})
			}
		}
	}
	return c
}

// liesIn reports whether the pattern matches the part's output directory or its target's path, or a directory above.
func (p part) liesIn(pattern glob.Pattern) bool {
	return change.Chosen([]glob.Pattern{pattern}, p.dir, p.source)
}

// isCalled takes the ways in which people and our own reports name a followed object.
func (p part) isCalled(pattern glob.Pattern) bool {
	id := p.owner
	if id.Kind == "" {
		return false
	}
	full := path.Join(id.Namespace, id.Name)
	names := []string{id.Name, full, id.String(), path.Clean(p.source.String())}
	for _, kind := range []string{id.Kind, strings.ToLower(id.Kind)} {
		names = append(names, kind+"/"+id.Name, kind+"/"+full)
	}
	return matchesAny(pattern, names...)
}

func (p part) goesTo(pattern glob.Pattern) bool {
	return p.destination != "" && matchesAny(pattern, p.destination, path.Join(p.cluster, p.destination))
}

func (p part) syncs(pattern glob.Pattern) bool { return slices.ContainsFunc(p.paths, pattern.Covers) }

func (p part) readsFrom(pattern glob.Pattern) bool {
	// A generator reads the files of all the Applications that it makes.
	return p.owner.Kind != follow.ApplicationSet &&
		slices.ContainsFunc(p.reads, func(r trace.Read) bool { return r.Content != "" && !r.Dir && pattern.Covers(r.Path) })
}

func matchesAny(pattern glob.Pattern, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { _, ok := pattern.Match(name); return ok })
}

// A test is one of the ways in which a pattern may mean a part.
type test func(part, glob.Pattern) bool

func (c Catalog) has(pattern glob.Pattern, means test) bool {
	return slices.ContainsFunc(c.parts, func(p part) bool { return means(p, pattern) })
}

// find returns the directories, sorted, of the followed objects that have a matching name, destination or path, and of all that they lead to.
func (c Catalog) find(pattern glob.Pattern) []string {
	found := map[string]bool{}
	for _, p := range c.parts {
		if p.isCalled(pattern) || p.goesTo(pattern) || p.syncs(pattern) {
			found[p.dir] = true
		}
	}
	for before := 0; before != len(found); {
		before = len(found)
		for _, p := range c.parts {
			if found[p.parent] {
				found[p.dir] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(found))
}

// hiding returns the failed units that may lead to more of what a pattern means.
// An entry has no more if the pattern is an output directory that it has given already, or is just the name of one of its objects.
func (c Catalog) hiding(pattern glob.Pattern) (units []Unit) {
	isDirectory, settled := c.has(pattern, part.liesIn), map[string]bool{}
	isName := !isDirectory && !c.has(pattern, func(p part, name glob.Pattern) bool { return p.goesTo(name) || p.syncs(name) && !p.isCalled(name) })
	for _, p := range c.parts {
		if p.inHead && pattern.IsLiteral() && (p.dir == pattern.String() || isName && p.isCalled(pattern)) && !c.isBlocked(p.dir) {
			settled[p.cluster] = true
		}
	}
	return slices.DeleteFunc(c.failed(), func(u Unit) bool {
		isLeaf := u.Cluster == "" || u.Lead != nil && u.Lead.Reach.FetchesLast
		return isLeaf || settled[u.Cluster] || isDirectory && !pattern.Leads(u.Cluster)
	})
}

func (c Catalog) isBlocked(dir string) bool {
	return slices.ContainsFunc(c.head.Units, func(u Unit) bool { return u.State == Blocked && u.Dir == dir })
}

// failed returns the units that fail, and those that did in the merge base.
func (c Catalog) failed() []Unit {
	units := slices.Collect(c.head.In(Failed))
	if base := c.head.base; base != nil {
		units = append(units, (&Pair{Head: c.head, Base: base}).mended(nil)...)
	}
	return units
}

// readers returns the directories whose builds read a matching file.
func (c Catalog) readers(pattern glob.Pattern) (dirs []string) {
	for _, p := range c.parts {
		if p.readsFrom(pattern) {
			dirs = append(dirs, p.dir)
		}
	}
	return distinct.Of(dirs)
}

// untraceable returns the published directories that the render lacks, in the entries that repoint. Nothing records their paths in the source.
func (c Catalog) untraceable() (dirs []string) {
	stays := map[string]bool{}
	for _, p := range c.parts {
		stays[p.dir] = stays[p.dir] || p.inHead
	}
	for _, p := range c.parts {
		if e := c.head.entries[p.cluster]; c.head.base == nil && !stays[p.dir] && (e == nil || e.repoints) {
			dirs = append(dirs, p.dir)
		}
	}
	return dirs
}

// clusterAliases are the names that the plan knows to mean one cluster.
func (r *Render) clusterAliases() cluster.Aliases {
	aliases := cluster.Aliases{}
	for _, u := range r.Units {
		if argo := r.plan.Targets[u.Entry].Spec.ArgoCD; argo != nil && !u.ID.Followed() {
			aliases.Add(u.Cluster, argo.Clusters)
		}
	}
	return aliases
}
