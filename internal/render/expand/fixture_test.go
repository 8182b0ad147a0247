package expand_test

import (
	"bytes"
	"fmt"
	"maps"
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

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/limit"
	"renderplan.dev/renderplan/internal/base/vfs"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
	"renderplan.dev/renderplan/internal/render/expand"
	"renderplan.dev/renderplan/internal/render/kustomize"
	"renderplan.dev/renderplan/test/services"
)

const kubeVersion = "1.31.2"

// A world is a repository, and the remotes that it can mount.
type world struct {
	vfs.Memory
	mounts map[vfs.Request]string
	asked  []vfs.Request
	opts   expand.Options
}

func newWorld(archive string) *world {
	w := &world{Memory: vfs.Memory{}, mounts: map[vfs.Request]string{}, opts: expand.Options{KubeVersion: kubeVersion, Limits: limit.Default()}}
	return w.add(vfs.Source, archive)
}

func (w *world) add(dir, archive string) *world {
	for _, f := range txtar.Parse([]byte(archive)).Files {
		w.Memory[path.Join(dir, f.Name)] = f.Data
	}
	return w
}

func (w *world) withChart(t *testing.T, dir string) *world {
	t.Helper()
	chart, err := os.ReadFile("testdata/charts/web.txtar")
	if err != nil {
		t.Fatal(err)
	}
	return w.add(path.Join(vfs.Source, dir), string(chart))
}

func (w *world) remote(request vfs.Request, archive string) *world {
	w.mounts[request] = fmt.Sprintf("%s/%d", vfs.Remotes, len(w.mounts))
	return w.add(w.mounts[request], archive)
}

func (w *world) repo(url, ref, archive string) *world {
	return w.remote(vfs.Request{Kind: vfs.GitRequest, URL: url, Ref: ref}, archive)
}

func (w *world) file(url, text string) *world {
	return w.remote(vfs.Request{Kind: vfs.FileRequest, URL: url}, "-- "+vfs.FetchedName+" --\n"+text)
}

func (w *world) Mount(request vfs.Request) (string, error) {
	w.asked = append(w.asked, request)
	if dir, ok := w.mounts[request]; ok {
		return dir, nil
	}
	return "", fault.New(fault.RemoteFetchFailed, "no %s at %s", request.Kind, request.URL)
}

func (w *world) fs() *expand.FS { return expand.New(w, w, w.opts) }

func (w *world) build(dir string) (string, error) {
	return w.buildIn(w.fs(), path.Join(vfs.Source, dir))
}

func (w *world) buildIn(files *expand.FS, dir string) (string, error) {
	result, err := kustomize.Build(files, dir, kustomize.Options{Unrestricted: w.opts.Unrestricted, Limits: w.opts.Limits, Edit: files.Edit})
	if err != nil {
		return "", fault.New(fault.ReasonOf(err), "%s", files.Display(err.Error()))
	}
	files.RestoreOrigins(dir, result.Objects)
	var docs []string
	for _, object := range result.Objects {
		text, err := yamltext.Emit(object.Root, yamltext.EmitOptions{})
		if err != nil {
			return "", err
		}
		docs = append(docs, string(text))
	}
	return strings.Join(docs, "---\n"), nil
}

func (w *world) mustBuild(t *testing.T, dir string) string {
	t.Helper()
	out, err := w.build(dir)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func (w *world) wantError(t *testing.T, dir, part string) {
	t.Helper()
	out, err := w.build(dir)
	if err == nil || !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), ".renderplan") {
		t.Errorf("want an error with %q and no virtual path, got %v\n%s", part, err, out)
	}
}

// oracle returns what the kustomize and helm programs make of dir.
func (w *world) oracle(t *testing.T, dir string) string {
	t.Helper()
	root := t.TempDir()
	for name := range maps.Keys(w.Memory) {
		file := filepath.Join(root, strings.TrimPrefix(name, vfs.Source))
		if err := os.MkdirAll(filepath.Dir(file), 0o750); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(file, w.Memory[name], 0o600); err != nil {
			t.Fatal(err)
		}
	}
	args := []string{"build", filepath.Join(root, dir), "--enable-helm", "--helm-command", services.Path(t, services.Helm), "--helm-kube-version", kubeVersion}
	if w.opts.Unrestricted {
		args = append(args, "--load-restrictor", "LoadRestrictionsNone")
	}
	var stderr bytes.Buffer
	command := exec.CommandContext(t.Context(), services.Path(t, services.Kustomize), args...)
	command.Env, command.Stderr = []string{"HOME=" + root}, &stderr
	out, err := command.Output()
	if err != nil {
		t.Fatalf("kustomize: %v\n%s", err, &stderr)
	}
	return string(out)
}

func values(t *testing.T, stream string) (docs []any) {
	t.Helper()
	for _, text := range regexp.MustCompile(`(?m)^---\n`).Split(stream, -1) {
		var doc any
		if err := yaml.Unmarshal([]byte(text), &doc); err != nil {
			t.Fatal(err)
		}
		docs = append(docs, doc)
	}
	return docs
}

func wantSame(t *testing.T, want, got string) {
	t.Helper()
	if diff := cmp.Diff(values(t, want), values(t, got)); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func wantContains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("missing %q in:\n%s", part, text)
		}
	}
}

func configMap(name string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: " + name + "}\n"
}
