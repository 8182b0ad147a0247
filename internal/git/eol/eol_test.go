package eol

import (
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
)

func TestCommittedIsWhatGitStores(t *testing.T) {
	top := t.TempDir()
	git := func(args ...string) string {
		t.Helper()
		cmd := exec.Command("git", append([]string{"-C", top}, args...)...)
		cmd.Env = append(os.Environ(), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL="+os.DevNull)
		out, err := cmd.Output()
		if err != nil {
			t.Fatalf("git %v: %v", args, err)
		}
		return string(out)
	}
	write := func(name, text string) {
		t.Helper()
		name = filepath.Join(top, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o750), os.WriteFile(name, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	const text = "a\r\nb\r\n"
	git("init", "--quiet")
	write("committed-before.auto", text)
	write("by-setting", text)
	git("add", "committed-before.auto")
	git("-c", "core.autocrlf=true", "add", "by-setting")
	write(".gitattributes", "# rules\r\n*.conf eol=crlf\r\n*.auto text=auto\nsub/ text\n/top.txt text\nraw/** binary\n*.bad te/xt\n")
	write("sub/.gitattributes", "kept.conf -text\nfree.conf !eol\n")
	edited := map[string]string{
		"a.conf": text, "sub/a.conf": text, "sub/kept.conf": text, "sub/free.conf": text, "raw/deep/a.conf": text, "top.txt": text, "sub/top.txt": text,
		"a.auto": text, "nul.auto": "\x00" + text, "cr.auto": "\r" + text, "cr.conf": "\r" + text, "a.bad": text,
	}
	got, w := map[string]string{}, Enclosing(filepath.Join(top, "sub"))
	for _, name := range []string{"committed-before.auto", "by-setting"} {
		got[name] = string(w.Committed(filepath.Join(top, name), []byte(text)))
	}
	for name, data := range edited {
		write(name, data)
		got[name] = string(w.Committed(filepath.Join(top, name), []byte(data)))
	}
	git(append([]string{"add"}, slices.Collect(maps.Keys(edited))...)...)
	for name, data := range got {
		if want := git("show", ":"+name); data != want {
			t.Errorf("%s is %q, and Git stores %q", name, data, want)
		}
	}
}
