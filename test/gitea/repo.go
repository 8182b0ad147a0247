package gitea

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	sdk "code.gitea.io/sdk/gitea"
)

// A Repo is a private repository of the server's user. Its methods work through
// the git program in a scratch clone, and are not for concurrent use.
type Repo struct {
	Owner, Name string
	URL, SSHURL string // without credentials

	server *Server
	clone  string
}

// CreateRepo makes an empty repository whose default branch is main.
func (s *Server) CreateRepo(t testing.TB, name string) *Repo {
	t.Helper()
	_, _, err := s.API.CreateRepo(sdk.CreateRepoOption{Name: name, Private: true, DefaultBranch: "main"})
	must(t, err)
	path := "/" + s.User + "/" + name + ".git"
	r := &Repo{
		Owner: s.User, Name: name, URL: s.URL + path, SSHURL: "ssh://git@" + s.SSHAddress + path,
		server: s, clone: t.TempDir(),
	}
	r.Git(t, "init", "--quiet")
	r.Git(t, "remote", "add", "origin", "http://"+s.User+":"+s.Token+"@"+s.Host+path)
	return r
}

// Git runs git in the scratch clone, whose remote is origin, and returns its trimmed output.
func (r *Repo) Git(t testing.TB, args ...string) string {
	t.Helper()
	return strings.TrimSpace(r.git(t, args...))
}

func (r *Repo) git(t testing.TB, args ...string) string {
	t.Helper()
	cmd := exec.Command("git", args...)
	cmd.Dir = r.clone
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_TERMINAL_PROMPT=0",
		"GIT_AUTHOR_NAME=" + r.Owner, "GIT_AUTHOR_EMAIL=" + r.Owner + "@example.com",
		"GIT_COMMITTER_NAME=" + r.Owner, "GIT_COMMITTER_EMAIL=" + r.Owner + "@example.com",
	}
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("git %s: %v\n%s", strings.Join(args, " "), err, &stderr)
	}
	return string(out)
}

// Fetch brings the clone's origin/* branches and its tags up to date.
func (r *Repo) Fetch(t testing.TB) {
	t.Helper()
	r.Git(t, "fetch", "--quiet", "--prune", "--tags", "origin")
}

// Tip returns the commit that a branch names on the server, or "" if there is no such branch.
func (r *Repo) Tip(t testing.TB, branch string) string {
	t.Helper()
	commit, _, _ := strings.Cut(r.Git(t, "ls-remote", "origin", "refs/heads/"+branch), "\t")
	return commit
}

// Commit writes and removes files on a branch, pushes, and returns the commit. A new branch has no parent.
func (r *Repo) Commit(t testing.TB, branch, message string, files map[string]string, remove ...string) string {
	t.Helper()
	var parent []string
	if tip := r.Tip(t, branch); tip != "" {
		r.Fetch(t)
		r.Git(t, "read-tree", "--reset", "-u", tip)
		parent = []string{"-p", tip}
	} else {
		r.Git(t, "rm", "-r", "--quiet", "--force", "--ignore-unmatch", ".")
	}
	for _, name := range remove {
		r.Git(t, "rm", "-r", "--quiet", "--force", "--", name)
	}
	for name, content := range files {
		path := filepath.Join(r.clone, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o750))
		must(t, os.WriteFile(path, []byte(content), 0o600))
	}
	r.Git(t, "add", "--all", "--force")
	commit := r.Git(t, append([]string{"commit-tree", r.Git(t, "write-tree"), "-m", message}, parent...)...)
	r.Git(t, "push", "--quiet", "origin", commit+":refs/heads/"+branch)
	return commit
}

// Files returns every file of a branch or a commit on the server, by path.
func (r *Repo) Files(t testing.TB, ref string) map[string]string {
	t.Helper()
	r.Fetch(t)
	if tip := r.Tip(t, ref); tip != "" {
		ref = tip
	}
	files := map[string]string{}
	for name := range strings.SplitSeq(r.git(t, "ls-tree", "-r", "-z", "--name-only", ref), "\x00") {
		if name != "" {
			files[name] = r.git(t, "cat-file", "blob", ref+":"+name)
		}
	}
	return files
}

// AddWebhook makes the server post each push and each event of a pull request to url, signed with token.
func (r *Repo) AddWebhook(t testing.TB, url, token string) {
	t.Helper()
	_, _, err := r.server.API.CreateRepoHook(r.Owner, r.Name, sdk.CreateHookOption{
		Type: sdk.HookTypeGitea, Events: []string{"push", "pull_request"}, Active: true,
		Config: map[string]string{"url": url, "content_type": "json", "secret": token},
	})
	must(t, err)
}
