package flux

import (
	"regexp"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/envsubst/parse"

	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// An expression is one `${...}` of a text.
type expression struct {
	text string
	*parse.FuncNode
}

// names lists the variables that the expression reads, its own first.
func (e expression) names() []string {
	names := []string{e.Param}
	for _, arg := range e.Args {
		if nested, ok := arg.(*parse.FuncNode); ok {
			names = append(names, expression{FuncNode: nested}.names()...)
		}
	}
	return names
}

// hasDefault reports whether the expression says what an unset variable gives.
func (e expression) hasDefault() bool { return strings.ContainsAny(e.Name, "=-+?") }

// replaceExpressions puts what replace returns in the place of each expression.
// With escapes, `$$` is a literal dollar sign, as it is for Flux. It stays as it is.
func replaceExpressions(text string, escapes bool, replace func(expression) string) string {
	var out strings.Builder
	for {
		at := strings.IndexByte(text, '$')
		if at < 0 {
			return out.String() + text
		}
		out.WriteString(text[:at])
		text = text[at:]
		length := 1
		if escapes && strings.HasPrefix(text, "$$") {
			length = 2
		} else if e, ok := leadingExpression(text); ok {
			out.WriteString(replace(e))
			text = text[len(e.text):]
			continue
		}
		out.WriteString(text[:length])
		text = text[length:]
	}
}

// maxBraces bounds the search for the end of an expression, which may be malformed.
const maxBraces = 32

// leadingExpression finds the end of an expression by asking Flux's parser about each closing brace.
func leadingExpression(text string) (expression, bool) {
	if !strings.HasPrefix(text, "${") {
		return expression{}, false
	}
	end := 0
	for range maxBraces {
		next := strings.IndexByte(text[end:], '}')
		if next < 0 {
			break
		}
		end += next + 1
		if tree, err := parse.Parse(text[:end]); err == nil {
			node, ok := tree.Root.(*parse.FuncNode)
			return expression{text: text[:end], FuncNode: node}, ok
		}
	}
	return expression{}, false
}

// mentioned returns those of names that an expression in text reads.
func mentioned(text string, names []string) (found []string) {
	replaceExpressions(text, false, func(e expression) string {
		for _, name := range e.names() {
			if slices.Contains(names, name) && !slices.Contains(found, name) {
				found = append(found, name)
			}
		}
		return ""
	})
	return found
}

// mentionedBelow is mentioned for all strings at and below n, which may be nil.
func mentionedBelow(n *yamltext.Node, names []string) (found []string) {
	if n != nil && len(names) > 0 {
		eachString(n, func(s *yamltext.Node) { found = append(found, mentioned(s.Value, names)...) })
	}
	return sortedSet(found)
}

var significant = regexp.MustCompile(`\$\$+|\$\{`)

// escape returns the text that Flux's substitution turns into this one.
func escape(text string) string {
	return significant.ReplaceAllStringFunc(text, func(match string) string { return strings.ReplaceAll(match, "$", "$$") })
}

// eachString visits the keys and values at and below root that are strings.
func eachString(root *yamltext.Node, visit func(*yamltext.Node)) {
	root.Walk(func(n *yamltext.Node) {
		if n.Kind == yamltext.String {
			visit(n)
		}
	})
}

func sortedSet(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

// showVariables writes names for a message.
func showVariables(names []string) string { return "${" + strings.Join(names, "}, ${") + "}" }
