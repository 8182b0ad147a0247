package expand

import (
	"io"
	"log"
	"os"
	"path"
	"strings"
	"testing"

	"sigs.k8s.io/kustomize/api/resource"
)

// Kustomize's parser is internal, but shows through the origin that it gives a path.
func FuzzParseGitURL(f *testing.F) {
	for _, seed := range []string{
		"../base", "/abs/a/b", "a@b/c/d", "a@b", "git@h:o/r//d?ref=x", "https://h/o", "https://h/o/r/../..", "https://h/o/r.github/x",
		"https://u:p@h/o/r", "https://u@github.com/o/r", "file://a", "git::https://h/a/_git/r//d?version=1", "ftp://h/o/r", "https:///o/r", "git@:o/r",
	} {
		f.Add(seed)
	}
	log.SetOutput(io.Discard)
	f.Cleanup(func() { log.SetOutput(os.Stderr) })
	f.Fuzz(func(t *testing.T, entry string) {
		got, ok := parseGitURL(entry)
		if !ok && strings.Contains(entry, "..") {
			return // Stricter than kustomize, which lets ///.. through to a later check.
		}
		want := (&resource.Origin{}).Append(entry)
		if got.dir == "." && want.Path == "notCloned" {
			want.Path = "." // Kustomize's placeholder for the clone shows through at a repository's root.
		}
		if ok != (want.Repo != "") || ok && (got.repo != want.Repo || got.ref != want.Ref || got.dir != path.Clean(want.Path)) {
			t.Errorf("%q: got %+v, %v; kustomize has %+v", entry, got, ok, *want)
		}
	})
}
