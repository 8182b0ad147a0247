package review

import (
	"slices"
	"strings"

	"renderplan.dev/renderplan/internal/change/delta"
	"renderplan.dev/renderplan/internal/manifest/fieldpath"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// ignoredValue stands in a unified diff for both values of an ignored field.
const ignoredValue = "(ignored)"

// An objectDiff is the two sides of a changed object, with Secrets' values hidden, and the fields in which they differ.
type objectDiff struct {
	old, next *yamltext.Node
	fields    []fieldChange
}

type fieldChange struct {
	fieldpath.Change
	// ignored is set if spec.review.ignore covers all of the change.
	ignored bool
	// lost is set if a value goes, and nothing takes its place.
	lost bool
}

// diffObject finds no fields for an object that is added or removed.
func diffObject(c delta.Change, ignore []fieldpath.Path) (objectDiff, error) {
	if c.Old == nil || c.New == nil {
		return objectDiff{}, nil
	}
	old, err := conceal(c.Old, nil)
	if err != nil {
		return objectDiff{}, err
	}
	next, err := conceal(c.New, old)
	if err != nil {
		return objectDiff{}, err
	}
	return diffTrees(old.root, next.root, ignore), nil
}

func diffTrees(old, next *yamltext.Node, ignore []fieldpath.Path) objectDiff {
	diff := objectDiff{old: old, next: next}
	ignored := nodeSet{}
	for _, path := range ignore {
		for _, match := range slices.Concat(path.Find(old), path.Find(next)) {
			if len(match.Rest) == 0 {
				match.Node.WalkValues(func(n *yamltext.Node) { ignored[n] = true })
			}
		}
	}
	for _, change := range fieldpath.Diff(old, next) {
		diff.fields = append(diff.fields, fieldChange{Change: change, ignored: ignored.covers(change.Old) && ignored.covers(change.New)})
	}
	markLosses(diff.fields)
	return diff
}

type nodeSet map[*yamltext.Node]bool

// covers reports whether n is absent, is in the set, or is a map of nothing but covered fields.
func (s nodeSet) covers(n *yamltext.Node) bool {
	return n == nil || s[n] || len(n.Fields) > 0 && !slices.ContainsFunc(n.Fields, func(f yamltext.Field) bool { return !s.covers(f.Value) })
}

// textsWithoutIgnored writes the two sides so that they differ in no ignored field. It changes the trees.
func (d objectDiff) textsWithoutIgnored() (old, next []byte, err error) {
	oneSided := nodeSet{}
	for _, f := range d.fields {
		switch {
		case !f.ignored:
		case f.Old == nil || f.New == nil:
			oneSided[f.Old], oneSided[f.New] = true, true
		default:
			*f.Old, *f.New = *yamltext.NewString(ignoredValue), *yamltext.NewString(ignoredValue)
		}
	}
	d.old.WalkValues(oneSided.removeFrom)
	d.next.WalkValues(oneSided.removeFrom)
	if old, err = yamltext.Emit(d.old, yamltext.EmitOptions{}); err != nil {
		return nil, nil, err
	}
	next, err = yamltext.Emit(d.next, yamltext.EmitOptions{})
	return old, next, err
}

func (s nodeSet) removeFrom(n *yamltext.Node) {
	n.Fields = slices.DeleteFunc(n.Fields, func(f yamltext.Field) bool { return s[f.Value] })
	n.Items = slices.DeleteFunc(n.Items, func(item *yamltext.Node) bool { return s[item] })
}

// imagePath matches a container's image, an operator's imageName, and the parts of an image in a chart's values.
var imagePath = lazyRegexp(`(^|\.)(image|imageName|image\.(registry|repository|reference|tag|digest))$`)

func (f fieldChange) isImage() bool {
	return strings.Contains(f.Path, "image") && imagePath().MatchString(f.Path) &&
		(f.Old == nil || f.Old.IsScalar()) && (f.New == nil || f.New.IsScalar())
}

// A changeKey is what equal changes have in common.
type changeKey struct {
	path, old, next string
	effect          string
	rank            rank
}

// key leaves out the path of an image, which is the same change whatever its container is called.
func (c *objectChange) key(f fieldChange) changeKey {
	key := changeKey{effect: c.effectNote(), rank: c.rankOf(f), path: f.Path, old: string(raw(f.Old)), next: string(raw(f.New))}
	if strings.HasSuffix(f.Path, ".image") && f.isImage() {
		key.path = "image"
	}
	return key
}
