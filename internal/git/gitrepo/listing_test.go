package gitrepo_test

import (
	"fmt"
	"strings"
	"testing"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/git/gitrepo"
	"renderplan.dev/renderplan/test/gittest"
)

func TestResolve(t *testing.T) { inBothVersions(t, testResolve) }

func testResolve(t *testing.T, server *gittest.Server) {
	repo := server.Repo(t, "r")
	old := repo.Commit(t, "main", "old", files{"f": "old"})
	tagged := repo.Commit(t, "main", "tagged", files{"f": "tagged"})
	tip := repo.Commit(t, "main", "tip", files{"f": "tip"})
	repo.Git(t, "tag", "-a", "-m", "annotated", "v1.10.0", tagged)
	for ref, at := range map[string]string{
		"tags/v1.9.0": old, "tags/v1.11.0-rc.1": tip, "tags/20240101": tip, "tags/both": old, "heads/both": tip, "heads/grün/x": old, "pull/1/head": old, "tags/tree": "main^{tree}",
	} {
		repo.Git(t, "update-ref", "refs/"+ref, at)
	}
	listing := must(newClient(t, gitrepo.Options{}).List(t.Context(), remote(strings.TrimSuffix(repo.URL, ".git"))))
	content := map[string]string{old: "old", tagged: "tagged", tip: "tip"}
	for ref, want := range map[gitrepo.Ref]string{
		{}:                             "branch main@sha1:" + tip,
		{Name: "HEAD"}:                 "branch main@sha1:" + tip,
		{Branch: "refs/heads/grün/x"}:  "branch grün/x@sha1:" + old,
		{Branch: "both"}:               "branch both@sha1:" + tip,
		{Name: "both"}:                 "both@sha1:" + old,
		{Name: "refs/pull/1/head"}:     "refs/pull/1/head@sha1:" + old,
		{Tag: "v1.10.0"}:               "v1.10.0@sha1:" + tagged,
		{SemVer: ">=1.0.0"}:            "v1.10.0@sha1:" + tagged,
		{SemVer: "~1.9"}:               "v1.9.0@sha1:" + old,
		{SemVer: ">=1.0.0-0"}:          "v1.11.0-rc.1@sha1:" + tip,
		{Commit: strings.ToUpper(old)}: "sha1:" + old,
		{Name: "pull/1/head"}:          "refs/pull/1/head@sha1:" + old,
		{Name: tagged}:                 "sha1:" + tagged,
	} {
		revision := must(listing.Resolve(ref))
		for _, prefixes := range [][]string{ref.Prefixes(), {"refs/tags/v1.9"}} {
			narrow := must(newClient(t, gitrepo.Options{}).List(t.Context(), remote(repo.URL).WithRefs(prefixes...)))
			if got, err := narrow.Resolve(ref); got != revision {
				t.Errorf("%+v from %s: got %s, %v", ref, prefixes, got, err)
			}
		}
		if want, isBranch := strings.CutPrefix(want, "branch "); revision.String() != want || revision.IsBranch() != isBranch {
			t.Errorf("%+v: got %s, want %s", ref, revision, want)
		}
		wantFiles(t, must(listing.Fetch(t.Context(), revision)), files{"f": content[revision.Commit]})
	}
	for ref, want := range map[gitrepo.Ref]string{
		{Branch: "master"}:                `no branch "master"; it has: both, grün/x, main`,
		{Tag: "main"}:                     `no tag "main"`,
		{SemVer: "2.x"}:                   "no tag in the range",
		{Name: "x"}:                       "no tag or branch",
		{Commit: old[:12]}:                "40 hexadecimal digits",
		{Commit: strings.Repeat("1", 40)}: "has no commit",
		{Tag: "tree"}:                     "is a tree, not a commit",
	} {
		_, err := fetch(t, newClient(t, gitrepo.Options{}), remote(repo.URL), ref)
		wantFault(t, err, fault.RefNotFound, want)
	}
}

func TestRepositoriesThatCannotBeRead(t *testing.T) {
	inBothVersions(t, testRepositoriesThatCannotBeRead)
}

func testRepositoriesThatCannotBeRead(t *testing.T, server *gittest.Server) {
	empty, modern := server.Repo(t, "empty"), server.Root+"/modern.git"
	empty.Git(t, "--git-dir="+modern, "init", "--bare", "--object-format=sha256")
	(&gittest.Repo{Dir: modern}).Commit(t, "main", "one", files{"f": ""})
	client := newClient(t, gitrepo.Options{})
	for url, want := range map[string]struct {
		reason fault.Reason
		text   string
	}{
		empty.URL:                  {fault.RefNotFound, "the repository is empty"},
		server.URL + "/modern.git": {fault.UnsupportedSource, "SHA-256"},
		server.URL + "/none.git":   {fault.GitOperationFailed, "does not exist"},
		"file://" + empty.Dir:      {fault.InvalidPlan, "only the command line"},
	} {
		_, err := fetch(t, client, remote(url), gitrepo.Ref{})
		wantFault(t, err, want.reason, want.text)
	}
	_, err := newClient(t, gitrepo.Options{AllowFile: true}).List(t.Context(), remote("file://"+server.Root+"/none"))
	wantFault(t, err, fault.GitOperationFailed, "does not appear to be a git repository")
}

func TestCommitAndEntries(t *testing.T) {
	repo := gittest.NewServer(t).Repo(t, "r")
	parent := repo.Apply(t, gittest.Change{
		Branch: "main", Files: files{"d/f": "1"}, Executables: files{"x": ""}, Symlinks: files{"l": "d/f"}, Submodules: files{"s": strings.Repeat("1", 40)},
	})
	text := "tree " + repo.Git(t, "rev-parse", "main^{tree}") + "\nparent " + parent +
		"\nauthor Zo\xeb <z@example.com> 1700000000 -0330\ncommitter c <c@example.com> 1 +0000\nencoding ISO-8859-1\n\nGr\xfc\xdfe\n\nBody\n"
	repo.Git(t, "update-ref", "refs/heads/main", strings.TrimSpace(must(repo.Run(text, "hash-object", "-w", "-t", "commit", "--stdin"))))

	c := must(fetch(t, newClient(t, gitrepo.Options{}), remote(repo.URL), gitrepo.Ref{}))
	if got := strings.Join([]string{c.Message, c.Author.Name, c.Author.Email, c.Author.When.Format("2006-01-02T15:04Z07:00"), c.Parents[0]}, "|"); got != "Grüße\n\nBody\n|Zoë|z@example.com|2023-11-14T18:43-03:30|"+parent {
		t.Error(got)
	}
	for path, want := range map[string]gitrepo.Mode{".": gitrepo.Dir, "d": gitrepo.Dir, "d/f": gitrepo.File, "x": gitrepo.File, "l": gitrepo.Symlink, "s": gitrepo.Submodule} {
		if entry, found, err := c.Find(path); !found || entry.Mode != want {
			t.Errorf("%s: %+v, %v", path, entry, err)
		}
	}
	_, err := c.ReadTree(gitrepo.Entry{Mode: gitrepo.Dir, Hash: strings.Repeat("2", 40)})
	wantFault(t, err, fault.GitOperationFailed, "is missing")
	c.Close()
	_, err = c.ReadTree(c.Root())
	wantFault(t, err, fault.InternalError, "closed")
}

func TestEqualVersionsGoByTheNewestCommit(t *testing.T) { inBothVersions(t, testEqualVersions) }

func testEqualVersions(t *testing.T, server *gittest.Server) {
	repo := server.Repo(t, "r")
	repo.Commit(t, "main", "one", files{"f": ""})
	tag := func(name string, authored, committed int) {
		text := fmt.Sprintf("tree %s\nauthor a <a@example.com> %d +0000\ncommitter c <c@example.com> %d +0000\n\n", repo.Git(t, "rev-parse", "main^{tree}"), authored, committed)
		repo.Git(t, "tag", "-a", "-m", name, name, strings.TrimSpace(must(repo.Run(text, "hash-object", "-w", "-t", "commit", "--stdin"))))
	}
	options := gitrepo.Options{CacheDir: t.TempDir()}
	want := func(name string, fetches int) {
		t.Helper()
		client := newClient(t, options)
		if got, err := must(client.List(t.Context(), remote(repo.URL))).Resolve(gitrepo.Ref{SemVer: "1.x"}); got.Name != name || client.Fetches() != fetches {
			t.Errorf("got %s, %v after %d fetches, want %s after %d", got, err, client.Fetches(), name, fetches)
		}
	}
	tag("v1.1.0", 900, 900)
	tag("v1.2.0+build.9", 300, 100)
	want("v1.2.0+build.9", 0)
	tag("v1.2.0+build.10", 200, 200)
	want("v1.2.0+build.10", 1)
	want("v1.2.0+build.10", 0)
	tag("1.2.0", 100, 300)
	want("1.2.0", 1)
}
