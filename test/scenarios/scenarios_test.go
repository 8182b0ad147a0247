// Package scenarios runs the built binary as a user would, one story to a file under testdata.
//
// Each script has two repositories on a loopback server. SRC_URL and OUT_URL in
// its files stand for them, and $SRC and $OUT are their directories. Beside
// testscript's own commands it has:
//
//	rp [-1|-2] ARGS...       run renderplan, with an empty PATH, and expect that exit status, or 0
//	rpgit [-1|-2] ARGS...    the same with the usual PATH, for `diff --base`, which runs git
//	push [MESSAGE]           commit the directory src to the source's main
//	checkout REPO BRANCH     clone a branch afresh into the directory out
//	change FILE OLD NEW      replace text in a file; \n is a line break
//	files DIR                list the files under a directory on standard output
//	approval                 set $DIGEST to the one in the last error
package scenarios

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"renderplan.dev/renderplan/test/gittest"
	"renderplan.dev/renderplan/test/services"
)

func TestScenarios(t *testing.T) {
	binary := services.Binary(t)
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata",
		RequireExplicitExec: true,
		Setup:               setup,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"rp":       func(ts *testscript.TestScript, _ bool, args []string) { run(ts, binary, "", args) },
			"rpgit":    func(ts *testscript.TestScript, _ bool, args []string) { run(ts, binary, ts.Getenv("PATH"), args) },
			"push":     push,
			"checkout": checkout,
			"change":   change,
			"files":    files,
			"approval": approval,
		},
	})
}

func setup(env *testscript.Env) error {
	server, err := gittest.Start(filepath.Join(env.WorkDir, ".server"))
	if err != nil {
		return err
	}
	env.Defer(func() { _ = server.Close() })
	var urls []string
	for _, name := range []string{"SRC", "OUT"} {
		repo, err := server.Create(strings.ToLower(name))
		if err != nil {
			return err
		}
		env.Setenv(name, repo.Dir)
		urls = append(urls, name+"_URL", repo.URL)
	}
	examples, err := filepath.Abs("../../examples")
	if err != nil {
		return err
	}
	env.Vars = append(env.Vars, "EXAMPLES="+examples, "HOME="+filepath.Join(env.WorkDir, ".home"), "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=Source Author", "GIT_AUTHOR_EMAIL=author@example.com", "GIT_COMMITTER_NAME=Source Author", "GIT_COMMITTER_EMAIL=author@example.com")
	plans, _ := filepath.Glob(filepath.Join(env.WorkDir, "*.yaml"))
	for _, name := range plans {
		text, err := os.ReadFile(name)
		if err == nil {
			err = os.WriteFile(name, []byte(strings.NewReplacer(urls...).Replace(string(text))), 0o600)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func run(ts *testscript.TestScript, binary, path string, args []string) {
	want, got := 0, 0
	if status, err := strconv.Atoi(args[0]); err == nil {
		want, args = -status, args[1:]
	}
	defer ts.Setenv("PATH", ts.Getenv("PATH"))
	ts.Setenv("PATH", path)
	var exit *exec.ExitError
	if err := ts.Exec(binary, args...); errors.As(err, &exit) {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if got != want {
		ts.Fatalf("exit status %d, want %d", got, want)
	}
}

func push(ts *testscript.TestScript, _ bool, args []string) {
	tree := []string{"--git-dir", ts.Getenv("SRC"), "--work-tree", ts.MkAbs("src")}
	ts.Check(ts.Exec("git", append(tree, "add", "-A")...))
	ts.Check(ts.Exec("git", append(tree, "commit", "-q", "--allow-empty", "-m", append(args, "Change the source")[0])...))
}

func checkout(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(os.RemoveAll(ts.MkAbs("out")))
	ts.Check(ts.Exec("git", "clone", "-q", "-b", args[1], args[0], ts.MkAbs("out")))
}

func change(ts *testscript.TestScript, _ bool, args []string) {
	lines := strings.NewReplacer(`\n`, "\n", `\r`, "\r")
	text, old := ts.ReadFile(args[0]), lines.Replace(args[1])
	if !strings.Contains(text, old) {
		ts.Fatalf("%s does not hold %q", args[0], old)
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.ReplaceAll(text, old, lines.Replace(args[2]))), 0o600))
}

func files(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(fs.WalkDir(os.DirFS(ts.MkAbs(args[0])), ".", func(name string, entry fs.DirEntry, err error) error {
		if name == ".git" {
			return fs.SkipDir
		}
		if err == nil && !entry.IsDir() {
			_, err = fmt.Fprintln(ts.Stdout(), name)
		}
		return err
	}))
}

func approval(ts *testscript.TestScript, _ bool, _ []string) {
	found := regexp.MustCompile(`--approve[ =]([0-9a-f]+)`).FindStringSubmatch(ts.ReadFile("stderr"))
	if found == nil {
		ts.Fatalf("the error gives no digest to approve")
	}
	ts.Setenv("DIGEST", found[1])
}
