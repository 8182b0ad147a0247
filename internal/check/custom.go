package check

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"renderplan.dev/renderplan/internal/base/limit"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// CustomSchemas reports the wrong types and unknown fields in objects whose CRD
// is among the files, as "<target>: Widget shop/a: spec.size: must be ...". It
// parses only the objects of those CRDs' groups, and the CRDs that they need.
func CustomSchemas(files []manifest.File, limits limit.Limits) ([]string, error) {
	c := newCatalog(files, limits)
	if len(c.groups) == 0 {
		return nil, nil
	}
	var all []string
	for _, file := range files {
		for _, o := range file.Objects {
			found, err := c.check(file.Target, o)
			if err != nil {
				return nil, fmt.Errorf("%s: checking the schema of %s: %w", file.Path, printable(o.ID.String()), err)
			}
			for _, finding := range found {
				all = append(all, printable(file.Target)+": "+finding)
			}
		}
	}
	return all, nil
}

// definedGroup returns the API group that a CRD adds to. The API server insists that a CRD is named <plural>.<group>.
func definedGroup(id manifest.ID) (group string, isCRD bool) {
	_, group, named := strings.Cut(id.Name, ".")
	return group, named && id.Kind == "CustomResourceDefinition" && id.Group == "apiextensions.k8s.io" && id.Version == "v1"
}

// CustomGroups returns the API groups that have a CRD among the files.
func CustomGroups(files []manifest.File) []string {
	return slices.Sorted(maps.Keys(newCatalog(files, limit.Limits{}).groups))
}

// CustomSchemasRead reports whether an object's text can matter to CustomSchemas, for files that have these CustomGroups.
func CustomSchemasRead(id manifest.ID, groups []string) bool {
	_, isCRD := definedGroup(id)
	return len(groups) > 0 && (isCRD || manifest.IsListKind(id.Kind) || slices.Contains(groups, id.Group))
}

// loadedBytes bounds the text of the CRDs whose trees are kept, as those take twenty times as much.
const loadedBytes = 8 << 20

// A catalog finds CRDs, and shares the tree of each among the targets that repeat it.
type catalog struct {
	limits limit.Limits
	groups map[string][]*definition
	chosen map[use]*definition
	loaded []*definition
	bytes  int // of their texts
}

// A use is one kind in one target.
type use struct {
	target, group, version, kind string
}

// A definition is the text of a CRD and the targets that hold it.
type definition struct {
	name    string
	text    []byte
	targets map[string]bool
	spec    *yamltext.Node
	schemas map[string]*customSchema // by version; nil until the text is loaded
}

func newCatalog(files []manifest.File, limits limit.Limits) *catalog {
	c := &catalog{limits: limits, groups: map[string][]*definition{}, chosen: map[use]*definition{}}
	for _, file := range files {
		for _, o := range file.Objects {
			group, isCRD := definedGroup(o.ID)
			if !isCRD {
				continue
			}
			i := slices.IndexFunc(c.groups[group], func(d *definition) bool { return bytes.Equal(d.text, o.Text) })
			if i < 0 {
				i = len(c.groups[group])
				c.groups[group] = append(c.groups[group], &definition{name: o.ID.Name, text: o.Text, targets: map[string]bool{}})
			}
			c.groups[group][i].targets[file.Target] = true
		}
	}
	return c
}

func (c *catalog) check(target string, o manifest.Rendered) (all []string, err error) {
	if c.groups[o.ID.Group] == nil && !manifest.IsListKind(o.ID.Kind) {
		return nil, nil
	}
	roots, err := yamltext.ParseObject(o.Text, c.limits)
	if err != nil || len(roots) == 0 {
		return nil, err
	}
	for _, m := range members(roots[0]) {
		d, err := c.find(use{target, m.id.Group, m.id.Version, m.id.Kind})
		if err != nil {
			return nil, err
		}
		if d != nil {
			all = append(all, findings(m, d.problems(m))...)
		}
	}
	return all, nil
}

// find returns the kind's CRD in the same target, else one elsewhere that has the version, else nil.
func (c *catalog) find(u use) (*definition, error) {
	if d, ok := c.chosen[u]; ok {
		return d, c.load(d)
	}
	c.chosen[u] = nil
	for _, d := range c.candidates(u) {
		if err := c.load(d); err != nil {
			return nil, err
		}
		if d.spec.Text("names", "kind") == u.kind && (d.targets[u.target] || d.version(u.version) != nil) {
			c.chosen[u] = d
			break
		}
	}
	return c.chosen[u], nil
}

// load parses d, which may be nil, and to make room may forget the trees of all others.
func (c *catalog) load(d *definition) error {
	if d == nil || d.schemas != nil {
		return nil
	}
	if c.bytes+len(d.text) > loadedBytes {
		for _, other := range c.loaded {
			other.spec, other.schemas = nil, nil
		}
		c.loaded, c.bytes = nil, 0
	}
	roots, err := yamltext.ParseObject(d.text, c.limits)
	if len(roots) > 0 {
		d.spec = roots[0].Get("spec")
	}
	d.schemas = map[string]*customSchema{}
	c.loaded, c.bytes = append(c.loaded, d), c.bytes+len(d.text)
	return err
}

// candidates puts the target's own CRDs first, and among equals the one whose
// name is the kind's likely plural, so that the first one parsed is seldom wrong.
func (c *catalog) candidates(u use) []*definition {
	stem := strings.TrimSuffix(strings.ToLower(u.kind), "y")
	unlikeliness := func(d *definition) (n int) {
		if !d.targets[u.target] {
			n += 2
		}
		if !strings.HasPrefix(d.name, stem) {
			n++
		}
		return n
	}
	found := slices.DeleteFunc(slices.Clone(c.groups[u.group]), func(d *definition) bool {
		return !strings.HasPrefix(d.name, stem) && !bytes.Contains(d.text, []byte(u.kind))
	})
	slices.SortStableFunc(found, func(a, b *definition) int {
		return cmp.Or(unlikeliness(a)-unlikeliness(b), len(a.name)-len(b.name))
	})
	return found
}

func (d *definition) version(name string) *yamltext.Node {
	for _, v := range d.spec.Elements("versions") {
		if v.Text("name") == name {
			return v
		}
	}
	return nil
}

func (d *definition) problems(m member) []string {
	s := d.schemas[m.id.Version]
	if s == nil {
		version := d.version(m.id.Version)
		if version == nil {
			return []string{"apiVersion: the CRD " + printable(d.name) + " has no such version"}
		}
		root := version.Get("schema", "openAPIV3Schema")
		if root == nil {
			return nil
		}
		s = newCustomSchema(root)
		d.schemas[m.id.Version] = s
	}
	return s.problems(m.root)
}
