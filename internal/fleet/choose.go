package fleet

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/glob"
	"renderplan.dev/renderplan/internal/base/limit"
	"renderplan.dev/renderplan/internal/base/phrase"
	"renderplan.dev/renderplan/internal/change/cluster"
	"renderplan.dev/renderplan/internal/change/sourcemap"
	"renderplan.dev/renderplan/internal/follow"
	"renderplan.dev/renderplan/internal/follow/owner"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
	"renderplan.dev/renderplan/internal/source/trace"
)

// A Catalog tells which output directories people mean by a name. It may hold several renders, so that a name means the same in all.
type Catalog struct {
	units    []Unit
	clusters cluster.Aliases
}

// CatalogOf lists the units of the renders.
func CatalogOf(renders ...*Render) Catalog {
	c := Catalog{clusters: cluster.Aliases{}}
	for _, r := range renders {
		c.units = append(c.units, r.Units...)
		for into, e := range r.entries {
			if argo := r.plan.Targets[e.Entry].Spec.ArgoCD; argo != nil {
				c.clusters.Add(into, argo.Clusters)
			}
		}
	}
	return c
}

// WithPublished adds the directories of published files, of which only the source is known.
func (c Catalog) WithPublished(files []string, sources sourcemap.Map) Catalog {
	dirs := slices.AppendSeq(phrase.Each(files, path.Dir), maps.Keys(sources.Directories))
	slices.Sort(dirs)
	c.units = slices.Clip(c.units)
	for _, dir := range slices.Compact(dirs) {
		c.units = append(c.units, Unit{ID: sources.Directories[dir].Source, Dir: dir, Cluster: sources.Directories[dir].Cluster})
	}
	return c
}

// Resolve returns patterns for Unit.Matches. One that matches a unit stays, and any other becomes the directories that it means.
func (c Catalog) Resolve(patterns []glob.Pattern) (resolved []glob.Pattern, err error) {
	for _, p := range patterns {
		if c.has(p) {
			resolved = append(resolved, p)
			continue
		}
		dirs := c.find(p)
		if len(dirs) == 0 {
			return nil, c.unknown("--target ", p)
		}
		for _, dir := range dirs {
			resolved = append(resolved, glob.Literal(dir))
		}
	}
	return resolved, nil
}

func (c Catalog) has(p glob.Pattern) bool {
	return slices.ContainsFunc(c.units, func(u Unit) bool { return u.Matches([]glob.Pattern{p}) })
}

// Named returns the directories that a name means, which is neither an output directory nor a target's source.
func (c Catalog) Named(name string) ([]string, error) {
	p := glob.Literal(name)
	if dirs := c.find(p); len(dirs) > 0 {
		return dirs, nil
	}
	return nil, c.unknown("", p)
}

// find returns the directories of the followed objects that have a matching name, path or destination, and of all that they lead to.
// If there is none, it takes the units that read a matching file.
func (c Catalog) find(p glob.Pattern) []string {
	found := map[string]bool{}
	for _, means := range []func(Unit) bool{
		func(u Unit) bool {
			return slices.ContainsFunc(c.names(u), func(name string) bool { _, ok := p.Match(name); return ok }) || slices.ContainsFunc(u.paths(), p.Covers)
		},
		func(u Unit) bool {
			// A generator reads the files of all the Applications that it makes.
			return u.ID.Kind != follow.ApplicationSet && slices.ContainsFunc(u.Trace.Reads, func(r trace.Read) bool { return r.Content != "" && !r.Dir && p.Covers(r.Path) })
		},
	} {
		for _, u := range c.units {
			if u.Dir != "" && means(u) {
				found[u.Dir] = true
			}
		}
		if len(found) > 0 {
			break
		}
	}
	for before := 0; before != len(found); {
		before = len(found)
		for _, u := range c.units {
			if found[u.Parent] {
				found[u.Dir] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(found))
}

// names are the ways in which people and our own reports call a followed unit, and the cluster that it is applied to.
func (c Catalog) names(u Unit) []string {
	id := manifest.ID{Kind: u.ID.Kind, Namespace: u.ID.Namespace, Name: u.ID.Name}
	if u.Lead != nil {
		id = u.Lead.ID
	}
	if id.Kind == "" {
		return nil
	}
	full := path.Join(id.Namespace, id.Name)
	names := []string{id.Name, full, id.String(), path.Clean(u.ID.String())}
	for _, kind := range []string{id.Kind, strings.ToLower(id.Kind)} {
		names = append(names, kind+"/"+id.Name, kind+"/"+full)
	}
	if to := c.destination(u); to != "" {
		names = append(names, to, path.Join(u.Cluster, to))
	}
	return names
}

// destination is "" for the entry's own cluster.
func (c Catalog) destination(u Unit) string {
	if u.Lead == nil || follow.ToolOf(u.Lead.ID) == "" {
		return ""
	}
	roots, err := yamltext.ParseObject(u.Lead.Text, limit.Default())
	if err != nil {
		return ""
	}
	return c.clusters.Name(u.Cluster, owner.Of(u.Lead.ID, roots[0]).Destination)
}

// paths are the directories and files that a followed object names as its source.
func (u Unit) paths() []string {
	if u.Lead == nil {
		return nil
	}
	return slices.DeleteFunc(append([]string{u.Lead.Reach.Dir}, u.Lead.Reach.Files...), func(name string) bool { return name == "" })
}

// unknown is the error for a name that means nothing. It tells of the failures that may hide what was meant.
func (c Catalog) unknown(flag string, p glob.Pattern) error {
	distances, failed := map[string]int{}, map[string]Unit{}
	for _, u := range c.units {
		for _, name := range slices.Concat([]string{u.Cluster, u.Dir, u.ID.Dir, u.ID.Name, c.destination(u)}, u.paths()) {
			if name != "" && name != "." {
				// A part of a name is nearer than any misspelling.
				if distances[name] = levenshtein.ComputeDistance(p.String(), name); strings.Contains(name, p.String()) {
					distances[name] -= math.MaxInt32
				}
			}
		}
		if _, known := failed[u.Name()]; u.State == Failed && !u.Preview && !known {
			failed[u.Name()] = u
		}
	}
	nearest := slices.SortedFunc(maps.Keys(distances), func(a, b string) int { return cmp.Or(cmp.Compare(distances[a], distances[b]), cmp.Compare(a, b)) })
	hint := ""
	if len(nearest) > 0 {
		hint = "; the nearest are " + strings.Join(nearest[:min(3, len(nearest))], ", ")
	}
	return errors.Join(
		fault.New(fault.InvalidTarget, "%s%s matches no cluster, no followed object's name, and no directory from the top of the repository or the output%s", flag, p, hint),
		Failures(slices.SortedFunc(maps.Values(failed), func(a, b Unit) int { return cmp.Compare(a.Name(), b.Name()) })))
}

// Resolve is Catalog.Resolve for sides that are yet to be rendered. It builds no more of them than it takes, and counts those builds.
func (b *Builder) Resolve(ctx context.Context, patterns []glob.Pattern, sides ...Side) (resolved []glob.Pattern, builds int, err error) {
	if len(patterns) == 0 {
		return nil, 0, nil
	}
	look := func(only []glob.Pattern, withCharts bool) (Catalog, error) {
		renders := make([]*Render, len(sides))
		for i, side := range sides {
			side.Only, side.Postpone = only, func(string, string) bool { return !withCharts }
			var err error
			if renders[i], err = b.Render(ctx, side.Plan, side.Input); err != nil {
				return Catalog{}, err
			}
			builds += renders[i].Builds
		}
		return CatalogOf(renders...), nil
	}
	c, err := look(patterns, false)
	if err != nil || !slices.ContainsFunc(patterns, func(p glob.Pattern) bool { return !c.has(p) }) {
		return patterns, builds, err
	}
	if c, err = look(nil, false); err != nil {
		return nil, builds, err
	}
	// An output directory may belong to an object that a chart installs.
	if slices.ContainsFunc(patterns, func(p glob.Pattern) bool {
		return !c.has(p) && len(c.find(p)) == 0 && slices.ContainsFunc(c.units, func(u Unit) bool { return u.State == Deferred && p.Leads(u.Cluster) })
	}) {
		if c, err = look(nil, true); err != nil {
			return nil, builds, err
		}
	}
	resolved, err = c.Resolve(patterns)
	return resolved, builds, err
}
