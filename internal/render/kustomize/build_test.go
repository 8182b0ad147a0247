package kustomize

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"renderplan.dev/renderplan/internal/base/vfs"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

var update = flag.Bool("update", false, "write the expected outputs anew")

// transcript is a build's output with bare integer keys, and then its warnings.
func transcript(t *testing.T, result Result) string {
	t.Helper()
	text := emit(t, result, yamltext.EmitOptions{KeepIntegerKeys: true})
	for _, warning := range result.Warnings {
		text += "warning: " + warning + "\n"
	}
	return text
}

// checkValues compares a build with the kustomize program, and with that program's reading of it.
func checkValues(t *testing.T, files vfs.Memory, result Result, meant differences) {
	t.Helper()
	rendered := emit(t, result, yamltext.EmitOptions{})
	meant.check(t, files, rendered)
	// kustomize removes these annotations from whatever it reads.
	if !strings.Contains(rendered, "config.kubernetes.io/origin") {
		wantSameValues(t, "after a second pass", rendered, secondPass(t, rendered))
	}
}

func globFiles(t *testing.T, pattern string) []string {
	t.Helper()
	names, err := filepath.Glob(pattern)
	if err != nil || len(names) == 0 {
		t.Fatalf("nothing matches %s: %v", pattern, err)
	}
	return names
}

func TestCases(t *testing.T) {
	for _, dir := range globFiles(t, "testdata/cases/*") {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			files := readTree(t, dir)
			result := mustBuild(t, files, ".", defaults())
			got := transcript(t, result)
			if *update {
				if err := os.WriteFile(filepath.Join(dir, "want.txt"), []byte(got), 0o600); err != nil {
					t.Fatal(err)
				}
				return
			}
			wantText(t, "output", string(files[vfs.Source+"/want.txt"]), got)
			checkValues(t, files, result, meantToDiffer[filepath.Base(dir)])
		})
	}
}

// Each archive is a repository whose last file, want, is its transcript. Its values
// must equal kustomize's but for the fields in meantToDiffer.
func TestBuilds(t *testing.T) {
	for _, name := range globFiles(t, "testdata/builds/*.txtar") {
		t.Run(strings.TrimSuffix(filepath.Base(name), ".txtar"), func(t *testing.T) {
			archive, err := txtar.ParseFile(name)
			if err != nil {
				t.Fatal(err)
			}
			files := tree(string(txtar.Format(archive)))
			result := mustBuild(t, files, ".", defaults())
			got := transcript(t, result)
			if *update {
				archive.Files[len(archive.Files)-1].Data = []byte(got)
				if err := os.WriteFile(name, txtar.Format(archive), 0o600); err != nil {
					t.Fatal(err)
				}
				return
			}
			wantText(t, "output", string(files[vfs.Source+"/want"]), got)
			wantText(t, "a second build, from the cache", got, transcript(t, mustBuild(t, files, ".", defaults())))
			checkValues(t, files, result, meantToDiffer[filepath.Base(name)])
		})
	}
}
