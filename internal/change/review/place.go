package review

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"renderplan.dev/renderplan/internal/base/distinct"
	"renderplan.dev/renderplan/internal/base/phrase"
	"renderplan.dev/renderplan/internal/change"
	"renderplan.dev/renderplan/internal/change/cluster"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/finding"
)

// An Owner is what applies the objects of one followed output directory.
type Owner struct {
	Cluster string
	// Object is zero for an entry directory that no known object applies.
	Object manifest.ID
	// Parent is the output directory that holds Object.
	Parent string
}

// OwnersOf finds the owners of the directories that have changes or new findings, and those that apply them in turn.
func OwnersOf(c *change.Comparison, findings []finding.Finding) map[string]Owner {
	owners := map[string]Owner{}
	add := func(side *cluster.View, dir string) {
		for side != nil && side.Followed(dir) && owners[dir].Cluster == "" {
			owner := Owner{Cluster: side.Cluster(dir)}
			if id := side.Owner(dir).ID; id.Name != "" {
				owner.Object = id
			} else if !side.IsEntry(dir) {
				return
			}
			if object := side.OwnerObject(dir); object != nil && !side.IsEntry(dir) {
				owner.Parent = object.Dir()
			}
			owners[dir], dir = owner, owner.Parent
		}
	}
	for _, changed := range c.Delta.Changes {
		if changed.New != nil {
			add(c.After, changed.New.Dir())
		}
	}
	for _, changed := range c.Delta.Changes {
		if changed.New == nil {
			add(c.Before, changed.Old.Dir())
		}
	}
	for _, f := range findings {
		if f.New {
			add(c.After, f.Target)
		}
	}
	return owners
}

// FrozenIn names each object of which a change filter holds a field, by where it lands.
func FrozenIn(c *change.Comparison) []string {
	return distinct.Of(phrase.Each(c.Held, func(f change.HeldField) string {
		dir, id := path.Dir(f.File), f.Object
		if !c.After.Followed(dir) {
			return id.String() + " in " + dir
		}
		return c.After.Owner(dir).Lands(id, !id.ClusterWide()).String() + " on " + c.After.Cluster(dir)
	}))
}

// A place is an output directory, as its users know it.
type place struct {
	Owner
	dir, target string
}

// placeOf takes the directory's source, and the cluster that an object of it lands in, where they are known.
func (c Context) placeOf(dir, target, lands string) place {
	owner, followed := c.Owners[dir]
	if followed {
		owner.Cluster = cmp.Or(lands, owner.Cluster)
	}
	return place{Owner: owner, dir: dir, target: target}
}

// application names the place within its cluster.
func (p place) application() string {
	switch {
	case p.Object != manifest.ID{}:
		return p.Object.String()
	case p.Cluster != "":
		return "the entry"
	case p.dir == "." && (p.target == "" || p.target == "."):
		return "the root directory"
	// One source directory may be rendered into several.
	case p.target == "" || p.target == p.dir || strings.Contains(p.target, "#"):
		return p.dir
	case p.dir == ".":
		return p.target
	default:
		return p.target + " (into " + p.dir + ")"
	}
}

func (p place) String() string { return joinPresent([]string{p.application(), p.Cluster}, " on ") }

// roomForNames is the least width in which a list of applications is worth beginning.
const roomForNames = 36

// namePlaces names several places in about width characters, so that no cluster goes unmentioned.
func namePlaces(places []place, width int) string {
	var dirs, applications, clusters []string
	for _, p := range places {
		if p.Cluster == "" {
			dirs = append(dirs, p.dir)
		} else {
			applications, clusters = append(applications, p.application()), append(clusters, p.Cluster)
		}
	}
	dirs, applications, clusters = distinct.Of(dirs), distinct.Of(applications), distinct.Of(clusters)
	switch {
	case len(dirs) == 1 && len(clusters) == 0, len(dirs) == 0 && len(applications) == 1 && len(clusters) == 1:
		return escape(places[0].String(), width)
	case len(clusters) == 0:
		return directories(dirs, width)
	case len(dirs) > 0:
		return enumerate(append(clusters, dirs...), width)
	}
	if text := strings.Join(applications, ", ") + " on " + strings.Join(clusters, ", "); utf8.RuneCountInString(text) <= width {
		return escape(text, width)
	}
	lead := phrase.Count(len(applications), "application") + " on "
	if len(applications) == 1 {
		lead = escape(applications[0], width/2) + " on "
	} else if room := width - utf8.RuneCountInString(lead+enumerate(clusters, width)) - len(" ()"); room >= roomForNames {
		names := distinct.Of(phrase.Each(places, func(p place) string { return cmp.Or(p.Object.Name, p.application()) }))
		lead = phrase.Count(len(applications), "application") + " (" + enumerate(names, room) + ") on "
	}
	return lead + enumerate(clusters, width-utf8.RuneCountInString(lead))
}

// directories names output directories or, if they are too many, the deepest directories above them that fit.
func directories(dirs []string, width int) string {
	deepest := 0
	for _, dir := range dirs {
		deepest = max(deepest, strings.Count(dir, "/")+1)
	}
	for depth, lead := deepest, ""; depth > 0; depth, lead = depth-1, phrase.Count(len(dirs), "target")+" under " {
		above := distinct.Of(phrase.Each(dirs, func(dir string) string {
			parts := strings.Split(dir, "/")
			return strings.Join(parts[:min(depth, len(parts))], "/")
		}))
		if text := lead + strings.Join(above, ", "); utf8.RuneCountInString(text) <= width {
			return escape(text, width)
		}
	}
	return enumerate(dirs, width)
}

func placesOf(objects []*objectChange) []place {
	places := make([]place, len(objects))
	for i, c := range objects {
		places[i] = c.place
	}
	return slices.Compact(places)
}
