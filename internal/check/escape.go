package check

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-openapi/jsonpointer"

	"renderplan.dev/renderplan/internal/apiserver"
	"renderplan.dev/renderplan/internal/base/phrase"
	"renderplan.dev/renderplan/internal/follow/owner"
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
	var paths [][]string
	for _, rule := range c.owner.IgnoreRules(c.place.ID) {
		paths = append(paths, pathsOf(rule)...)
	}
	if len(paths) == 0 {
		return false
	}
	r := c.request()
	r.New = r.New.Clone()
	for _, steps := range paths {
		r.New = restored(r.Old, r.New, steps)
	}
	return !slices.ContainsFunc(c.ask(r), func(left apiserver.Problem) bool { return left.Cause == p.Cause && left.Field == p.Field })
}

// everyItem is the step to each element of a list.
const everyItem = "[]"

// restored edits next so that it has what old has at the end of the steps. Either may be nil, and so may the result.
// Where the two differ in shape on the way, all that lies below is restored.
func restored(old, next *yamltext.Node, steps []string) *yamltext.Node {
	switch {
	case old == nil && len(steps) == 0:
		return nil
	case old == nil:
		if next == nil || next.Kind != yamltext.Map {
			return nil
		}
		old = &yamltext.Node{Kind: yamltext.Map}
	case len(steps) == 0 || next == nil || old.Kind != next.Kind || len(old.Items) != len(next.Items):
		return old.Clone()
	}
	for i, item := range next.Items {
		if steps[0] == everyItem || steps[0] == strconv.Itoa(i) {
			next.Items[i] = restored(old.Items[i], item, steps[1:])
		}
	}
	if next.Kind != yamltext.Map {
		return next
	}
	if steps[0] == everyItem {
		return old.Clone()
	}
	if value := restored(old.Get(steps[0]), next.Get(steps[0]), steps[1:]); value != nil {
		next.Set(steps[0], value)
	} else {
		next.Delete(steps[0])
	}
	return next
}

var (
	// jqStep is a key, a quoted key, an index or [], at the start of a jq expression.
	jqStep = regexp.MustCompile(`^(?:\.([A-Za-z_]\w*)|\.?\["([^"\\]*)"\]|\."([^"\\]*)"|\.?\[(\d+)\]|\.?(\[\]))\??`)
	// jqAlternative finds a comma or a // outside of quotes, which may add any other path.
	jqAlternative = regexp.MustCompile(`^[^"]*(?:"[^"]*"[^"]*)*(?:,|//)`)
)

// pathsOf returns paths that hold all that a rule may ignore. An empty one is the whole object.
func pathsOf(rule owner.IgnoreRule) (paths [][]string) {
	for _, pointer := range rule.Pointers {
		paths = append(paths, phrase.Each(strings.Split(pointer, "/")[1:], jsonpointer.Unescape))
	}
	for _, expression := range rule.JQ {
		paths = append(paths, jqSteps(expression))
	}
	// Only the cluster knows which fields a manager has. Kubernetes' own controllers take over none that cannot be changed.
	if slices.ContainsFunc(rule.Managers, func(name string) bool { return name != "kube-controller-manager" }) {
		paths = append(paths, nil)
	}
	return paths
}

// jqSteps returns the steps with which a jq expression begins, or none if it may name other paths too.
func jqSteps(expression string) (steps []string) {
	if jqAlternative.MatchString(expression) {
		return nil
	}
	for rest := strings.TrimSpace(expression); ; {
		step := jqStep.FindStringSubmatch(rest)
		if step == nil {
			return steps
		}
		steps, rest = append(steps, strings.Join(step[1:], "")), rest[len(step[0]):]
	}
}
