// Package fieldpath is the language in which users name fields: kustomize's
// dotted paths. It finds and creates the fields that a path names, and names
// the fields in which two trees differ.
package fieldpath

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"renderplan.dev/renderplan/internal/base/phrase"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// A Path names fields below a node. The empty path names the node itself.
type Path []step

type stepKind uint8

const (
	keyStep    stepKind = iota // a map's key
	numberStep                 // an index in a list, a key in a map
	matchStep                  // [key=value]
	everyStep                  // *
)

type step struct {
	kind stepKind
	// key is a map's key, a number's digits, or the field that a matchStep
	// tests: "" for the element itself.
	key   string
	index int
	// bracketed is set for a number written as [8080], which creates a map.
	bracketed bool
	// value is a matchStep's value: plain text, or the source of pattern.
	value   string
	pattern *regexp.Regexp
	// literal is the one text that pattern stands for, if its only special
	// characters are dots. An element can be created from it.
	literal *string
}

func (s step) matchesKey(key string) bool {
	return s.kind == everyStep || s.kind != matchStep && s.key == key
}

func (s step) matchesElement(index int, element *yamltext.Node) bool {
	switch s.kind {
	case everyStep:
		return true
	case numberStep:
		return s.index == index
	case matchStep:
		if s.key != "" {
			element = element.Get(s.key)
		}
		if element == nil || !element.IsScalar() {
			return false
		}
		return element.Value == s.value || s.pattern != nil && s.pattern.MatchString(element.Value)
	default:
		return false
	}
}

// Key returns the path of a field in the map at p.
func (p Path) Key(key string) Path { return p.then(step{kind: keyStep, key: key}) }

func (p Path) then(s step) Path { return append(slices.Clip(p), s) }

// Keys returns the map keys along p, without the steps through lists.
func (p Path) Keys() []string {
	keys := make([]string, 0, len(p))
	for _, s := range p {
		if s.kind == keyStep {
			keys = append(keys, s.key)
		}
	}
	return keys
}

// Under reports whether p begins with the map keys.
func (p Path) Under(keys ...string) bool {
	return len(p) >= len(keys) && slices.EqualFunc(p[:len(keys)], keys, func(s step, key string) bool {
		return s.kind == keyStep && s.key == key
	})
}

// Is reports whether p consists of the map keys.
func (p Path) Is(keys ...string) bool { return len(p) == len(keys) && p.Under(keys...) }

// field is the key under which the node at p lies, or "" for a list's element.
func (p Path) field() string {
	if len(p) == 0 || p[len(p)-1].kind != keyStep {
		return ""
	}
	return p[len(p)-1].key
}

// String writes p so that Parse reads it back.
func (p Path) String() string {
	return strings.Join(phrase.Each(p, step.String), ".")
}

func (s step) String() string {
	switch {
	case s.kind == everyStep:
		return "*"
	case s.kind == matchStep && s.pattern != nil:
		return "[" + s.key + "=" + s.value + "]"
	case s.kind == matchStep:
		return "[" + s.key + "=" + quoteValue(s.value) + "]"
	case s.bracketed:
		return "[" + s.key + "]"
	default:
		return quoteKey(s.key)
	}
}

// quoteValue leaves dots bare: they match themselves, and are common in names.
func quoteValue(value string) string {
	parts := strings.Split(value, ".")
	for i, part := range parts {
		parts[i] = regexp.QuoteMeta(part)
	}
	return strings.Join(parts, ".")
}

func quoteKey(key string) string {
	switch {
	case key == "*", key == "**":
		return `\` + key
	case key != "" && !strings.ContainsAny(key, `.[]\`) && key == strings.TrimSpace(key):
		return key
	case !strings.ContainsAny(key, `=[]\`):
		return "[" + key + "]"
	}
	var quoted strings.Builder
	for i := range len(key) {
		if key[i] != '*' && strings.IndexByte(escapable, key[i]) >= 0 {
			quoted.WriteByte('\\')
		}
		quoted.WriteByte(key[i])
	}
	return quoted.String()
}

func indexStep(index int) step {
	return step{kind: numberStep, key: strconv.Itoa(index), index: index}
}

// EndsInKey reports whether the last step is a map's key, and so no wildcard.
func (p Path) EndsInKey() bool { return p.field() != "" }
