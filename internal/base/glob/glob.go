// Package glob matches directory paths against patterns with `*` and `**`, and tells what each wildcard took.
package glob

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"renderplan.dev/renderplan/internal/base/subpath"
)

// A Pattern is a relative path in which `*` stands for any part of one name,
// and a name `**` for any number of directories, none included.
type Pattern struct {
	text      string
	names     []*regexp.Regexp // nil for `**`
	whole     *regexp.Regexp   // of the path with a slash after each name
	wildcards int
}

// Clean brings a path as people type it (`./apps/x/`, `/apps`) into its shortest
// relative form, and refuses one that leads out of its root or into Git's own files.
func Clean(name string) (string, error) {
	cleaned := path.Clean(strings.TrimLeft(strings.TrimSpace(name), "/"))
	for part := range strings.SplitSeq(cleaned, "/") {
		switch {
		case part == "..":
			return "", errors.New("must not lead out of its root with `..`")
		case strings.EqualFold(part, ".git"):
			return "", errors.New("must not contain `.git`")
		case strings.ContainsFunc(part, func(r rune) bool { return r < ' ' || r == 0x7f }):
			return "", errors.New("must not contain a control character")
		case strings.Contains(part, `\`):
			return "", errors.New("must separate directories with `/`, not a backslash")
		}
	}
	return cleaned, nil
}

// Parse cleans and compiles a pattern.
func Parse(text string) (Pattern, error) {
	text, err := Clean(text)
	if err != nil {
		return Pattern{}, err
	}
	p := Pattern{text: text}
	if !strings.Contains(text, "*") {
		return p, nil
	}
	var whole strings.Builder
	for _, name := range subpath.Split(text) {
		if name == "**" {
			p.names = append(p.names, nil)
			whole.WriteString(`((?:[^/]+/)*)`)
			continue
		}
		if strings.Contains(name, "**") {
			return Pattern{}, errors.New("must have `**` as a whole name, as in apps/**/prod")
		}
		expr := strings.ReplaceAll(regexp.QuoteMeta(name), `\*`, `([^/]*)`)
		one, err := regexp.Compile("^" + expr + "$")
		if err != nil {
			return Pattern{}, err
		}
		p.names = append(p.names, one)
		whole.WriteString(expr + "/")
	}
	if p.whole, err = regexp.Compile("^" + whole.String() + "$"); err != nil {
		return Pattern{}, err
	}
	p.wildcards = p.whole.NumSubexp()
	return p, nil
}

// Literal is the pattern for one clean path, whatever characters that has.
func Literal(name string) Pattern { return Pattern{text: name} }

func (p Pattern) String() string { return p.text }

// IsLiteral reports whether the pattern has no wildcard.
func (p Pattern) IsLiteral() bool { return p.whole == nil }

// Base is the directory before the first wildcard.
func (p Pattern) Base() string {
	before, _, found := strings.Cut(p.text, "*")
	if !found {
		return p.text
	}
	return path.Dir(before + "x")
}

// Match reports whether the clean path dir matches, and returns what each wildcard took.
func (p Pattern) Match(dir string) ([]string, bool) {
	if p.IsLiteral() {
		return nil, dir == p.text
	}
	subject := dir + "/"
	if dir == "." {
		subject = ""
	}
	groups := p.whole.FindStringSubmatch(subject)
	if groups == nil {
		return nil, false
	}
	for i, g := range groups {
		groups[i] = strings.TrimSuffix(g, "/")
	}
	return groups[1:], true
}

// Leads reports whether dir, or a directory below it, could match.
func (p Pattern) Leads(dir string) bool {
	if p.IsLiteral() {
		return subpath.Within(p.text, dir)
	}
	for i, name := range subpath.Split(dir) {
		switch {
		case i == len(p.names):
			return false
		case p.names[i] == nil:
			return true
		case !p.names[i].MatchString(name):
			return false
		}
	}
	return true
}

// Covers reports whether the clean path name, or a directory above it, matches.
func (p Pattern) Covers(name string) bool {
	_, matches := p.Match(name)
	return matches || name != "." && p.Covers(path.Dir(name))
}

// Deep reports whether a `**` applies at the depth of dir.
func (p Pattern) Deep(dir string) bool {
	return slices.Contains(p.names[:min(len(p.names), len(subpath.Split(dir)))], nil)
}

var reference = regexp.MustCompile(`\$(\d+)|\$\{(\d+)\}`)

// CheckTemplate refuses a template for Expand that is no path or names a wildcard that p lacks.
func (p Pattern) CheckTemplate(template string) error {
	for _, ref := range reference.FindAllString(template, -1) {
		if n := number(ref); n < 1 || n > p.wildcards {
			return fmt.Errorf("names the wildcard %s, but the path has %d", ref, p.wildcards)
		}
	}
	if strings.Contains(reference.ReplaceAllString(template, ""), "$") {
		return errors.New("may have `$` only before a wildcard's number, as in $1")
	}
	_, err := Clean(template)
	return err
}

// Expand puts what the wildcards took in the place of `$n` and `${n}`, in a checked template.
func Expand(template string, taken []string) (string, error) {
	return Clean(Substitute(template, taken))
}

// Substitute is Expand for any text. It leaves a `$n` for which there is no wildcard.
func Substitute(text string, taken []string) string {
	return reference.ReplaceAllStringFunc(text, func(ref string) string {
		if n := number(ref); n >= 1 && n <= len(taken) {
			return taken[n-1]
		}
		return ref
	})
}

func number(ref string) int {
	n, _ := strconv.Atoi(strings.Trim(ref, "${}"))
	return n
}
