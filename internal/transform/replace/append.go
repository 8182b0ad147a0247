package replace

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"renderplan.dev/renderplan/internal/base/limit"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// appendEntries adds the entries of grow.New at the end of grow.Old, a map or
// list in roots that is not empty, and changes no byte that text already has.
// roots are the documents of text, and gain the entries too.
func appendEntries(text string, roots []*yamltext.Node, grow yamltext.Replacement) (string, error) {
	insert := appendToBlock
	if grow.Old.Style.Flow || json.Valid([]byte(strings.TrimPrefix(text, "\uFEFF"))) {
		insert = appendInBrackets
	}
	result, err := insert(text, grow.Old, grow.New)
	if err != nil {
		return "", err
	}
	grow.Old.Fields = append(grow.Old.Fields, grow.New.Fields...)
	grow.Old.Items = append(grow.Old.Items, grow.New.Items...)
	if got, err := yamltext.Parse([]byte(result), limit.Default()); err != nil || !slices.EqualFunc(got, roots, yamltext.Equal) {
		return "", errNoRoom
	}
	return result, nil
}

var errNoRoom = errors.New("the field cannot be added without changing others; give it a value in the source, and replace that")

// appendInBrackets writes JSON, which YAML's brackets also take, spaced like the first entry.
func appendInBrackets(text string, old, added *yamltext.Node) (string, error) {
	// A null has no bracket at either end, so it differs from old in exactly old's bytes.
	without, err := yamltext.Splice([]byte(text), []yamltext.Replacement{{Old: old, New: &yamltext.Node{}}})
	if err != nil {
		return "", err
	}
	start, end := differingRange(text, string(without))
	if end-start < len("[x]") {
		return "", errNoRoom
	}
	const space = " \t\r\n"
	inside := text[start+1 : end-1]
	gap := inside[:len(inside)-len(strings.TrimLeft(inside, space))]
	colon := ":"
	if strings.Contains(inside, ": ") {
		colon = ": "
	}
	if gap == "" && (colon != ":" || strings.Contains(inside, ", ")) {
		gap = " "
	}
	var entries strings.Builder
	for _, f := range added.Fields {
		entries.WriteString("," + gap + string(yamltext.NewString(f.Key.Value).JSON()) + colon + string(f.Value.JSON()))
	}
	for _, item := range added.Items {
		entries.WriteString("," + gap + string(item.JSON()))
	}
	at := start + 1 + len(strings.TrimSuffix(strings.TrimRight(inside, space), ","))
	return text[:at] + entries.String() + text[at:], nil
}

// differingRange returns the part of a that lies between what it shares with b at both ends.
func differingRange(a, b string) (start, end int) {
	for start < min(len(a), len(b)) && a[start] == b[start] {
		start++
	}
	end = len(a)
	for other := len(b); min(end, other) > start && a[end-1] == b[other-1]; other-- {
		end--
	}
	return start, end
}

// appendToBlock writes lines after the last one that belongs to old.
func appendToBlock(text string, old, added *yamltext.Node) (string, error) {
	emitted, err := yamltext.Emit(added, yamltext.EmitOptions{KeepIntegerKeys: true})
	if err != nil {
		return "", err
	}
	lines := slices.Collect(strings.Lines(text))
	first := old.Style.Line
	if old.Kind == yamltext.Map {
		first = old.Fields[0].Key.Style.Line
	}
	if first < 1 || first > len(lines) {
		return "", errNoRoom
	}
	column := entryColumn(lines[first-1], old.Kind)
	end := first
	for i := first; i < len(lines); i++ {
		content := strings.TrimLeft(lines[i], " ")
		indent := len(lines[i]) - len(content)
		if strings.TrimSpace(content) == "" || content[0] == '#' && indent <= column {
			continue
		}
		marker := strings.HasPrefix(lines[i], "---") || strings.HasPrefix(lines[i], "...")
		if indent < column || marker || indent == column && old.Kind == yamltext.List && content[0] != '-' {
			break
		}
		end = i + 1
	}
	newline := "\n"
	if strings.Contains(text, "\r\n") {
		newline = "\r\n"
	}
	// The new lines go before the line break, so that a text without a final one keeps its end.
	before := strings.Join(lines[:end], "")
	at := len(strings.TrimSuffix(strings.TrimSuffix(before, "\n"), "\r"))
	var entries strings.Builder
	for line := range strings.Lines(string(emitted)) {
		entries.WriteString(newline + strings.Repeat(" ", column) + strings.TrimSuffix(line, "\n"))
	}
	return text[:at] + entries.String() + text[at:], nil
}

// entryColumn finds a block's first key or dash on its line, after the dashes of any lists around it.
func entryColumn(line string, kind yamltext.Kind) int {
	line = strings.TrimPrefix(line, "\uFEFF")
	content := strings.TrimLeft(line, " ")
	column := len(line) - len(content)
	for strings.HasPrefix(content, "- ") {
		column = len(line) - len(content)
		content = strings.TrimLeft(content[1:], " ")
	}
	if kind == yamltext.Map {
		return len(line) - len(content)
	}
	return column
}
