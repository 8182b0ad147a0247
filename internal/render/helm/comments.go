package helm

import (
	"slices"
	"strings"

	"renderplan.dev/renderplan/internal/base/limit"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// dropUnstableComments removes, from both renderings, the comments that differ
// between them. No change filter could hold one, and it would make a commit on every rebuild.
func dropUnstableComments(first, second []document, limits limit.Limits) {
	if len(first) != len(second) {
		return
	}
	for i := range first {
		if first[i].text != second[i].text {
			first[i].text, second[i].text = withoutUnstableComments(first[i].text, second[i].text, limits)
		}
	}
}

func withoutUnstableComments(first, second string, limits limit.Limits) (string, string) {
	a, b := strings.Split(first, "\n"), strings.Split(second, "\n")
	meaning, _, err := yamltext.ParseRepeated([]byte(first), limits)
	if err != nil || len(a) != len(b) {
		return first, second
	}
	for i, line := range a {
		cut := sharedComment(line, b[i])
		if line == b[i] || cut < 0 {
			continue
		}
		// Only the parser knows whether this # starts a comment or lies in a string.
		a[i] = strings.TrimRight(line[:cut], " \t")
		shorter, _, err := yamltext.ParseRepeated([]byte(strings.Join(a, "\n")), limits)
		if err == nil && slices.EqualFunc(meaning, shorter, yamltext.Equal) {
			b[i] = a[i]
		} else {
			a[i] = line
		}
	}
	return strings.Join(a, "\n"), strings.Join(b, "\n")
}

// sharedComment returns the position of the last # before two lines part, or -1.
func sharedComment(a, b string) int {
	n := 0
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return strings.LastIndexByte(a[:n], '#')
}
