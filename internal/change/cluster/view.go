// Package cluster shows one side of a comparison as its clusters get it: which
// object applies each directory, and where each object lands. It works from files
// and a source map alone, so a published output and a render give the same answers.
package cluster

import (
	"cmp"
	"strings"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/internal/base/subpath"
	"renderplan.dev/renderplan/internal/change/delta"
	"renderplan.dev/renderplan/internal/change/sourcemap"
	"renderplan.dev/renderplan/internal/follow/owner"
	"renderplan.dev/renderplan/internal/manifest"
)

// A Place is the identity of an object in a cluster.
type Place struct {
	// Cluster is "" for an ordinary target, the entry's `into` for its own cluster, and `into/NAME` for another.
	Cluster string
	// ID has no version, and the namespace that the object lands in.
	ID manifest.ID
}

// A Destination is one way in which the owners of an entry name a cluster.
type Destination struct{ Into, Name string }

// Aliases give the one name of a cluster that has several. It is "" for the entry's own.
type Aliases map[Destination]string

// Add notes the clusters that the plan lists for the entry with this `into`.
func (a Aliases) Add(into string, clusters []v1alpha1.ArgoCDCluster) {
	for _, c := range clusters {
		name, server := c.Name, owner.DestinationOf(c.Server)
		if c.InCluster || server == "" {
			name = ""
		}
		a[Destination{into, c.Name}], a[Destination{into, server}] = name, name
	}
}

// Name is the one name of the cluster that an owner in the entry with this `into` has as its destination.
func (a Aliases) Name(into, destination string) string {
	if alias, known := a[Destination{into, destination}]; known {
		return alias
	}
	return destination
}

// A View works out what it is asked, and remembers it. It is not safe for concurrent use.
type View struct {
	*delta.Side
	sources map[string]sourcemap.Directory
	aliases Aliases
	// twin is the other side, and twinDirs has its name for each directory that continues.
	twin     *View
	twinDirs map[string]string
	// intos has the present `into` of each entry that goes on.
	intos map[string]string

	// homes has the directories that hold objects, by Home.
	homes    map[string][]string
	entries  map[string]*entry
	holdings map[string]*holding
	catalog  *catalog
	places   map[string]map[manifest.ID][]*delta.Object
}

// Views returns both sides of a delta. successors is that of a sourcemap.Matching.
func Views(d *delta.Delta, published, rendered sourcemap.Map, successors map[string]string, aliases Aliases) (before, after *View) {
	old, next := d.Sides()
	before, after = newView(old, published, aliases), newView(next, rendered, aliases)
	before.twin, after.twin = after, before
	for _, source := range rendered.Directories {
		after.intos[source.Cluster] = source.Cluster
	}
	for dir, successor := range successors {
		if successor == "" {
			continue
		}
		before.twinDirs[dir], after.twinDirs[successor] = successor, dir
		if from, to := before.sources[dir].Cluster, after.sources[successor].Cluster; from != "" && to != "" {
			before.intos[from] = to
		}
	}
	return before, after
}

func newView(side *delta.Side, sources sourcemap.Map, aliases Aliases) *View {
	return &View{
		Side: side, sources: sources.Directories, aliases: aliases, twinDirs: map[string]string{}, intos: map[string]string{},
		holdings: map[string]*holding{}, places: map[string]map[manifest.ID][]*delta.Object{},
	}
}

// Twin returns the other side's name for a directory, or "" if the directory is only on this side.
func (v *View) Twin(dir string) string { return v.twinDirs[dir] }

// Source is what the source map has for a directory.
func (v *View) Source(dir string) sourcemap.Directory { return v.sources[dir] }

// Followed reports whether a directory belongs to a followed entry. One that the plan no longer
// has does not count: nothing is known of what becomes of its cluster.
func (v *View) Followed(dir string) bool { return v.intos[v.sources[dir].Cluster] != "" }

// Home is the cluster of a directory's owner. Both sides call it by the entry's present `into`.
func (v *View) Home(dir string) string {
	into := v.sources[dir].Cluster
	return cmp.Or(v.intos[into], into)
}

// Cluster is the one that a directory's objects land in.
func (v *View) Cluster(dir string) string {
	home := v.Home(dir)
	name := v.aliases.Name(home, v.Owner(dir).Destination)
	if name == "" {
		return home
	}
	return home + "/" + name
}

// Place tells where one of the view's objects lands.
func (v *View) Place(o *delta.Object) Place {
	return Place{v.Cluster(o.Dir()), v.Owner(o.Dir()).Lands(o.ID, v.Namespaced(o))}
}

// In lists the objects that land in a cluster, or for "" those of all ordinary targets.
func (v *View) In(cluster string) (objects []*delta.Object) {
	if v.homes == nil {
		v.homes = map[string][]string{}
		for _, dir := range v.Dirs() {
			v.homes[v.Home(dir)] = append(v.homes[v.Home(dir)], dir)
		}
	}
	// Only the owners of the cluster's own entry are read.
	for home, dirs := range v.homes {
		if home != cluster && (home == "" || !subpath.Within(cluster, home)) {
			continue
		}
		for _, dir := range dirs {
			if v.Cluster(dir) == cluster {
				objects = append(objects, v.Objects(dir)...)
			}
		}
	}
	return objects
}

// At lists the objects that land in one place. There are several if several owners apply it.
func (v *View) At(place Place) (objects []*delta.Object) {
	// Objects are filed without their namespace, which for a custom kind may take a CRD to tell.
	name := func(id manifest.ID) manifest.ID {
		id.Version, id.Namespace = "", ""
		return id
	}
	byName, listed := v.places[place.Cluster]
	if !listed {
		byName = map[manifest.ID][]*delta.Object{}
		for _, o := range v.In(place.Cluster) {
			byName[name(o.ID)] = append(byName[name(o.ID)], o)
		}
		v.places[place.Cluster] = byName
	}
	for _, o := range byName[name(place.ID)] {
		if v.Place(o) == place {
			objects = append(objects, o)
		}
	}
	return objects
}

// Certain reports whether two objects with this place are one. A variable may give each another name, and the API server does so with a generated one.
func (p Place) Certain() bool {
	return p.Cluster != "" && !p.ID.Generated && p.ID.Kind != "" && !strings.Contains(p.ID.Namespace+"/"+p.ID.Name, "${")
}
