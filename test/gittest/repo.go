package gittest

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// The author and committer of the commits that a Repo makes.
const (
	AuthorName  = "Source Author"
	AuthorEmail = "author@example.com"
)

// A Repo is a bare repository. Its methods work on the directory, so they add nothing to the server's counts.
type Repo struct {
	URL string // ends in .git; the server answers without that too
	Dir string
}

// Create makes an empty repository whose default branch is main. The name may hold slashes.
func (s *Server) Create(name string) (*Repo, error) {
	name = strings.TrimSuffix(name, ".git") + ".git"
	r := &Repo{URL: s.URL + "/" + name, Dir: filepath.Join(s.Root, filepath.FromSlash(name))}
	if err := os.MkdirAll(r.Dir, 0o750); err != nil {
		return nil, err
	}
	if _, err := r.Run("", "init", "--quiet", "--bare", "--template=", "--initial-branch=main"); err != nil {
		return nil, err
	}
	// A detached `git gc` would outlive the server's directory.
	_, err := r.Run("", "config", "gc.auto", "0")
	return r, err
}

// Repo is Create for a test.
func (s *Server) Repo(t testing.TB, name string) *Repo {
	t.Helper()
	r, err := s.Create(name)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// Run runs git in the repository and returns its exact output.
func (r *Repo) Run(stdin string, args ...string) (string, error) {
	cmd := exec.Command("git", args...)
	cmd.Dir = r.Dir
	cmd.Env = slices.Concat(os.Environ(), isolation(), []string{
		"GIT_DIR=.",
		"GIT_AUTHOR_NAME=" + AuthorName, "GIT_AUTHOR_EMAIL=" + AuthorEmail,
		"GIT_COMMITTER_NAME=" + AuthorName, "GIT_COMMITTER_EMAIL=" + AuthorEmail,
	})
	cmd.Stdin = strings.NewReader(stdin)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %w: %s", strings.Join(args, " "), err, stderr.Bytes())
	}
	return string(out), nil
}

// Git runs git in the repository and returns its output without surrounding space.
func (r *Repo) Git(t testing.TB, args ...string) string {
	t.Helper()
	out, err := r.Run("", args...)
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(out)
}

// Tip returns the commit that ref names, or "" if there is none.
func (r *Repo) Tip(ref string) string {
	out, _ := r.Run("", "rev-parse", "--quiet", "--verify", ref+"^{commit}")
	return strings.TrimSpace(out)
}

// A Change is one commit. Its maps are keyed by path.
type Change struct {
	Branch, Message string
	Files           map[string]string
	Executables     map[string]string
	Symlinks        map[string]string // to the link's target
	Submodules      map[string]string // to a commit
	Remove          []string          // files or directories; removed before the others are written
}

// Write commits a change on top of its branch, which may be new.
func (r *Repo) Write(c Change) (sha string, err error) {
	ref := "refs/heads/" + c.Branch
	var in strings.Builder
	fmt.Fprintf(&in, "commit %s\nmark :1\ncommitter %s <%s> now\ndata %d\n%s\n", ref, AuthorName, AuthorEmail, len(c.Message), c.Message)
	if tip := r.Tip(ref); tip != "" {
		fmt.Fprintf(&in, "from %s\n", tip)
	}
	for _, path := range c.Remove {
		fmt.Fprintf(&in, "D %s\n", quote(path))
	}
	for mode, files := range map[string]map[string]string{"100644": c.Files, "100755": c.Executables, "120000": c.Symlinks} {
		for _, path := range slices.Sorted(maps.Keys(files)) {
			fmt.Fprintf(&in, "M %s inline %s\ndata %d\n%s\n", mode, quote(path), len(files[path]), files[path])
		}
	}
	for path, commit := range c.Submodules {
		fmt.Fprintf(&in, "M 160000 %s %s\n", commit, quote(path))
	}
	in.WriteString("\nget-mark :1\n")
	out, err := r.Run(in.String(), "fast-import", "--quiet", "--date-format=now")
	return strings.TrimSpace(out), err
}

func quote(path string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(path) + `"`
}

// Apply is Write for a test.
func (r *Repo) Apply(t testing.TB, c Change) (sha string) {
	t.Helper()
	sha, err := r.Write(c)
	if err != nil {
		t.Fatal(err)
	}
	return sha
}

// Commit writes and removes files on top of branch, which may be new.
func (r *Repo) Commit(t testing.TB, branch, message string, files map[string]string, remove ...string) (sha string) {
	t.Helper()
	return r.Apply(t, Change{Branch: branch, Message: message, Files: files, Remove: remove})
}

// Files returns the content of every file and symbolic link at ref, by path.
func (r *Repo) Files(t testing.TB, ref string) map[string]string {
	t.Helper()
	var paths []string
	var hashes strings.Builder
	for line := range strings.SplitSeq(r.Git(t, "ls-tree", "-r", "-z", ref), "\x00") {
		meta, path, _ := strings.Cut(line, "\t")
		if fields := strings.Fields(meta); len(fields) == 3 && fields[1] == "blob" {
			paths = append(paths, path)
			hashes.WriteString(fields[2] + "\n")
		}
	}
	rest, err := r.Run(hashes.String(), "cat-file", "--batch=%(objectsize)")
	if err != nil {
		t.Fatal(err)
	}
	files := make(map[string]string, len(paths))
	for _, path := range paths {
		header, body, _ := strings.Cut(rest, "\n")
		size, err := strconv.Atoi(header)
		if err != nil {
			t.Fatalf("%s at %s: %s", path, ref, header)
		}
		files[path], rest = body[:size], body[size+1:]
	}
	return files
}

// AllowFilters lets clients leave files out of a fetch, as the forges do and stock Git does not.
func (r *Repo) AllowFilters() error {
	_, err := r.Run("", "config", "uploadpack.allowFilter", "true")
	return err
}

// Hook installs a shell script as a hook, such as pre-receive.
func (r *Repo) Hook(t testing.TB, name, script string) {
	t.Helper()
	dir := filepath.Join(r.Dir, "hooks")
	if err := os.MkdirAll(dir, 0o750); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+script+"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
}
