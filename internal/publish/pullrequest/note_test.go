package pullrequest

import (
	"strings"
	"testing"
	"unicode/utf8"

	"renderplan.dev/renderplan/internal/git/gitrepo"
	"renderplan.dev/renderplan/internal/publish/branch"
)

func TestANoteSurvivesAnyBody(t *testing.T) {
	want := note{content: digest("a"), against: digest("b"), asked: []string{"1a", "2b"}}
	other := note{content: "other", withdrawn: true}.String()
	for _, prose := range []string{"", "text\r\n", other, "<!-- renderplan: content=", other[:9] + other + other[9:], "x" + strings.Repeat("é", 70_000)} {
		body := want.attachTo(prose)
		if got := readNote(body + "\r\nadded later"); got.String() != want.String() || len(body) > 65536 || !utf8.ValidString(body) {
			t.Errorf("with %.40q: %s in %d bytes", prose, got, len(body))
		}
	}
}

func TestHeadBranchesAreValidAndDistinct(t *testing.T) {
	seen := map[string]bool{}
	long := strings.Repeat("n", 252)
	for _, c := range []branch.Config{
		{Name: "shop"}, {Name: "shop", Path: "eu"}, {Name: "shop", Branch: "staging"},
		{Name: "shop.lock"}, {Name: "shop-lock"}, {Name: long + "a"}, {Name: long + "b"},
	} {
		c.Namespace = strings.Repeat("s", 63)
		name := headBranch(c)
		if err := gitrepo.CheckBranch(name); err != nil || seen[name] || len(name) > 200 {
			t.Errorf("%+v: %s, %v", c, name, err)
		}
		seen[name] = true
	}
}
