package cluster

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"renderplan.dev/renderplan/internal/change/delta"
	"renderplan.dev/renderplan/internal/follow"
	"renderplan.dev/renderplan/internal/follow/owner"
	"renderplan.dev/renderplan/internal/manifest"
)

// An entry indexes the directories of one followed target. It is filled without parsing.
type entry struct {
	dirs []string
	// leads are the objects that apply further objects, and named has them by kind and name. crds are by group.
	leads []*delta.Object
	named map[manifest.ID][]*delta.Object
	crds  map[string][]*delta.Object
	// applied has the directory of each owner, by its kind, namespace and name.
	applied map[placed]string
	// wide has the custom kinds without a namespace, for each group that was asked for.
	wide map[string][]string
}

// placed is an owner, and the spoke that it lies in.
type placed struct {
	id    manifest.ID
	spoke string
}

// A holding is a directory's owner.
type holding struct {
	owner.Owner
	object *delta.Object
}

func named(id manifest.ID) manifest.ID { return manifest.ID{Kind: id.Kind, Name: id.Name} }

// appliedBy is the kind, namespace and name of a directory's owner. It is zero for an entry directory.
func (v *View) appliedBy(dir string) manifest.ID { return v.sources[dir].Source.Owner() }

// entry returns the index for a directory's entry.
func (v *View) entry(dir string) *entry {
	if v.entries == nil {
		v.entries = map[string]*entry{}
		for _, dir := range slices.Sorted(maps.Keys(v.sources)) {
			if into := v.sources[dir].Cluster; into != "" {
				v.entries[into] = cmp.Or(v.entries[into], &entry{})
				v.entries[into].dirs = append(v.entries[into].dirs, dir)
			}
		}
	}
	e := cmp.Or(v.entries[v.sources[dir].Cluster], &entry{})
	if e.named != nil {
		return e
	}
	e.named, e.crds = map[manifest.ID][]*delta.Object{}, map[string][]*delta.Object{}
	e.applied, e.wide = map[placed]string{}, map[string][]string{}
	for _, dir := range e.dirs {
		e.applied[placed{v.appliedBy(dir), v.sources[dir].Source.Spoke}] = dir
		for _, o := range v.Objects(dir) {
			if follow.ToolOf(o.ID) != "" {
				e.leads, e.named[named(o.ID)] = append(e.leads, o), append(e.named[named(o.ID)], o)
			} else if IsCRD(o.ID) {
				_, group, _ := strings.Cut(o.ID.Name, ".")
				e.crds[group] = append(e.crds[group], o)
			}
		}
	}
	return e
}

// Owner returns the rules for a directory. Where this side lacks the owner's object, the other side's is the best guess.
func (v *View) Owner(dir string) owner.Owner {
	h := v.holding(dir)
	if twin := v.Twin(dir); h.object == nil && twin != "" && v.Followed(dir) {
		if other := v.twin.holding(twin); other.object != nil {
			return other.Owner
		}
	}
	return h.Owner
}

// Applier names a directory's owner for selectors. The source map knows it also where its object is in neither side.
func (v *View) Applier(dir string) manifest.Applier {
	found := v.Owner(dir)
	return manifest.ApplierOf(cmp.Or(v.appliedBy(dir), found.ID), found.Namespace)
}

// OwnerObject returns the object that applies a directory, or nil if this side does not have it.
func (v *View) OwnerObject(dir string) *delta.Object { return v.holding(dir).object }

// IsEntry reports whether a directory has a followed target's own objects.
func (v *View) IsEntry(dir string) bool {
	return v.Followed(dir) && !v.sources[dir].Source.Followed()
}

func (v *View) holding(dir string) *holding {
	if h := v.holdings[dir]; h != nil {
		return h
	}
	// It is filed at once, since an owner may lie in its own directory.
	h := &holding{}
	v.holdings[dir] = h
	if v.IsEntry(dir) {
		v.findRoot(h, dir, v.sources[dir].Source.Dir)
	} else if v.Followed(dir) {
		v.findOwner(h, dir, v.appliedBy(dir))
	}
	return h
}

func (v *View) findOwner(h *holding, dir string, id manifest.ID) {
	// The surest comes first: the object that names the namespace, and that another directory holds.
	rank := func(o *delta.Object) int {
		switch {
		case o.ID.Namespace == id.Namespace && o.Dir() != dir && v.Cluster(o.Dir()) == v.Home(dir):
			return 0
		case o.ID.Namespace == id.Namespace:
			return 1
		case o.Dir() != dir && v.Place(o).ID.Namespace == id.Namespace:
			return 2
		default:
			return 3
		}
	}
	candidates := slices.DeleteFunc(slices.Clone(v.entry(dir).named[named(id)]), func(o *delta.Object) bool {
		spoke := v.sources[dir].Source.Spoke
		return o.ID.Namespace != "" && o.ID.Namespace != id.Namespace || spoke != "" && (o.Dir() == dir || v.spoke(o.Dir()) != spoke)
	})
	if len(candidates) == 0 {
		return
	}
	object := slices.MinFunc(candidates, func(a, b *delta.Object) int { return cmp.Compare(rank(a), rank(b)) })
	found := v.read(object, id.Namespace).Under(v.Owner(object.Dir()))
	for _, o := range v.Objects(dir) {
		if chart := found.ChartOf(o.Owned()); chart != "" {
			found.Chart = chart
			break
		}
	}
	if v.sources[dir].Source.Spoke != "" {
		found.Destination = path.Join(v.Owner(object.Dir()).Destination, found.Destination)
	}
	h.Owner, h.object = found, object
}

// spoke returns the follow.Lead.Spoke of a directory's objects.
func (v *View) spoke(dir string) string {
	source := v.sources[dir].Source
	return follow.SpokeOf(source.Spoke, source.Namespace, v.Owner(dir).Root.Get("spec"))
}

// findRoot looks for the object that syncs the entry directory, or under repoint its render. That object has no directory of its own.
func (v *View) findRoot(h *holding, dir, source string) {
	e := v.entry(dir)
	tool, namespace := follow.Tool(""), "argocd"
	// The objects that were followed from here tell the tool, and where those without a namespace land.
	for _, other := range e.dirs {
		id := v.appliedBy(other)
		for _, o := range e.named[named(id)] {
			if o.Dir() != dir {
				continue
			}
			if tool = follow.ToolOf(o.ID); o.ID.Namespace == "" {
				namespace = id.Namespace
			}
		}
	}
	for _, o := range e.leads {
		lands := cmp.Or(o.ID.Namespace, namespace)
		if o.ID.Kind == follow.HelmRelease || e.applied[placed{id: manifest.ID{Kind: o.ID.Kind, Namespace: lands, Name: o.ID.Name}}] != "" {
			continue
		}
		if root := v.read(o, o.ID.Namespace); root.Destination == "" && (root.Path() == source || strings.HasSuffix("/"+root.Path(), "/"+dir)) {
			h.Owner, h.object = root, o
			return
		}
	}
	if tool != "" {
		h.Owner = owner.Assumed(tool, namespace)
	}
}

func (v *View) read(o *delta.Object, namespace string) owner.Owner {
	// The rules for a missing field are the ones for doubt.
	root, _ := o.Root()
	id := o.ID
	id.Namespace = namespace
	return owner.Of(id, root)
}

// AsOwner returns the rules of an object for which follow.ToolOf is not "", whether or not it is followed.
func (v *View) AsOwner(o *delta.Object) owner.Owner {
	if dir := v.Applies(o); dir != "" && v.OwnerObject(dir) == o {
		return v.Owner(dir)
	}
	return v.read(o, v.Place(o).ID.Namespace).Under(v.Owner(o.Dir()))
}

// Applies returns the directory of what an object applies. It is "" if there is none, or if that is the entry directory.
func (v *View) Applies(o *delta.Object) string {
	if follow.ToolOf(o.ID) == "" || !v.Followed(o.Dir()) {
		return ""
	}
	place, spoke := v.Place(o), v.spoke(o.Dir())
	if place.Cluster != v.Home(o.Dir()) && spoke == "" {
		return ""
	}
	return v.entry(o.Dir()).applied[placed{manifest.ID{Kind: o.ID.Kind, Namespace: place.ID.Namespace, Name: o.ID.Name}, spoke}]
}

// MayApply is Applies for an object that need not be followed. It returns the directories that the object has or would have.
func (v *View) MayApply(o *delta.Object) []string {
	if dir := v.Applies(o); dir != "" {
		return []string{dir}
	}
	if follow.ToolOf(o.ID) == "" || !v.Followed(o.Dir()) {
		return nil
	}
	into, lead := v.sources[o.Dir()].Cluster, follow.Lead{ID: v.Place(o).ID, Spoke: v.spoke(o.Dir())}
	return []string{path.Join(into, lead.Dir()), path.Join(into, lead.UnsyncedDir())}
}

// Shows reports whether a directory has what an object applies. It also knows that of an entry which the plan no longer has.
func (v *View) Shows(o *delta.Object) bool {
	if v.Followed(o.Dir()) {
		return v.Applies(o) != ""
	}
	return slices.ContainsFunc(v.entry(o.Dir()).dirs, func(dir string) bool { return v.sources[dir].Source.IsOwner(o.ID) })
}

// Leads lists the objects of a directory's entry that apply further objects.
func (v *View) Leads(dir string) []*delta.Object { return v.entry(dir).leads }

// IsRoot reports whether the object applies its entry directory.
func (v *View) IsRoot(o *delta.Object) bool {
	return v.OwnerObject(path.Join(v.sources[o.Dir()].Cluster, follow.EntryDir)) == o
}
