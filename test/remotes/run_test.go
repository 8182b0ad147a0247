package remotes

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"
	"sigs.k8s.io/yaml"

	"renderplan.dev/renderplan/test/gittest"
	"renderplan.dev/renderplan/test/services"
)

// files reads a txtar archive.
func files(archive string) map[string]string {
	all := map[string]string{}
	for _, f := range txtar.Parse([]byte(archive)).Files {
		all[f.Name] = string(f.Data)
	}
	return all
}

// write puts a txtar archive in a new directory.
func write(t *testing.T, archive string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files(archive) {
		name = filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o750), os.WriteFile(name, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

type outcome struct {
	stdout, stderr string
	status         int
}

func run(t *testing.T, path, program string, args ...string) outcome {
	t.Helper()
	var stdout, stderr bytes.Buffer
	command := exec.CommandContext(t.Context(), program, args...)
	command.Env = []string{"PATH=" + path, "HOME=" + t.TempDir(), "GIT_CONFIG_NOSYSTEM=1"}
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
	for _, part := range parts {
		if !strings.Contains(o.stdout+o.stderr, part) {
			t.Errorf("missing %q in:\n%s%s", part, o.stdout, o.stderr)
		}
	}
	return o
}

func renderplan(t *testing.T, args ...string) outcome {
	t.Helper()
	return run(t, "", services.Binary(t), args...)
}

func helm(t *testing.T, args ...string) string {
	t.Helper()
	return run(t, "", services.Path(t, services.Helm), args...).want(t, 0).stdout
}

// kustomize builds dir with Helm enabled. It has no way to ask for a registry over plain HTTP, so a script does.
func kustomize(t *testing.T, dir string) string {
	t.Helper()
	script := filepath.Join(t.TempDir(), "helm")
	text := fmt.Sprintf("#!/bin/sh\n[ \"$1\" = pull ] && set -- \"$@\" --plain-http\nexec '%s' \"$@\"\n", services.Path(t, services.Helm))
	if err := os.WriteFile(script, []byte(text), 0o700); err != nil { //nolint:gosec // It has to be executable.
		t.Fatal(err)
	}
	return run(t, os.Getenv("PATH"), services.Path(t, services.Kustomize), "build", dir, "--enable-helm", "--helm-command", script).want(t, 0).stdout
}

type object = map[string]any

func objects(t *testing.T, stream string) (all []object) {
	t.Helper()
	for _, text := range regexp.MustCompile(`(?m)^---\n`).Split(stream, -1) {
		var o object
		if err := yaml.Unmarshal([]byte(text), &o); err != nil {
			t.Fatal(err)
		}
		if o != nil {
			all = append(all, o)
		}
	}
	if len(all) == 0 {
		t.Fatal("no objects")
	}
	return all
}

// wantAsKustomize renders an archive's directory app with both programs, and returns our outcome.
func wantAsKustomize(t *testing.T, archive string) outcome {
	t.Helper()
	// Each gets its own copy, since kustomize leaves the charts that it pulls in the tree.
	ours := renderplan(t, "render", filepath.Join(write(t, archive), "app")).want(t, 0)
	if diff := cmp.Diff(objects(t, kustomize(t, filepath.Join(write(t, archive), "app"))), objects(t, ours.stdout)); diff != "" {
		t.Errorf("-kustomize +renderplan:\n%s", diff)
	}
	return ours
}

// A project is a source repository with a plan that publishes to its branch `rendered`.
type project struct {
	*gittest.Repo
	cache string
	// spec holds the plan's fields other than source and output.
	spec string
	// secrets are further documents of the plan's file.
	secrets string
	// path is the program's PATH, which is empty unless it needs git.
	path string
}

func newProject(t *testing.T, archive, spec string) *project {
	t.Helper()
	repo := gittest.NewServer(t).Repo(t, "shop/config")
	repo.Commit(t, "main", "Start", files(archive))
	return &project{Repo: repo, cache: t.TempDir(), spec: spec}
}

// permitting is the spec of a plan that builds app and may fetch from the prefixes.
func permitting(prefixes ...string) string {
	var remotes []string
	for _, prefix := range prefixes {
		remotes = append(remotes, fmt.Sprintf("{prefix: %q}", prefix))
	}
	return "targets: [{path: app}]\nbuild: {remotes: [" + strings.Join(remotes, ", ") + "]}"
}

func (p *project) run(t *testing.T, args ...string) outcome {
	t.Helper()
	dir := write(t, fmt.Sprintf(`-- plan.yaml --
apiVersion: renderplan.dev/v1alpha1
kind: RenderPlan
metadata: {name: shop}
spec:
  source: {url: %q}
  output: {git: {branch: rendered}}
  %s
%s`, p.URL, strings.ReplaceAll(p.spec, "\n", "\n  "), p.secrets))
	return run(t, p.path, services.Binary(t), append(args, "-f", filepath.Join(dir, "plan.yaml"), "--cache-dir", p.cache)...)
}

type report struct {
	Commit   string
	Changed  bool
	Built    int
	Warnings []string
}

func (p *project) publish(t *testing.T, args ...string) (r report) {
	t.Helper()
	out := p.run(t, append([]string{"publish", "--json"}, args...)...).want(t, 0)
	if err := json.Unmarshal([]byte(out.stdout), &r); err != nil {
		t.Fatal(err)
	}
	return r
}

// wantPublished requires each part somewhere in the published files.
func (p *project) wantPublished(t *testing.T, parts ...string) {
	t.Helper()
	outcome{stdout: fmt.Sprint(p.Files(t, "rendered"))}.want(t, 0, parts...)
}

func configMap(name, data string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\ndata:\n  " + data + "\n"
}
