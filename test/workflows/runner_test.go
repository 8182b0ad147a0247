// Package workflows lints the CI files, and runs their scripts against local stand-ins for the forges.
package workflows

import (
	"bytes"
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"renderplan.dev/renderplan/test/services"
)

const (
	root         = "../.."
	actionFile   = root + "/integrations/github/action.yml"
	templateFile = root + "/integrations/gitlab/renderplan-diff.yml"
	releaseFile  = root + "/.github/workflows/release.yml"
	token        = "the-forge-token"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(text), 0o700))
	return path
}

func decode[T any](t *testing.T, path string) (value T) {
	t.Helper()
	must(t, yaml.Unmarshal([]byte(read(t, path)), &value))
	return value
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

// A shell runs a job's scripts, and keeps their output.
type shell struct {
	dir string
	env map[string]string
	log bytes.Buffer
}

// run reports whether the script succeeded. Both forges start bash with these options.
func (s *shell) run(t *testing.T, script string, env map[string]string) bool {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "bash", "--noprofile", "--norc", "-eo", "pipefail", write(t, filepath.Join(t.TempDir(), "script"), script))
	cmd.Dir, cmd.Stdout, cmd.Stderr = s.dir, &s.log, &s.log
	all := maps.Clone(s.env)
	maps.Copy(all, env)
	for name, value := range all {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	err := cmd.Run()
	if exit := new(exec.ExitError); !errors.As(err, &exit) {
		must(t, err)
	}
	return err == nil
}

// A step is one of a GitHub workflow or a composite action.
type step struct {
	ID, If, Run string
	Env         map[string]string
}

var (
	expression = regexp.MustCompile(`\$\{\{ (.*?) \}\}`)
	comparison = regexp.MustCompile(`^([\w.]+) == '(\w+)'$`)
)

// A context gives the value of each name that an expression may be.
type context map[string]string

func (c context) expand(t *testing.T, text string) string {
	t.Helper()
	return expression.ReplaceAllStringFunc(text, func(match string) string {
		value, ok := c[expression.FindStringSubmatch(match)[1]]
		if !ok {
			t.Fatalf("%s has no value", match)
		}
		return value
	})
}

// runSteps runs scripts as GitHub's runner does, up to the first that fails. It passes over other actions.
func (s *shell) runSteps(t *testing.T, steps []step, c context) bool {
	t.Helper()
	for _, step := range steps {
		if step.Run == "" {
			continue
		}
		if expression.MatchString(step.Run) {
			t.Errorf("the shell would read the value of an expression as code in:\n%s", step.Run)
		}
		if step.If != "" {
			condition := comparison.FindStringSubmatch(step.If)
			if condition == nil {
				t.Fatalf("the test cannot evaluate %s", step.If)
			}
			if c.expand(t, "${{ "+condition[1]+" }}") != condition[2] {
				continue
			}
		}
		files := t.TempDir()
		env := map[string]string{"GITHUB_OUTPUT": write(t, files+"/output", ""), "GITHUB_ENV": write(t, files+"/env", "")}
		for name, value := range step.Env {
			env[name] = c.expand(t, value)
		}
		if !s.run(t, step.Run, env) {
			return false
		}
		assign(c, "steps."+step.ID+".outputs.", read(t, env["GITHUB_OUTPUT"]))
		assign(s.env, "", read(t, env["GITHUB_ENV"]))
	}
	return true
}

func assign(to map[string]string, prefix, lines string) {
	for line := range strings.Lines(lines) {
		name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "=")
		to[prefix+name] = value
	}
}

// A gitlabJob is a job of .gitlab-ci.yml.
type gitlabJob struct {
	Extends   string
	Variables map[string]string
	Script    []string
	Artifacts struct{ Paths []string }
}

// documented returns the one YAML example of the manual that has the text.
func documented(t *testing.T, text string) string {
	t.Helper()
	for _, block := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(read(t, root+"/docs/ci.md"), -1) {
		if strings.Contains(block[1], text) {
			return block[1]
		}
	}
	t.Fatalf("no example has %s", text)
	return ""
}

func TestLint(t *testing.T) {
	t.Parallel()
	checkout, err := filepath.Abs(root)
	must(t, err)
	project := t.TempDir()
	write(t, project+"/.git/HEAD", "") // actionlint finds local actions only in a repository.
	write(t, project+"/action/action.yml", read(t, actionFile))
	write(t, project+"/.github/workflows/release.yml", read(t, releaseFile))
	write(t, project+"/.github/workflows/example.yml", regexp.MustCompile(`\S+/integrations/github@\S+`).ReplaceAllString(documented(t, "runs-on"), "./action"))

	// actionlint does not read a composite action's steps, so they are made a workflow with the same inputs.
	_, steps, _ := strings.Cut(read(t, actionFile), "  steps:\n")
	workflow := "on:\n  workflow_call:\n    inputs:\n"
	for name := range decode[action](t, actionFile).Inputs {
		workflow += "      " + name + ": {type: string}\n"
	}
	write(t, project+"/.github/workflows/steps.yml", workflow+"jobs:\n action:\n  runs-on: ubuntu-latest\n  steps:\n"+steps)
	write(t, project+"/gitlab.bash", decode[map[string]gitlabJob](t, templateFile)[".renderplan-diff"].Script[0])

	s := &shell{dir: project, env: map[string]string{
		"ACTIONLINT": services.Path(t, services.Actionlint), "SHELLCHECK": services.Path(t, services.ShellCheck), "ROOT": checkout,
	}}
	if !s.run(t, `"$ACTIONLINT" -shellcheck "$SHELLCHECK"; "$SHELLCHECK" gitlab.bash "$ROOT"/integrations/github/*.sh "$ROOT"/charts/*.sh`, nil) {
		t.Error(s.log.String())
	}
}
