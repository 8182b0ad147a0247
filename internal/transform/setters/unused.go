package setters

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"renderplan.dev/renderplan/internal/base/fault"
)

// Unused returns an error that names each supplied setter that is not among those
// seen in markers, with the nearest one that is. It returns nil if all are.
func Unused(supplied, seen []string) error {
	var problems []string
	for _, name := range slices.Compact(slices.Sorted(slices.Values(supplied))) {
		if !slices.Contains(seen, name) {
			problems = append(problems, fmt.Sprintf("no marker uses the setter %q (%s)", name, advice(name, seen)))
		}
	}
	if len(problems) == 0 {
		return nil
	}
	// Not InvalidPlan: a commit that adds the marker mends this too.
	return fault.New(fault.BuildFailed, "%s. A marker does not count in a generator's file, a chart's template, a remote base, or a file that only previews such as a HelmRelease's read",
		strings.Join(problems, "; "))
}

func advice(name string, seen []string) string {
	if len(seen) == 0 {
		return fmt.Sprintf("the files have no markers; end a field's line with `# kpt-set: ${%s}` or remove the setter", name)
	}
	distance := func(other string) int {
		// Among equals, the nearest in length: "tga" is nearer to "tag" than to "a".
		return 100*levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(other)) + max(len(name)-len(other), len(other)-len(name))
	}
	nearest := slices.MinFunc(slices.Sorted(slices.Values(seen)), func(a, b string) int { return distance(a) - distance(b) })
	return fmt.Sprintf("did you mean %q?", nearest)
}
