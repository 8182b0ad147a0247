package flux

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"renderplan.dev/renderplan/test/gittest"
	"renderplan.dev/renderplan/test/services"
)

// files are a tree's contents by path.
type files = map[string]string

func writeTree(t *testing.T, tree files) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range tree {
		name = filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o750), os.WriteFile(name, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func readTree(t *testing.T, dir string) files {
	t.Helper()
	tree, disk := files{}, os.DirFS(dir)
	err := fs.WalkDir(disk, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(disk, name)
		tree[name] = string(data)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return tree
}

// kustomization is a document with a Flux Kustomization of the bootstrap source, unless spec names another.
func kustomization(name, path string, spec ...string) string {
	lines := strings.Join(spec, "\n")
	if !strings.Contains(lines, "sourceRef") {
		lines = "sourceRef: {kind: GitRepository, name: flux-system}\n" + lines
	}
	return document("kustomize.toolkit.fluxcd.io/v1", "Kustomization", name, "interval: 1h\nprune: true\npath: "+path+"\n"+lines)
}

func source(kind, name string, spec ...string) string {
	return document("source.toolkit.fluxcd.io/v1", kind, name, strings.Join(spec, "\n"))
}

func document(apiVersion, kind, name, spec string) string {
	return fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata: {name: %s, namespace: flux-system}\nspec:\n  %s\n",
		apiVersion, kind, name, strings.ReplaceAll(strings.TrimSpace(spec), "\n", "\n  "))
}

func configMap(name, data string) string {
	return fmt.Sprintf("---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s, namespace: flux-system}\ndata: {%s}\n", name, data)
}

// widget is an object whose spec takes any value.
func widget(name, spec string) string { return document("example.com/v1", "Widget", name, spec) }

type outcome struct {
	stdout, stderr string
	status         int
}

func run(t *testing.T, program string, args ...string) outcome {
	t.Helper()
	var stdout, stderr bytes.Buffer
	command := exec.CommandContext(t.Context(), program, args...)
	command.Env = []string{"HOME=" + t.TempDir()}
	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		t.Fatal(err)
	}
	return outcome{stdout.String(), stderr.String(), command.ProcessState.ExitCode()}
}

// want requires an exit status, and each part on stdout or stderr.
func (o outcome) want(t *testing.T, status int, parts ...string) outcome {
	t.Helper()
	if o.status != status {
		t.Fatalf("exit status %d, want %d:\n%s%s", o.status, status, o.stdout, o.stderr)
	}
	wantParts(t, o.stdout+o.stderr, parts...)
	return o
}

func wantParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("missing %q in:\n%s", part, text)
		}
	}
}

// A project is a repository with a plan that follows its entry directory into `out` on the branch `rendered`.
type project struct {
	*gittest.Repo
	server *gittest.Server
	tree   files
	cache  string

	entry string
	// flux holds the fields of targets[0].flux, source more fields of spec.source, and spec more lines of the spec.
	flux, source, spec string
}

func newProject(t *testing.T) *project {
	t.Helper()
	server := gittest.NewServer(t)
	return &project{Repo: server.Repo(t, "shop/fleet"), server: server, tree: files{}, cache: t.TempDir(), entry: "cluster"}
}

func (p *project) commit(t *testing.T, changed files) *project {
	t.Helper()
	for name, text := range changed {
		p.tree[name] = text
	}
	p.Commit(t, "main", "Change the source", changed)
	return p
}

// edit commits a file with some of its text replaced.
func (p *project) edit(t *testing.T, name, old, replacement string) {
	t.Helper()
	if !strings.Contains(p.tree[name], old) {
		t.Fatalf("%s does not hold %q", name, old)
	}
	p.commit(t, files{name: strings.ReplaceAll(p.tree[name], old, replacement)})
}

func (p *project) run(t *testing.T, args ...string) outcome {
	t.Helper()
	dir := writeTree(t, files{"plan.yaml": fmt.Sprintf(`apiVersion: renderplan.dev/v1alpha1
kind: RenderPlan
metadata: {name: fleet}
spec:
  source: {url: %q, %s}
  targets: [{path: %s, into: out, flux: {%s}}]
  output: {git: {branch: rendered}}
  %s
`, p.URL, p.source, p.entry, p.flux, strings.ReplaceAll(p.spec, "\n", "\n  "))})
	return run(t, services.Binary(t), append(args, "-f", filepath.Join(dir, "plan.yaml"), "--cache-dir", p.cache, "--allowed-hosts", "127.0.0.1")...)
}

type report struct {
	Targets, Built, Objects, Unfollowed int
	Warnings                            []string
}

func (p *project) publish(t *testing.T) (r report) {
	t.Helper()
	if err := json.Unmarshal([]byte(p.run(t, "publish", "--json").want(t, 0).stdout), &r); err != nil {
		t.Fatal(err)
	}
	return r
}

// directory returns the published files of a Kustomization in flux-system as one text.
func (p *project) directory(t *testing.T, name string) string {
	t.Helper()
	return p.published(t, "kustomizations/flux-system/"+name)
}

func (p *project) published(t *testing.T, dir string) string {
	t.Helper()
	return streams(p.Files(t, "rendered"), "out")[dir]
}

// names lists the objects that a Kustomization in flux-system has published.
func (p *project) names(t *testing.T, name string) string {
	t.Helper()
	var names []string
	for _, o := range decode(t, p.directory(t, name)) {
		names = append(names, o.GetName())
	}
	return strings.Join(names, " ")
}
