package fieldpath

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// escapable are the characters that a backslash makes part of a key.
const escapable = `.[]\* `

// Parse reads a path. As in kustomize, it may begin with a dot, and spaces
// around a key are dropped.
func Parse(text string) (Path, error) {
	rest := strings.TrimPrefix(strings.TrimLeft(text, " "), ".")
	if rest == "" {
		return nil, errors.New("the path is empty")
	}
	var path Path
	for {
		s, after, err := parseStep(strings.TrimLeft(rest, " "))
		if err != nil {
			return nil, err
		}
		path = append(path, s)
		after = strings.TrimLeft(after, " ")
		if after == "" {
			return path, nil
		}
		if after[0] != '.' {
			return nil, fmt.Errorf("a dot must come between %s and %s", s, after)
		}
		rest = after[1:]
	}
}

func parseStep(text string) (s step, rest string, err error) {
	if !strings.HasPrefix(text, "[") {
		return parseBare(text)
	}
	end := closingBracket(text)
	if end < 0 {
		return step{}, "", fmt.Errorf("%s lacks its closing bracket", text)
	}
	s, err = parseBracketed(text[1:end])
	return s, text[end+1:], err
}

func parseBare(text string) (s step, rest string, err error) {
	var key []byte
	end, kept := 0, 0
	for ; end < len(text) && text[end] != '.'; end++ {
		c := text[end]
		switch {
		case c == '\\' && end+1 < len(text) && strings.IndexByte(escapable, text[end+1]) >= 0:
			end++
			key = append(key, text[end])
			kept = len(key)
		case c == '[':
			return step{}, "", fmt.Errorf(`a dot must come between %s and its bracket (write \[ for a bracket in a key)`, text[:end])
		case c == ' ':
			key = append(key, c)
		default:
			key = append(key, c)
			kept = len(key)
		}
	}
	switch strings.TrimRight(text[:end], " ") {
	case "":
		return step{}, "", errors.New(`a step is empty (write \. for a dot in a key)`)
	case "*":
		return step{kind: everyStep}, text[end:], nil
	case "**":
		return step{}, "", errors.New("there is no ** (write one * for each level)")
	}
	return keyOrNumber(string(key[:kept])), text[end:], nil
}

func keyOrNumber(key string) step {
	if index, err := strconv.Atoi(key); err == nil && index >= 0 && strconv.Itoa(index) == key {
		return indexStep(index)
	}
	return step{kind: keyStep, key: key}
}

// closingBracket skips nested pairs, which are character classes of an expression.
func closingBracket(text string) int {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '[':
			depth++
		case ']':
			if depth--; depth == 0 {
				return i
			}
		}
	}
	return -1
}

func parseBracketed(inside string) (step, error) {
	if inside == "*" {
		return step{}, errors.New(`write * without brackets for every element, or \* for a key`)
	}
	key, value, isMatch := strings.Cut(inside, "=")
	if !isMatch {
		s := keyOrNumber(strings.ReplaceAll(inside, `\.`, "."))
		s.bracketed = s.kind == numberStep
		return s, nil
	}
	pattern, err := Anchored(value)
	if err != nil {
		return step{}, fmt.Errorf("in [%s]: %w", inside, err)
	}
	if strings.ContainsAny(strings.ReplaceAll(key, `\.`, "."), `[]\`) {
		return step{}, fmt.Errorf("in [%s]: the key before = cannot hold a bracket or a backslash", inside)
	}
	key = strings.ReplaceAll(key, `\.`, ".")
	return step{kind: matchStep, key: key, value: value, pattern: pattern, literal: literalOf(value)}, nil
}

// Anchored compiles an RE2 expression that must match a whole text.
func Anchored(expression string) (*regexp.Regexp, error) {
	// On its own first: "a)|(b" is valid only between the anchors, and escapes them.
	if _, err := regexp.Compile(expression); err != nil {
		return nil, err
	}
	return regexp.Compile(`^(?:` + expression + `)$`)
}

// literalOf also accepts the anchors that kustomize users write to match exactly.
func literalOf(expression string) *string {
	const special = `\.+*?()|[]{}^$`
	expression = strings.TrimPrefix(expression, "^")
	var text []byte
	for i := 0; i < len(expression); i++ {
		c := expression[i]
		switch {
		case c == '\\' && i+1 < len(expression) && strings.IndexByte(special+"-/", expression[i+1]) >= 0:
			i++
			text = append(text, expression[i])
		case c == '$' && i == len(expression)-1:
		case c != '.' && strings.IndexByte(special, c) >= 0:
			return nil
		default:
			text = append(text, c)
		}
	}
	return new(string(text))
}
