// Package sideeffect finds what kustomize did to an object without being asked: a value
// that it lost, gave another type, or moved in a list whose order matters.
//
// It applies the object's patches to its manifest as their authors meant them, and compares
// the result with what kustomize built. Transformers add fields and change values, so
// neither of those is reported. Where it cannot know what was asked, it reports nothing.
package sideeffect

import (
	"fmt"

	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/fieldpath"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
	"renderplan.dev/renderplan/internal/render/restyle"
)

// A Patch is a strategic merge patch, a JSON patch, or a generator that merges or replaces.
type Patch struct {
	restyle.Source
	// Line is where the patch or the generator begins in its file.
	Line int
	// Behavior is a generator's, and empty for a patch.
	Behavior string
	// Doubtful is set if the patch's target may not have selected the object.
	Doubtful bool
}

func (p *Patch) isJSON() bool { return p.Root.Kind == yamltext.List }

func (p *Patch) String() string {
	if p.Behavior != "" {
		return fmt.Sprintf("the generator at %s:%d", p.File, p.Line)
	}
	return fmt.Sprintf("the patch at %s:%d", p.File, p.Line)
}

// A Build is what the kustomizations of one target declare for all of its objects.
type Build struct {
	// Vars are the names under `vars`.
	Vars []string
	// Replaced are the fields that `replacements` write to, in any object.
	Replaced []fieldpath.Path
}

// Find returns a warning for each side effect on built, with the source line and the field, and never a value.
// The patches are in the order of their use. written.Root is nil if a generator made the object.
func (b Build) Find(built *yamltext.Node, written restyle.Source, patches []Patch) []string {
	if written.Root == nil {
		written.Root = &yamltext.Node{Kind: yamltext.Map}
	}
	// The schema takes longer to load than most builds. Where only transformers have acted, it can only excuse a finding.
	if len(patches)+len(b.Vars)+len(b.Replaced) == 0 && len(b.find(built, written, nil, nil)) == 0 {
		return nil
	}
	return b.find(built, written, patches, schemaOf(built))
}

func (b Build) find(built *yamltext.Node, written restyle.Source, patches []Patch, schema *schema) []string {
	root := newValue(written.Root, &written, nil)
	c := comparison{Build: b, id: manifest.IDOf(built), patches: patches}
	for i := range patches {
		root = apply(root, c.id, &patches[i], schema)
	}
	if !root.removed {
		c.compare(nil, root, built, schema)
	}
	return c.warnings
}
