package check

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"renderplan.dev/renderplan/internal/apiserver"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// escape tells how an update that the server refuses may not come about, or is "" if it will.
func (c *candidate) escape(p apiserver.Problem) string {
	switch {
	// Jobs are what people commonly force.
	case !c.owner.Known() && (!c.strict || c.ID.Kind == "Job"), c.owner.Forces(c.Owned()):
		return "its owner forces it"
	case c.updates.root.Get("spec", "ttlSecondsAfterFinished") != nil:
		return "the old one has expired"
	case c.mayIgnore(p):
		return c.owner.String() + " ignores the field"
	default:
		return ""
	}
}

// mayIgnore reports whether the problem goes away if all that the owner may ignore keeps its old value.
func (c *candidate) mayIgnore(p apiserver.Problem) bool {
	paths := c.ignoredPaths()
	if len(paths) == 0 {
		return false
	}
	r := c.request()
	r.New = r.New.Clone()
	for _, keys := range paths {
		if len(keys) == 0 {
			return true
		}
		parent, key := r.New.Get(keys[:len(keys)-1]...), keys[len(keys)-1]
		switch old := r.Old.Get(keys...); {
		case parent == nil && old != nil:
			return true
		case parent == nil || parent.Kind != yamltext.Map:
		case old == nil:
			parent.Delete(key)
		default:
			parent.Set(key, old.Clone())
		}
	}
	return !slices.ContainsFunc(c.ask(r), func(left apiserver.Problem) bool { return left.Cause == p.Cause && left.Field == p.Field })
}

// plainJQ matches the keys with which a jq expression begins. otherPaths finds a comma or an alternative, outside of quoted keys.
var (
	plainJQ    = regexp.MustCompile(`^((?:\.\w+)+)(?:$|[\[.?| ])`)
	otherPaths = regexp.MustCompile(`^[^"]*(?:"[^"]*"[^"]*)*(?:,|//)`)
)

// ignoredPaths has, for each field that Flux's `ignore` or Argo CD's `ignoreDifferences` may hide, the keys of the map or list that holds all of it.
func (c *candidate) ignoredPaths() (paths [][]string) {
	for _, rule := range slices.Concat(c.owner.Root.Elements("spec", "ignore"), c.owner.Root.Elements("spec", "ignoreDifferences")) {
		// A kind with other characters is a pattern.
		if kind := cmp.Or(rule.Get("target"), rule).Text("kind"); kind != "" && kind != c.ID.Kind && regexp.QuoteMeta(kind) == kind {
			continue
		}
		for _, pointer := range slices.Concat(rule.Elements("paths"), rule.Elements("jsonPointers")) {
			keys := strings.Split(pointer.Value, "/")[1:]
			for i, key := range keys {
				keys[i] = strings.NewReplacer("~1", "/", "~0", "~").Replace(key)
			}
			paths = append(paths, c.throughMaps(keys))
		}
		for _, expression := range rule.Elements("jqPathExpressions") {
			var keys []string
			if plain := plainJQ.FindStringSubmatch(strings.TrimSpace(expression.Value)); plain != nil && !otherPaths.MatchString(expression.Value) {
				keys = strings.Split(plain[1], ".")[1:]
			}
			paths = append(paths, c.throughMaps(keys))
		}
		// A field that the change edits is Argo CD's own, whatever managedFieldsManagers names.
	}
	return paths
}

// throughMaps cuts a path at its first list.
func (c *candidate) throughMaps(keys []string) []string {
	for i := range keys {
		if n := cmp.Or(c.root.Get(keys[:i]...), c.updates.root.Get(keys[:i]...)); n != nil && n.Kind == yamltext.List {
			return keys[:i]
		}
	}
	return keys
}
