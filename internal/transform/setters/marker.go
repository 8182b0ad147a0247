package setters

import (
	"regexp"
	"strings"

	"renderplan.dev/renderplan/internal/base/limit"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// Every marker has one of these words.
const (
	kptWord  = "kpt-set"
	fluxWord = "$imagepolicy"
)

// markerSyntax matches a marker in one comment line. A marker starts at a #, and a remark may follow it after another.
var markerSyntax = regexp.MustCompile(
	`(?:^|\s)#+\s*(?:kpt-set:\s*(.*?)\s*(\s#.*)?$|\{\s*["']?\$imagepolicy["']?\s*:\s*["']([^"']*)["']\s*\}(.*))`)

// A marker says how a field's value is made of setters.
type marker interface {
	// names returns the setters that it refers to, each once.
	names() []string
	// value returns the field's new value. At least one of the names is supplied.
	value(f field, supplied map[string]string, limits limit.Limits) (*yamltext.Node, error)
	String() string
}

// parseMarker returns the first marker of a line comment, or nil.
func parseMarker(comment string) marker {
	if comment == "" {
		return nil
	}
	parts := markerSyntax.FindStringSubmatch(comment)
	switch {
	case parts == nil:
		return nil
	case parts[3] != "":
		return imagePolicy(parts[3])
	case nameSyntax.MatchString(parts[1]):
		return pattern(parts[1])
	default:
		return nil
	}
}

// Strip removes the markers from all comments under root, and keeps the remarks around them.
// In rendered files, a marker would invite Flux's image automation to edit them.
func Strip(root *yamltext.Node) {
	root.Walk(func(n *yamltext.Node) {
		style := &n.Style
		style.Head, style.LineComment, style.Foot = stripLines(style.Head), stripLines(style.LineComment), stripLines(style.Foot)
	})
}

func stripLines(comments string) string {
	if !strings.Contains(comments, kptWord) && !strings.Contains(comments, fluxWord) {
		return comments
	}
	var kept []string
	for line := range strings.SplitSeq(comments, "\n") {
		if rest := stripLine(line); rest != "" || line == "" {
			kept = append(kept, rest)
		}
	}
	return strings.Join(kept, "\n")
}

func stripLine(line string) string {
	for {
		parts := markerSyntax.FindStringSubmatch(line)
		if parts == nil {
			return line
		}
		remark := strings.TrimSpace(parts[2] + parts[4])
		if remark != "" && remark[0] != '#' {
			remark = "# " + remark
		}
		line = strings.TrimSpace(strings.TrimSpace(strings.TrimSuffix(line, parts[0])) + " " + remark)
	}
}
