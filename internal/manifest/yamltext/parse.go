package yamltext

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/limit"
)

// Parse reads YAML or JSON text and returns the root of each document that is not
// empty. Aliases and merge keys are expanded. An error gives the line and no value.
//
// A JSON object has no style but the spelling of its numbers, so it is emitted as block YAML.
func Parse(text []byte, limits limit.Limits) ([]*Node, error) {
	return parse(text, &expander{limits: limits})
}

// ParseRepeated is Parse for YAML in which a map may have a key more than once. The last
// one counts, as it does for kubectl and Helm. It also returns the keys that were dropped.
func ParseRepeated(text []byte, limits limit.Limits) (roots, dropped []*Node, err error) {
	aliases := &expander{limits: limits, lastKeyWins: true}
	roots, err = parse(text, aliases)
	return roots, aliases.dropped, err
}

func parse(text []byte, aliases *expander) ([]*Node, error) {
	source, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(text))
	if err != nil {
		return nil, fault.New(fault.BuildFailed, "cannot decode the text: %w", err)
	}
	source = strings.TrimLeft(source, "\uFEFF")
	if err := checkText(source); err != nil {
		return nil, err
	}
	if !isJSON(source) {
		return parseYAML(source, aliases)
	}
	r := jsonReader{text: source, line: 1, nesting: aliases.limits.Nesting, located: true}
	r.skip()
	r.styled = source[r.pos] == '['
	root, err := r.value(1)
	if err != nil {
		return nil, err
	}
	return []*Node{root}, nil
}

func checkText(source string) error {
	if len(source) > math.MaxInt32 {
		return fault.New(fault.LimitExceeded, "the text is larger than 2 GiB; split it")
	}
	if utf8.ValidString(source) {
		return nil
	}
	line := 1
	for text := range strings.Lines(source) {
		if !utf8.ValidString(text) {
			break
		}
		line++
	}
	return fault.New(fault.BuildFailed, "line %d: the text is not UTF-8; save the file in that encoding", line)
}

// isJSON reports whether source is one JSON object or array.
func isJSON(source string) bool {
	start := strings.TrimLeft(source, " \t\r\n")
	return start != "" && (start[0] == '{' || start[0] == '[') && json.Valid([]byte(source))
}

func parseYAML(source string, aliases *expander) ([]*Node, error) {
	decoder := yaml.NewDecoder(strings.NewReader(source))
	layout := layoutReader{scanner: scanner{text: source, fresh: true}}
	var roots []*Node
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return nil, syntaxError(err, source)
		}
		y := document.Content[0]
		root, err := mirror(y)
		if err != nil {
			return nil, err
		}
		if err := layout.document(y, root); err != nil {
			return nil, err
		}
		if err := aliases.expand(y, root, 1); err != nil {
			return nil, err
		}
		if root.Kind != Null || root.Style.extent.form != absent {
			roots = append(roots, root)
		}
	}
}

func syntaxError(err error, source string) error {
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	// The name is left out because it may be a password that starts with *.
	if rest, ok := strings.CutPrefix(message, "unknown anchor '"); ok {
		name, _, _ := strings.Cut(rest, "'")
		before, _, _ := strings.Cut(source, "*"+name)
		return fault.New(fault.BuildFailed,
			"line %d: an alias has no anchor before it; quote the value if its * is text", 1+strings.Count(before, "\n"))
	}
	if !strings.HasPrefix(message, "line ") {
		message = "line " + strconv.Itoa(firstUnreadableLine(source)) + ": " + message
	}
	if strings.Contains(message, "exceeded max depth") {
		return fault.New(fault.LimitExceeded, "%s, which is more than --max-nesting can allow", message)
	}
	return fault.New(fault.BuildFailed, "%s%s", message, pastingAdvice(message, source))
}

// pastingAdvice names what editors and web pages leave on the line of an error, or beside it.
func pastingAdvice(message, source string) string {
	var number int
	_, _ = fmt.Sscanf(message, "line %d:", &number)
	line := 0
	for text := range strings.Lines(source) {
		if line++; line < number-1 {
			continue
		}
		switch text = strings.TrimLeft(text, " "); {
		case line > number+1:
			return ""
		case strings.HasPrefix(text, "\t") && strings.TrimSpace(text) != "":
			return fmt.Sprintf("; line %d is indented with a tab: use spaces", line)
		case strings.HasPrefix(text, "```"):
			return fmt.Sprintf("; line %d is a Markdown fence: remove it", line)
		case strings.HasPrefix(text, "\u00a0"), strings.HasPrefix(text, "-\u00a0"), strings.Contains(text, ":\u00a0"):
			return fmt.Sprintf("; line %d has a no-break space (U+00A0): type an ordinary one", line)
		}
	}
	return ""
}

// firstUnreadableLine places an error for which the parser gives no line:
// one about a control character, or else one on the first line.
func firstUnreadableLine(source string) int {
	at := strings.IndexFunc(source, func(r rune) bool {
		return !isPrintable(r) && !strings.ContainsRune("\t\uFEFF"+lineBreaks, r)
	})
	return 1 + strings.Count(source[:max(at, 0)], "\n")
}

func errTooDeep(line, nesting int) error {
	return fault.New(fault.LimitExceeded,
		"%sthe document is nested more than %d deep; flatten it or raise --max-nesting", linePrefix(line), nesting)
}

// linePrefix starts a message about a line, or is empty for a node that has none.
func linePrefix(line int) string {
	if line == 0 {
		return ""
	}
	return "line " + strconv.Itoa(line) + ": "
}
