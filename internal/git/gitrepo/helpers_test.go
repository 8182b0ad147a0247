package gitrepo_test

import (
	"path"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/giturl"
	"renderplan.dev/renderplan/internal/git/gitrepo"
	"renderplan.dev/renderplan/test/gittest"
)

type files = map[string]string

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newClient(t testing.TB, options gitrepo.Options) *gitrepo.Client {
	t.Helper()
	client := gitrepo.NewClient(options)
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func remote(url string, secret ...string) gitrepo.Remote {
	r := gitrepo.Remote{URL: must(giturl.Parse(url))}
	if len(secret) > 0 {
		r.Secret = secretOf(secret...)
	}
	return r
}

func secretOf(pairs ...string) map[string][]byte {
	secret := map[string][]byte{}
	for i := 0; i < len(pairs); i += 2 {
		secret[pairs[i]] = []byte(pairs[i+1])
	}
	return secret
}

func fetch(t testing.TB, client *gitrepo.Client, r gitrepo.Remote, ref gitrepo.Ref) (*gitrepo.Commit, error) {
	t.Helper()
	listing, err := client.List(t.Context(), r)
	if err != nil {
		return nil, err
	}
	revision, err := listing.Resolve(ref)
	if err != nil {
		return nil, err
	}
	return listing.Fetch(t.Context(), revision)
}

func readAll(c *gitrepo.Commit, dir gitrepo.Entry, name string, into files) files {
	for _, entry := range must(c.ReadTree(dir)) {
		switch entry.Mode {
		case gitrepo.Dir:
			readAll(c, entry, path.Join(name, entry.Name), into)
		case gitrepo.File, gitrepo.Symlink:
			into[path.Join(name, entry.Name)] = string(must(c.ReadBlob(entry)))
		case gitrepo.Submodule:
		}
	}
	return into
}

func wantFiles(t testing.TB, c *gitrepo.Commit, want files) {
	t.Helper()
	if diff := cmp.Diff(want, readAll(c, c.Root(), "", files{})); diff != "" {
		t.Fatal(diff)
	}
}

func wantFault(t testing.TB, err error, reason fault.Reason, text string) {
	t.Helper()
	if err == nil || fault.ReasonOf(err) != reason || !strings.Contains(err.Error(), text) {
		t.Errorf("got %s %v, want %s with %q", fault.ReasonOf(err), err, reason, text)
	}
}

// push commits the edits on top of a branch, which may be new.
func push(t testing.TB, listing *gitrepo.Listing, branch string, signer gitrepo.Signer, edits ...gitrepo.Edit) (*gitrepo.Commit, error) {
	t.Helper()
	ref := gitrepo.BranchRef(branch)
	draft := gitrepo.Draft{Edits: edits, Message: "Render", Author: gitrepo.Signature{Name: "r", Email: "r@example.com"}, Signer: signer}
	if tip := listing.Tip(ref); tip.Commit != "" {
		draft.Base, draft.Parents = must(listing.Fetch(t.Context(), tip)), []string{tip.Commit}
	}
	commit, err := listing.NewCommit(draft)
	if err != nil {
		return nil, err
	}
	return commit, listing.Push(t.Context(), ref, commit)
}

func write(path, content string) gitrepo.Edit { return gitrepo.Edit{Path: path, Data: []byte(content)} }

// inBothVersions runs a test against a server that speaks version 2 of Git's protocol, and against one that does not.
func inBothVersions(t *testing.T, test func(*testing.T, *gittest.Server)) {
	t.Run("v2", func(t *testing.T) { test(t, gittest.NewServer(t)) })
	t.Run("v0", func(t *testing.T) {
		server := gittest.NewServer(t)
		server.SpeakV0()
		test(t, server)
	})
}
