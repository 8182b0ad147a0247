package kustomize

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"
	"sigs.k8s.io/yaml"

	"renderplan.dev/renderplan/internal/base/limit"
	"renderplan.dev/renderplan/internal/base/vfs"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
	"renderplan.dev/renderplan/test/services"
)

func defaults() Options { return Options{Limits: limit.Default()} }

// tree makes a repository of the files in a txtar archive.
func tree(archive string) vfs.Memory {
	files := vfs.Memory{}
	for _, f := range txtar.Parse([]byte(archive)).Files {
		files[path.Join(vfs.Source, f.Name)] = f.Data
	}
	return files
}

// readTree makes a repository of a directory on disk.
func readTree(t testing.TB, dir string) vfs.Memory {
	t.Helper()
	files, disk := vfs.Memory{}, os.DirFS(dir)
	err := fs.WalkDir(disk, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[path.Join(vfs.Source, name)], err = fs.ReadFile(disk, name)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func mustBuild(t testing.TB, files vfs.FS, dir string, opts Options) Result {
	t.Helper()
	result, err := Build(files, path.Join(vfs.Source, dir), opts)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func emit(t testing.TB, result Result, opts yamltext.EmitOptions) string {
	t.Helper()
	var docs []string
	for _, object := range result.Objects {
		text, err := yamltext.Emit(object.Root, opts)
		if err != nil {
			t.Fatalf("%s: %v", object.ID(), err)
		}
		docs = append(docs, string(text))
	}
	return strings.Join(docs, "---\n")
}

func render(t testing.TB, files vfs.FS, dir string) string {
	t.Helper()
	return emit(t, mustBuild(t, files, dir, defaults()), yamltext.EmitOptions{})
}

// oracle returns what the kustomize program prints for dir in files.
func oracle(t *testing.T, files vfs.Memory, dir string) string {
	t.Helper()
	root := t.TempDir()
	for name, data := range files {
		name = filepath.Join(root, strings.TrimPrefix(name, vfs.Source))
		if err := os.MkdirAll(filepath.Dir(name), 0o750); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, data, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return oracleOnDisk(t, filepath.Join(root, dir))
}

func oracleOnDisk(t *testing.T, dir string) string {
	t.Helper()
	var stderr bytes.Buffer
	command := exec.CommandContext(t.Context(), services.Path(t, services.Kustomize), "build", dir)
	command.Stderr = &stderr
	out, err := command.Output()
	if err != nil {
		t.Fatalf("kustomize build: %v\n%s", err, &stderr)
	}
	return string(out)
}

// asKubectlReads gives each document as JSON with sorted keys, one value to a line.
func asKubectlReads(t *testing.T, stream string) string {
	t.Helper()
	var out bytes.Buffer
	for _, doc := range regexp.MustCompile(`(?m)^---\n`).Split(stream, -1) {
		text, err := yaml.YAMLToJSON([]byte(doc))
		if err == nil {
			err = json.Indent(&out, text, "", " ")
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return out.String()
}

func wantText(t *testing.T, what, want, got string) {
	t.Helper()
	if want != got {
		t.Errorf("%s (-want +got):\n%s", what, cmp.Diff(strings.Split(want, "\n"), strings.Split(got, "\n")))
	}
}

func wantSameValues(t *testing.T, what, want, got string) {
	t.Helper()
	wantText(t, what, asKubectlReads(t, want), asKubectlReads(t, got))
}

// secondPass builds rendered output again with the kustomize program, as Flux does.
func secondPass(t *testing.T, rendered string) string {
	t.Helper()
	files := tree("-- kustomization.yaml --\nresources: [all.yaml]\nsortOptions: {order: fifo}\n")
	files[vfs.Source+"/all.yaml"] = []byte(rendered)
	return oracle(t, files, ".")
}
