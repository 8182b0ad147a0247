package promoter_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/giturl"
	"renderplan.dev/renderplan/internal/change/review"
	"renderplan.dev/renderplan/internal/git/gitrepo"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/publish"
	"renderplan.dev/renderplan/internal/publish/branch"
	"renderplan.dev/renderplan/internal/publish/promoter"
	"renderplan.dev/renderplan/test/gittest"
)

type files = map[string]string

type site struct {
	*testing.T
	server *gittest.Server
	repo   *gittest.Repo
	remote gitrepo.Remote
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newSite(t *testing.T) *site {
	t.Helper()
	server := gittest.NewServer(t)
	repo := server.Repo(t, "r")
	return &site{t, server, repo, gitrepo.Remote{URL: must(giturl.Parse(repo.URL))}}
}

func (s *site) client() *gitrepo.Client {
	client := gitrepo.NewClient(gitrepo.Options{})
	s.Cleanup(func() { _ = client.Close() })
	return client
}

func (s *site) source(message string) *gitrepo.Commit {
	s.repo.Commit(s.T, "main", message, nil)
	listing := must(s.client().List(s.Context(), s.remote))
	return must(listing.Fetch(s.Context(), listing.Tip("refs/heads/main")))
}

// destination is that of a new process.
func (s *site) destination(active, path, activePath string, source *gitrepo.Commit) publish.Destination {
	config := branch.Config{Remote: s.remote, Branch: active, Path: path, Namespace: "ns", Name: "a"}
	return promoter.New(s.client(), config, promoter.Config{ActivePath: activePath, Source: source})
}

func render(content string) publish.Prepare {
	return func(context.Context, *publish.State) (publish.Proposal, error) {
		return publish.Proposal{
			Files:      []manifest.File{{Path: "f.yaml", Data: []byte(content)}},
			Provenance: publish.Provenance{SourceURL: "git@example.com:shop/config.git", SourceRevision: "main@sha1:abc"},
			Describe:   func() (review.Description, error) { return review.Description{Message: "Render"}, nil },
		}, nil
	}
}

func (s *site) publish(source *gitrepo.Commit, content string) publish.Outcome {
	s.Helper()
	destination := s.destination("dev", "", "", source)
	outcome := must(destination.Publish(s.Context(), render(content)))
	s.equal([]string{must(destination.Head(s.Context())), s.repo.Tip("dev-next")}, []string{outcome.Head, outcome.Revision})
	s.wantNote("dev-next", source)
	return outcome
}

func (s *site) wantNote(ref string, source *gitrepo.Commit) {
	s.Helper()
	s.equal(`{"drySha":"`+source.Hash+`"}`, s.repo.Git(s.T, "notes", "--ref=hydrator.metadata", "show", ref))
}

// promote merges as a forge does for Promoter.
func (s *site) promote() {
	merge := s.repo.Git(s.T, "commit-tree", "-p", "dev", "-p", "dev-next", "-m", "Promote", "dev-next^{tree}")
	s.repo.Git(s.T, "update-ref", "refs/heads/dev", merge)
}

func (s *site) equal(want, got any) {
	s.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		s.Error(diff)
	}
}

func TestNoteAdvancesForEverySourceCommit(t *testing.T) {
	s := newSite(t)
	first := s.source("one")
	s.equal(true, s.publish(first, "1").Changed)
	s.equal(files{}, s.repo.Files(t, "dev"))
	s.equal(s.repo.Tip("dev"), s.repo.Tip("dev-next~"))

	tip, second := s.repo.Tip("dev-next"), s.source("two")
	s.equal([]any{false, tip}, []any{s.publish(second, "1").Changed, s.repo.Tip("dev-next")})
	s.server.ResetCounts()
	s.publish(second, "1")
	s.equal(0, s.server.Counts().Pushes)

	// Promoter's own merge into the proposed branch leaves a tip without a note.
	s.promote()
	s.repo.Git(t, "update-ref", "refs/heads/dev-next", s.repo.Git(t, "commit-tree", "-p", "dev-next", "-p", "dev", "-m", "Merge", "dev^{tree}"))
	s.equal(false, s.publish(second, "1").Changed)

	third := s.source("three")
	s.equal([]string(nil), s.publish(third, "2").Warnings)
	s.equal(true, strings.Contains(s.repo.Files(t, "dev-next")["hydrator.metadata"], third.Hash))
	s.repo.Git(t, "fsck", "--strict")
}

func TestChangeToThePlanAloneWarnsUntilTheNextCommit(t *testing.T) {
	s := newSite(t)
	source := s.source("one")
	s.publish(source, "1")
	s.equal([]string(nil), s.publish(source, "not yet promoted").Warnings)
	s.promote()
	s.equal([]string(nil), s.publish(source, "not yet promoted").Warnings)
	for range 2 {
		s.equal(true, strings.Contains(fmt.Sprint(s.publish(source, "2").Warnings), "waits for the next source commit"))
	}
	// The next source commit changes no output, but must still reach the file.
	two := s.source("two")
	s.equal([]string(nil), s.publish(two, "2").Warnings)
	s.equal(true, strings.Contains(s.repo.Files(t, "dev-next")["hydrator.metadata"], two.Hash))

	// Only the notes name the third commit on both branches, so Promoter does open a pull request.
	s.promote()
	three := s.source("three")
	s.equal(false, s.publish(three, "2").Changed)
	s.repo.Git(t, "notes", "--ref=hydrator.metadata", "add", "-m", `{"drySha":"`+three.Hash+`"}`, "dev")
	s.equal([]string(nil), s.publish(three, "3").Warnings)
}

func TestMetadata(t *testing.T) {
	full := strings.Repeat("9d5ccef0", 5)
	trailers := func(lines ...string) string {
		return "Argocd-reference-commit-" + strings.Join(lines, "\nArgocd-reference-commit-")
	}
	for name, c := range map[string]struct {
		body       string
		references any
	}{
		"valid": {
			trailers("author: Zoë Dev <dev@example.com>", "sha: "+full, "subject: Fix it", `body: "a\n\nb"`, "repourl: https://u:token@example.com/code", "date: 2025-06-09T13:50:18-04:00"),
			[]any{map[string]any{"commit": map[string]any{
				"author": "Zoë Dev <dev@example.com>", "sha": full, "subject": "Fix it", "body": "a\n\nb",
				"repoURL": "https://example.com/code", "date": "2025-06-09T13:50:18-04:00",
			}}},
		},
		"invalid":     {trailers("author: %", "sha: xyz", "body: bare", "repourl: not a URL", "date: today"), nil},
		"abbreviated": {trailers("sha: 9d5ccef"), nil},
		"no trailers": {trailers("sha: "+full) + "\n\nwas mentioned.", nil},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			source := s.source("Bump \"it\"\n\n" + c.body + "\n")
			s.publish(source, "1")
			var got map[string]any
			s.equal(nil, json.Unmarshal([]byte(s.repo.Files(t, "dev-next")["hydrator.metadata"]), &got))
			s.equal(c.references, got["references"])
			delete(got, "references")
			s.equal(map[string]any{
				"drySha": source.Hash, "repoURL": "https://example.com/shop/config.git", "author": "Source Author <author@example.com>",
				"date": strings.Replace(s.repo.Git(t, "log", "-1", "--format=%aI", "main"), "+00:00", "Z", 1), "subject": `Bump "it"`, "body": c.body,
			}, got)
		})
	}
}

func TestActivePath(t *testing.T) {
	s := newSite(t)
	source := s.source("one")
	active := s.repo.Commit(t, "dev", "Others", files{"apps/other/f.yaml": "", "hydrator.metadata": "{}"})
	must(s.destination("dev", ".", "./apps/web/", source).Publish(t.Context(), render("1")))
	s.equal("apps/web/.renderplan/ns.a.lock\napps/web/f.yaml\napps/web/hydrator.metadata", s.repo.Git(t, "diff", "--name-only", "dev", "dev-next/apps/web"))
	s.equal([]string{active, active}, []string{s.repo.Tip("dev"), s.repo.Tip("dev-next/apps/web~")})
	s.wantNote("dev-next/apps/web", source)
	state := must(s.destination("dev", "apps/web", "apps/web", nil).Read(t.Context(), ""))
	s.equal([]string{"f.yaml"}, slices.Collect(maps.Keys(state.Files)))

	for _, paths := range [][2]string{{"apps/website", "apps/web"}, {"", "../x"}, {"", "a b"}} {
		_, err := s.destination("dev", paths[0], paths[1], source).Publish(t.Context(), render("1"))
		s.equal(fault.InvalidPlan, fault.ReasonOf(err))
	}
}

func TestDeletedBranchesComeBackMergeable(t *testing.T) {
	s := newSite(t)
	source := s.source("one")
	s.publish(source, "1")
	s.promote()
	for _, name := range []string{"dev-next", "dev"} {
		s.repo.Git(t, "update-ref", "-d", "refs/heads/"+name)
		s.equal(true, must(s.destination("dev", "", "", nil).Read(t.Context(), "")).Files["f.yaml"].Equals([]byte("1")))
		s.publish(source, "1")
		s.equal(s.repo.Tip("dev"), s.repo.Git(t, "merge-base", "dev", "dev-next"))
	}
}

func TestRefusedRenderCreatesNoBranch(t *testing.T) {
	s := newSite(t)
	_, err := s.destination("dev", "", "", s.source("one")).Publish(t.Context(), func(context.Context, *publish.State) (publish.Proposal, error) {
		return publish.Proposal{}, fault.New(fault.DeletionsHeld, "held")
	})
	s.equal([]any{fault.DeletionsHeld, "refs/heads/main"}, []any{fault.ReasonOf(err), s.repo.Git(t, "for-each-ref", "--format=%(refname)")})
}

func TestEnvironmentsRaceForTheNotes(t *testing.T) {
	s := newSite(t)
	source := s.source("one")
	var group sync.WaitGroup
	for i := range 6 {
		destination := s.destination(fmt.Sprint("env", i), "", "", source)
		group.Go(func() {
			outcome, err := destination.Publish(t.Context(), render("1"))
			s.equal([]any{nil, true}, []any{err, outcome.Changed})
		})
	}
	group.Wait()
	for i := range 6 {
		s.wantNote(fmt.Sprintf("env%d-next", i), source)
	}
}

func TestNotesInSubdirectories(t *testing.T) {
	s := newSite(t)
	many := files{}
	for i := range 300 {
		many[fmt.Sprintf("%040x", i)] = "{}"
	}
	s.repo.Git(t, "update-ref", "refs/notes/hydrator.metadata", s.repo.Commit(t, "scratch", "Notes", many))
	s.publish(s.source("one"), "1")
	s.publish(s.source("two"), "1")
	// Git rearranges all the notes when it adds one.
	s.repo.Git(t, "notes", "--ref=hydrator.metadata", "add", "-m", "{}", "main")
	s.publish(s.source("three"), "1")
	s.equal(302, len(s.repo.Files(t, "refs/notes/hydrator.metadata")))
}
