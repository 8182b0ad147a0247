// Package guards holds the built binary to docs/limits.md and docs/security.md, and to
// reading files as people save them. Every server in it is the test's own, on loopback.
package guards

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/test/gittest"
	"renderplan.dev/renderplan/test/services"
)

// files are contents by path.
type files = map[string]string

// A site is a Git server with a source and an output repository, and a user's home directory.
type site struct {
	t              *testing.T
	server         *gittest.Server
	source, output *gittest.Repo
	home           string
}

// newSite also makes the test parallel.
func newSite(t *testing.T, source files) *site {
	t.Helper()
	t.Parallel()
	return startSite(t, source)
}

func startSite(t *testing.T, source files) *site {
	t.Helper()
	server := gittest.NewServer(t)
	s := &site{t: t, server: server, source: server.Repo(t, "source"), output: server.Repo(t, "output"), home: t.TempDir()}
	s.push(source)
	return s
}

func (s *site) push(source files, remove ...string) string {
	s.t.Helper()
	return s.source.Commit(s.t, "main", "Change the source", source, remove...)
}

const outputBranch = "rendered"

func (s *site) published() files {
	s.t.Helper()
	if s.output.Tip(outputBranch) == "" {
		return files{}
	}
	return s.output.Files(s.t, outputBranch)
}

// A plan is a RenderPlan's fields, as YAML in flow style. The zero value renders app to the root of the output.
type plan struct {
	namespace, name      string
	sourceURL, outputURL string
	branch, targets      string
	source, git, output  string // more fields of each
	spec                 string // more lines of the spec
	// secrets are the stringData of the Secrets beside the plan, by name.
	secrets map[string]string
}

func (s *site) text(p plan) string {
	namespace := cmp.Or(p.namespace, "team")
	text := fmt.Sprintf(`apiVersion: renderplan.dev/v1alpha1
kind: RenderPlan
metadata: {namespace: %s, name: %s}
spec:
  source: {url: %q, %s}
  targets: [%s]
  output: {git: {url: %q, branch: %q, %s}, %s}
  %s
`, namespace, cmp.Or(p.name, "shop"), cmp.Or(p.sourceURL, s.source.URL), p.source, cmp.Or(p.targets, "{path: app}"),
		cmp.Or(p.outputURL, s.output.URL), cmp.Or(p.branch, outputBranch), p.git, p.output, strings.ReplaceAll(p.spec, "\n", "\n  "))
	for name, data := range p.secrets {
		text += "---\n" + secret(namespace, name, data)
	}
	return text
}

func secret(namespace, name, data string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: Secret\nmetadata: {namespace: %s, name: %s}\nstringData: {%s}\n", namespace, name, data)
}

// A result is how one command ended.
type result struct {
	t              *testing.T
	stdout, stderr string
	process        *os.ProcessState
}

var stackTrace = regexp.MustCompile(`goroutine \d+|\.go:\d+`)

// run gives the command an empty PATH and the site's home directory, which is also where it runs.
func (s *site) run(stdin string, args ...string) result {
	s.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(s.t.Context(), services.Binary(s.t), args...)
	cmd.Dir, cmd.Env = s.home, []string{"PATH=", "HOME=" + s.home}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	if err := cmd.Run(); !errors.As(err, new(*exec.ExitError)) {
		must(s.t, err)
	}
	r := result{t: s.t, stdout: stdout.String(), stderr: stderr.String(), process: cmd.ProcessState}
	if stackTrace.MatchString(r.stderr) {
		s.t.Errorf("renderplan %s printed a stack trace:\n%s", args[0], r.stderr)
	}
	return r
}

func (s *site) publish(p plan, flags ...string) result {
	s.t.Helper()
	return s.run(s.text(p), append([]string{"publish", "-f", "-", "--json"}, flags...)...)
}

// write puts files under the home directory.
func (s *site) write(contents files) {
	s.t.Helper()
	for name, text := range contents {
		name = filepath.Join(s.home, name)
		must(s.t, errors.Join(os.MkdirAll(filepath.Dir(name), 0o750), os.WriteFile(name, []byte(text), 0o600)))
	}
}

func (r result) succeeds() result {
	r.t.Helper()
	if !r.process.Success() {
		r.t.Fatalf("%s:\n%.2000s", r.process, r.stderr)
	}
	return r
}

// fails expects an error that has each of the phrases. It needs one, so that no other failure passes for the expected one.
func (r result) fails(phrase string, more ...string) result {
	r.t.Helper()
	return r.failsWith(append(more, phrase))
}

func (r result) failsWith(phrases []string) result {
	r.t.Helper()
	if r.process.ExitCode() != 2 {
		r.t.Fatalf("%s, want an error:\n%.2000s%.2000s", r.process, r.stdout, r.stderr)
	}
	for _, phrase := range phrases {
		if !strings.Contains(r.stderr, phrase) {
			r.t.Errorf("the error lacks %q:\n%.2000s", phrase, r.stderr)
		}
	}
	return r
}

// refuses is fails for `publish --json`, which also gives the reason.
func (r result) refuses(reason fault.Reason, phrases ...string) result {
	r.t.Helper()
	if got := r.failsWith(phrases).report().Reason; got != reason {
		r.t.Errorf("the reason is %q, want %s:\n%.2000s", got, reason, r.stderr)
	}
	return r
}

// hides expects none of the texts in what the command printed.
func (r result) hides(texts ...string) result {
	r.t.Helper()
	absent(r.t, "the command's output", r.stdout+r.stderr, texts...)
	return r
}

type report struct {
	Reason  fault.Reason
	Changed bool
}

func (r result) report() (got report) {
	r.t.Helper()
	must(r.t, json.Unmarshal([]byte(r.stdout), &got))
	return got
}

func absent(t *testing.T, place, text string, unwanted ...string) {
	t.Helper()
	for _, u := range unwanted {
		if at := strings.Index(text, u); at >= 0 {
			t.Errorf("%s holds %q:\n%.600s", place, u, text[max(at-300, 0):])
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func configMap(name string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: %s\n", name)
}

// widget begins an object of a kind whose spec may hold anything.
const widget = "apiVersion: example.com/v1\nkind: Widget\nmetadata:\n  name: w\n"

// app is a kustomization in the directory app, of one manifest file and with more fields.
func app(manifest string, fields ...string) files {
	return files{"app/kustomization.yaml": "resources: [objects.yaml]\n" + strings.Join(fields, "\n"), "app/objects.yaml": manifest}
}

// chart is a chart in the directory app, of one template.
func chart(template string) files {
	return files{"app/Chart.yaml": "apiVersion: v2\nname: app\nversion: 1.0.0\n", "app/templates/objects.yaml": template}
}

// numbered joins n copies of format, each with its number in the place of every #.
func numbered(n int, format string) string {
	var b strings.Builder
	for i := range n {
		b.WriteString(strings.ReplaceAll(format, "#", fmt.Sprint(i)))
	}
	return b.String()
}
