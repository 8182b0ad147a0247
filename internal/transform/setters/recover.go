package setters

import (
	"regexp"
	"slices"
	"strings"
)

// maxSteps bounds the search. A value that needs more counts as ambiguous.
const maxSteps = 100_000

// portSyntax matches the start of an image reference whose registry has a port.
var portSyntax = regexp.MustCompile(`^(?:[a-z]+://)?[\w.-]+:(\d+)/`)

// A recovery finds the values of the names that are not supplied, by matching a pattern against a field's current value.
type recovery struct {
	names, literals []string // literals[i] precedes names[i], and one more ends the pattern
	supplied        map[string]string
	current         string

	shortest int // of the text that one name stands for
	steps    int
	found    []string
}

// fill returns the pattern with the supplied values, and old[i] for each other names[i].
func (r *recovery) fill(old []string) string {
	var b strings.Builder
	for i, name := range r.names {
		value, ok := r.supplied[name]
		if !ok {
			value = old[i]
		}
		b.WriteString(r.literals[i])
		b.WriteString(value)
	}
	b.WriteString(r.literals[len(r.names)])
	return b.String()
}

// results returns the different new values that the ways of matching lead to, or some of them if
// there are many. A value that already has what is supplied stays. A name is empty only as a last resort.
func (r *recovery) results() []string {
	if !strings.HasPrefix(r.current, r.literals[0]) {
		return nil
	}
	all := r.match(0)
	if slices.Contains(all, r.current) {
		return []string{r.current}
	}
	filled := r.match(1)
	switch {
	case r.steps > maxSteps:
		return []string{r.current, ""}
	case len(filled) > 0:
		return filled
	default:
		return all
	}
}

func (r *recovery) match(shortest int) []string {
	r.shortest, r.found = shortest, nil
	r.search(nil, len(r.literals[0]))
	return r.found
}

// search tries each text from start on for the next name, given those of the names before it.
func (r *recovery) search(old []string, start int) {
	if len(old) == len(r.names) {
		r.record(old)
		return
	}
	literal, last := r.literals[len(old)+1], len(old) == len(r.names)-1
	end := start + r.shortest
	if last {
		end = max(end, len(r.current)-len(literal))
	}
	for ; end+len(literal) <= len(r.current) && r.steps <= maxSteps; end++ {
		r.steps++
		if strings.HasPrefix(r.current[end:], literal) && r.plausible(old, start, end) {
			r.search(append(old, r.current[start:end]), end+len(literal))
		}
	}
}

func (r *recovery) record(old []string) {
	result := r.fill(old)
	if result == r.current || len(r.found) < 2 && !slices.Contains(r.found, result) {
		r.found = append(r.found, result)
	}
}

// plausible reports whether current[start:end] can be the next name's. A repeated name repeats its
// text, and the colon of a registry's port or of a digest is not the one before a tag.
func (r *recovery) plausible(old []string, start, end int) bool {
	text, before := r.current[start:end], r.current[:start]
	if first := slices.Index(r.names, r.names[len(old)]); first < len(old) && old[first] != text {
		return false
	}
	if len(old) == 0 || r.literals[len(old)] != ":" {
		return true
	}
	port := portSyntax.FindStringSubmatchIndex(r.current)
	takesPath := port != nil && start == port[2] && end > port[3]
	return !takesPath && !strings.HasSuffix(before, "@sha256:") && !strings.HasSuffix(before, "@sha512:")
}
