package flux

import (
	"slices"
	"strings"

	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// unresolvedKey is a top-level field of an object as other builds get it, and is never published. It lists the variables
// that only the cluster has and that the object still refers to. Any other `${` in the object is literal text.
const unresolvedKey = "renderplan.dev/unresolved"

func unresolved(o *manifest.Object) []string { return strings.Fields(o.Root.Text(unresolvedKey)) }

func setUnresolved(o *manifest.Object, names []string) {
	if o.Root.Delete(unresolvedKey); len(names) > 0 {
		o.Root.Set(unresolvedKey, yamltext.NewString(strings.Join(sortedSet(names), " ")))
	}
}

// unresolvedIn returns the first of the fields of o's spec that depends on the cluster, with its variables, or "".
func unresolvedIn(o *manifest.Object, fields ...string) (field string, names []string) {
	for _, field := range fields {
		if names := mentionedBelow(o.Root.Get("spec", field), unresolved(o)); len(names) > 0 {
			return "spec." + field, names
		}
	}
	return "", nil
}

// withStandIns returns a followed or looked-up object with the plan's variables in the place of those that only the cluster has.
func withStandIns(o *manifest.Object, standIns map[string]string) (*manifest.Object, error) {
	names := unresolved(o)
	lacks := func(name string) bool {
		_, stated := standIns[name]
		return !stated
	}
	left := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !lacks(name) })
	eval := newEvaluation(o.Root)
	if len(left) == len(names) || eval == nil {
		return o, nil
	}
	root, err := eval.run(func(text string) string {
		// Every other dollar sign is literal by now.
		var fill []string
		const gap = "\x00"
		text = replaceExpressions(strings.ReplaceAll(text, gap, eval.keep(gap)), false, func(e expression) string {
			if !slices.Contains(names, e.Param) || lacks(e.Param) {
				left = append(left, mentioned(e.text, names)...)
				return e.text
			}
			fill = append(fill, e.text)
			return gap
		})
		text = strings.ReplaceAll(text, "$", "$$")
		for _, e := range fill {
			text = strings.Replace(text, gap, e, 1)
		}
		return text
	}, func(name string) string { return strings.ReplaceAll(standIns[name], "\n", "") }, unchanged)
	if err != nil {
		return nil, err
	}
	filled := &manifest.Object{Root: root, History: o.History}
	setUnresolved(filled, left)
	return filled, nil
}
