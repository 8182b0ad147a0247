package gittest_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"renderplan.dev/renderplan/test/gittest"
)

func TestGitFetchesAndPushes(t *testing.T) {
	server := gittest.NewServer(t)
	server.RequireAuth("user", "secret")
	origin, clone := server.Repo(t, "org/origin"), server.Repo(t, "clone")
	origin.Commit(t, "main", "one", map[string]string{"a b/ü.yaml": "1\n", "gone": ""})
	tip := origin.Commit(t, "main", "two", map[string]string{"c": " 2"}, "gone")

	url := strings.Replace(origin.URL, "://", "://user:secret@", 1)
	if _, err := clone.Run("", "ls-remote", strings.Replace(url, "secret", "wrong", 1)); err == nil {
		t.Error("a wrong password was accepted")
	}
	clone.Git(t, "fetch", url, "main:main")
	if diff := cmp.Diff(map[string]string{"a b/ü.yaml": "1\n", "c": " 2"}, clone.Files(t, "main")); diff != "" {
		t.Error(diff)
	}
	clone.Git(t, "push", url, "main:first")
	if got := server.Counts().Pushes; got != 1 {
		t.Errorf("counted %d pushes", got)
	}
	server.Break(gittest.Push, gittest.Lose, 9)
	if _, err := clone.Run("", "push", url, "main:copy"); err == nil || origin.Tip("copy") != tip {
		t.Errorf("a push whose answer is lost: error %v, tip %q", err, origin.Tip("copy"))
	}
}
