package gitrepo_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/git/gitrepo"
	"renderplan.dev/renderplan/test/gittest"
)

func TestPushNeverForces(t *testing.T) {
	repo, client := gittest.NewServer(t).Repo(t, "r"), newClient(t, gitrepo.Options{})
	list := func() *gitrepo.Listing { return must(client.List(t.Context(), remote(repo.URL))) }
	empty := list()
	first := repo.Commit(t, "out", "one", nil)
	repo.Commit(t, "out", "two", nil)
	rewound := list()
	must(rewound.Fetch(t.Context(), rewound.Tip("refs/heads/out")))
	repo.Git(t, "update-ref", "refs/heads/out", first)
	for _, stale := range []*gitrepo.Listing{empty, rewound} {
		if _, err := push(t, stale, "out", nil, write("f", "")); !errors.Is(err, gitrepo.ErrLostRace) {
			t.Errorf("got %v", err)
		}
	}
	listing := list()
	wantFault(t, listing.Push(t.Context(), "refs/heads/out", must(listing.NewCommit(gitrepo.Draft{}))), fault.InternalError, "would discard")
	if repo.Tip("out") != first {
		t.Error("the branch moved")
	}
	if err := listing.Push(t.Context(), "refs/heads/out", nil); err != nil || repo.Tip("out") != "" {
		t.Errorf("deleting: %v", err)
	}
}

func TestPushSendsAChainOfCommits(t *testing.T) {
	repo := gittest.NewServer(t).Repo(t, "r")
	listing := must(newClient(t, gitrepo.Options{}).List(t.Context(), remote(repo.URL)))
	author := gitrepo.Signature{Name: "A <b>\nparent 1", Email: "a@example.com>"}
	root := must(listing.NewCommit(gitrepo.Draft{Author: author, Message: "one\x00", Edits: []gitrepo.Edit{write("a", "same")}}))
	tip := must(listing.NewCommit(gitrepo.Draft{Author: author, Base: root, Parents: []string{root.Hash}, Edits: []gitrepo.Edit{write("b", "same")}}))
	if err := listing.Push(t.Context(), "refs/heads/main", tip); err != nil {
		t.Fatal(err)
	}
	repo.Git(t, "fsck", "--strict")
	if got := repo.Git(t, "log", "--format=%an|%ae|%s", "main"); got != "A b parent 1|a@example.com|\nA b parent 1|a@example.com|one" {
		t.Error(got)
	}
	for _, path := range []string{"", "/a", "a//b", "a/", "../a", "a/./b", ".git/config", "a/.GIT", "a/.git. /b", "GIT~1/x", ".g\u200cit/x", `a\b`, "a\nb"} {
		_, err := listing.NewCommit(gitrepo.Draft{Edits: []gitrepo.Edit{write(path, "")}})
		wantFault(t, err, fault.InvalidTarget, "the path")
	}
}

func TestAPushOfManyFiles(t *testing.T) {
	repo, want := gittest.NewServer(t).Repo(t, "r"), files{}
	var edits []gitrepo.Edit
	for i := range 600 {
		name := fmt.Sprintf("d%d/f%d", i%7, i)
		want[name], edits = name, append(edits, write(name, name))
	}
	client := newClient(t, gitrepo.Options{})
	must(push(t, must(client.List(t.Context(), remote(repo.URL))), "main", nil, edits...))
	repo.Git(t, "fsck", "--strict")
	wantFiles(t, must(fetch(t, client, remote(repo.URL), gitrepo.Ref{})), want)
	if !maps.Equal(repo.Files(t, "main"), want) || client.Fetches() > 0 {
		t.Errorf("the server has other files, or the push was fetched back")
	}
}

// Git orders a.b before the directory a and after the file a, and names change between file and directory here.
func TestEditsGiveTheTreeThatGitMakes(t *testing.T) {
	repo, want, random := gittest.NewServer(t).Repo(t, "r"), files{}, rand.New(rand.NewPCG(1, 2))
	listing := must(newClient(t, gitrepo.Options{}).List(t.Context(), remote(repo.URL)))
	var edits []gitrepo.Edit
	for i := range 100 {
		want[fmt.Sprint("w", i)], edits = "", append(edits, write(fmt.Sprint("w", i), ""))
	}
	name := func() string { return []string{"a", "a.b", "a0", "a-", "w5"}[random.IntN(5)] }
	var tip *gitrepo.Commit
	for step := range 12 {
		for range 3 {
			path := name()
			for random.IntN(2) == 0 {
				path += "/" + name()
			}
			clashes := func(other string) bool {
				return strings.HasPrefix(other+"/", path+"/") || strings.HasPrefix(path, other+"/")
			}
			if slices.ContainsFunc(edits, func(e gitrepo.Edit) bool { return clashes(e.Path) }) {
				continue
			}
			want[path], edits = fmt.Sprint(step), append(edits, write(path, fmt.Sprint(step)))
			for _, other := range slices.Sorted(maps.Keys(want)) {
				if other != path && clashes(other) {
					delete(want, other)
					edits = append(edits, gitrepo.Edit{Path: other, Remove: true})
				}
			}
		}
		tip, edits = must(listing.NewCommit(gitrepo.Draft{Base: tip, Edits: edits})), nil
		if byGit := repo.Git(t, "rev-parse", repo.Commit(t, fmt.Sprint(step), "all", want)+"^{tree}"); tip.Root().Hash != byGit {
			t.Fatalf("step %d: got %v, want %v", step, readAll(tip, tip.Root(), "", files{}), want)
		}
	}
	for text, edits := range map[string][]gitrepo.Edit{"w1 is a file": {write("w1/f", "")}, "it is a directory": {write("d", ""), write("d/f", "")}} {
		_, err := listing.NewCommit(gitrepo.Draft{Base: tip, Edits: edits})
		wantFault(t, err, fault.OwnershipConflict, text)
	}
}
