package gitrepo_test

import (
	"errors"
	"fmt"
	"maps"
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
