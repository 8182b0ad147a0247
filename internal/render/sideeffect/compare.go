package sideeffect

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/fieldpath"
	"renderplan.dev/renderplan/internal/manifest/sensitive"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// A comparison sets what was asked for against what was built.
type comparison struct {
	Build
	id       manifest.ID
	patches  []Patch
	warnings []string
}

// warn reports on the value v at a field, unless a replacement may be the cause.
func (c *comparison) warn(at fieldpath.Path, v *value, format string, args ...any) {
	if !c.isReplaced(at) {
		// YAML reads an unquoted password in braces as a map, whose key it is.
		if sensitive.IsSecret(c.id, at) && sensitive.IsContent(at) {
			// So is all or part of the password in {password:hunter2} and {password: hun,ter2}.
			if len(at) == 2 && isAbsent(v.node) {
				at = at[:1].Key(manifest.Hidden)
			}
			at = at[:min(len(at), 2)]
		}
		c.warnings = append(c.warnings, fmt.Sprintf("%s:%d: %s: %s %s", v.source.File, v.source.Offset+v.line, c.id, at, fmt.Sprintf(format, args...)))
	}
}

// isReplaced reports whether a replacement may write at or above a field, in any element of the lists on the way.
func (c *comparison) isReplaced(at fieldpath.Path) bool {
	keys := at.Keys()
	return slices.ContainsFunc(c.Replaced, func(path fieldpath.Path) bool {
		prefix := path.Keys()
		return len(prefix) <= len(keys) && slices.Equal(prefix, keys[:len(prefix)])
	})
}

func (v *value) isIntact(built *yamltext.Node) bool {
	// What a patch wrote may have directives in it.
	return v.unknown || !v.opened && !v.removed && (v.writtenBy == nil || v.node.IsScalar()) && yamltext.Equal(v.node, built)
}

func (c *comparison) compare(at fieldpath.Path, v *value, built *yamltext.Node, s *schema) {
	switch {
	case v.isIntact(built) || sensitive.IsIdentity(at):
	case v.is(yamltext.Map) && built.Kind == yamltext.Map:
		c.compareMaps(at, v, built, s)
	case v.is(yamltext.List) && built.Kind == yamltext.List:
		c.compareLists(at, v, built, s)
	case v.node.IsScalar() && built.IsScalar():
		c.compareScalars(at, v, built, s)
	}
}

func (c *comparison) compareMaps(at fieldpath.Path, v *value, built *yamltext.Node, s *schema) {
	fields := make(map[string]*yamltext.Node, len(built.Fields))
	for _, f := range built.Fields {
		fields[f.Key.Value] = f.Value
	}
	if v.isNotReplaced(fields) {
		c.warn(at.Key(directive), v, "is a directive that kustomize does not follow here, so the old value stays: use a JSON patch")
		return
	}
	for _, child := range v.open() {
		key, got := child.key, fields[child.key]
		switch {
		case child.unknown || child.removed && got == nil:
		case got == nil:
			c.lostField(at.Key(key), child, s)
		case isDirective(key) && child.writtenBy != nil && !child.writtenBy.isJSON():
			c.warn(at.Key(key), child, "is a directive that kustomize does not follow here, so it is in the output as a field: use a JSON patch")
		case !child.isIntact(got):
			c.compare(at.Key(key), child, got, s.field(key))
		}
	}
}

// isNotReplaced reports whether a map that was to replace another was built with a field that only the other has.
func (v *value) isNotReplaced(built map[string]*yamltext.Node) bool {
	if v.overwritten == nil {
		return false
	}
	asked := v.current()
	return slices.ContainsFunc(v.overwritten.Fields, func(old yamltext.Field) bool {
		return yamltext.Equal(built[old.Key.Value], old.Value) && !yamltext.Equal(asked.Get(old.Key.Value), old.Value)
	})
}

func isDirective(key string) bool {
	name, _, _ := strings.Cut(key, "/")
	return slices.Contains([]string{directive, "$retainKeys", "$setElementOrder", "$deleteFromPrimitiveList"}, name)
}

// culprit returns the first patch that merged the object once it had v, or else the patch that wrote v, if any.
func (c *comparison) culprit(v *value) *Patch {
	return cmp.Or(c.firstToMeet(v, func(p *Patch) bool { return !p.isJSON() }), v.writtenBy)
}

// firstToMeet returns the first patch that fits among those applied once the object had v, or nil.
func (c *comparison) firstToMeet(v *value, fits func(*Patch) bool) *Patch {
	met := v.writtenBy == nil
	for i := range c.patches {
		p := &c.patches[i]
		if met = met || p == v.writtenBy; met && fits(p) {
			return p
		}
	}
	return nil
}

func (c *comparison) lostField(at fieldpath.Path, v *value, parent *schema) {
	culprit, n := c.culprit(v), v.current()
	keys := at.Keys()
	standard := parent.declares(v.key) || len(keys) == 1 || keys[len(keys)-2] == "metadata"
	switch {
	case culprit == nil || v.verbatim || sensitive.IsIdentity(at):
	case standard && (n.Kind == yamltext.Null || n.Kind == yamltext.List && len(n.Items) == 0):
	case standard && v.key == "protocol" && n.Value == defaultProtocol:
	case at.Is("metadata", "annotations") || at.Is("metadata", "labels"):
		c.compare(at, v, &yamltext.Node{Kind: yamltext.Map}, nil)
	case at.Under("metadata", "annotations") && (strings.Contains(v.key, "config.kubernetes.io/") || strings.Contains(v.key, "config.k8s.io/")):
		// These instruct kustomize, which removes them.
	case isAbsent(n):
		c.warn(at, v, "has no value, so kustomize drops it when it applies %s: write null to keep it", culprit)
	case culprit.isJSON():
		c.warn(at, v, "is not in the output, as kustomize reads the keys of a JSON patch as YAML 1.1: quote the key")
	default:
		generator := c.firstToMeet(v, func(p *Patch) bool { return p.Behavior != "" })
		c.warn(at, v, "is dropped by %s, which does not ask for that: use a JSON patch", cmp.Or(generator, culprit))
	}
}

// isAbsent reports whether n is the null of a key that is written without a value.
func isAbsent(n *yamltext.Node) bool { return n.Kind == yamltext.Null && n.Spelling() == "" }

func (c *comparison) compareScalars(at fieldpath.Path, v *value, built *yamltext.Node, s *schema) {
	written := v.node
	isText := s.isString() || inLabelsOrAnnotations(at)
	switch {
	case written.Kind == yamltext.String:
		c.compareString(at, v, built, s, isText)
	case built.Kind != yamltext.String || built.Value != written.Spelling():
	case v.removed:
		c.warn(at, v, "is not removed: kustomize turns the patch's null into a string. Use a JSON patch")
	case isText && (written.Kind != yamltext.Null || built.Value == ""):
		// The API server would read the same string, or refuse what was written.
	case written.Kind == yamltext.Null:
		c.warn(at, v, "is null, and kustomize turns it into a string: write the value that you mean")
	case v.overwritten != nil:
		c.warn(at, v, "is %s in the patch, but becomes a string, as kustomize keeps the quotes of the value that it replaces: use a JSON patch", typeOf(written))
	default:
		c.warn(at, v, "is %s, and kustomize turns it into a string: set it with a JSON patch", typeOf(written))
	}
}

// compareString looks for the side effects of vars.
func (c *comparison) compareString(at fieldpath.Path, v *value, built *yamltext.Node, s *schema, isText bool) {
	text, escapes := v.node.Value, 0
	for _, name := range c.Vars {
		escapes += strings.Count(text, "$$("+name+")")
		// A bare variable in a field of unknown type may be meant as a number.
		if text == "$("+name+")" && built.Kind != yamltext.String && (isText || s == nil && v.node.Style.Quote != yamltext.Plain) {
			c.warn(at, v, "is a string, and the var %s turns it into %s: use replacements instead of vars", name, typeOf(built))
		}
	}
	if len(c.Vars) > 0 && built.Kind == yamltext.String && strings.Count(built.Value, "$$") < strings.Count(text, "$$")-escapes {
		c.warn(at, v, "has $$, which kustomize turns into $ in a build with vars: use replacements instead of vars")
	}
}

func inLabelsOrAnnotations(at fieldpath.Path) bool {
	keys := at.Keys()
	return len(keys) >= 2 && slices.Contains([]string{"labels", "annotations", "matchLabels"}, keys[len(keys)-2])
}

func typeOf(n *yamltext.Node) string {
	if n.Kind == yamltext.Bool {
		return "a boolean"
	}
	return "a number"
}
