package glob

import (
	"slices"
	"strings"
	"testing"
)

func TestMatch(t *testing.T) {
	for _, c := range []struct {
		pattern, dir string
		taken        []string // nil: no match
	}{
		{"./apps/*/prod/", "apps/cart/prod", []string{"cart"}},
		{"apps/*/prod", "apps/a/b/prod", nil},
		{"apps/**/prod", "apps/a/b/prod", []string{"a/b"}},
		{"apps/**/prod", "apps/prod", []string{""}},
		{"apps/**", "apps", []string{""}},
		{"apps/**", "apps2/x", nil},
		{"**", ".", []string{""}},
		{"*", ".", nil},
		{"app-*/*-eu", "app-cart/prod-eu", []string{"cart", "prod"}},
		{"a.b+[c]/*", "a.b+[c]/é x", []string{"é x"}},
		{"a.b/*", "axb/c", nil},
	} {
		p, err := Parse(c.pattern)
		if err != nil {
			t.Fatal(err)
		}
		taken, ok := p.Match(c.dir)
		if ok != (c.taken != nil) || !slices.Equal(taken, c.taken) {
			t.Errorf("%s on %s = %q, %v; want %q", c.pattern, c.dir, taken, ok, c.taken)
		}
		if ok && !p.Leads(c.dir) {
			t.Errorf("%s matches %s but does not lead there", c.pattern, c.dir)
		}
	}
}

func TestRefusedPatterns(t *testing.T) {
	for pattern, want := range map[string]string{
		"../x": "..", "a/../../x": "..", "a/.GIT/x": ".git", `apps\cart`: "backslash", "a**/b": "whole name", "a\nb": "control",
	} {
		if _, err := Parse(pattern); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%q) = %v, want an error about %s", pattern, err, want)
		}
	}
}

func TestExpand(t *testing.T) {
	p, _ := Parse("apps/*/overlays/*")
	if err := p.CheckTemplate("$3"); err == nil {
		t.Error("$3 was accepted for two wildcards")
	}
	if got, err := Expand("./$2/${1}0_x/", []string{"$2", "prod"}); got != "prod/$20_x" || err != nil {
		t.Errorf("Expand = %q, %v", got, err)
	}
	if got, err := Expand(".$1/x", []string{"."}); err == nil {
		t.Errorf("a wildcard's text led out of the root, to %q", got)
	}
}
