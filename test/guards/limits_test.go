package guards

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"renderplan.dev/renderplan/internal/base/fault"
)

// aliases is a field of nested lists that expands to 9^levels strings.
func aliases(levels int) string {
	text := "spec:\n  a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < levels; i++ {
		text += fmt.Sprintf("  a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	return text
}

func nested(depth int) string {
	return "spec: " + strings.Repeat("[", depth) + strings.Repeat("]", depth) + "\n"
}

// noise is text that compresses to no less than half its size.
func noise(size int) string {
	data := make([]byte, size/2)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return fmt.Sprintf("x%x", data)
}

const (
	endlessLoop   = `{{ range until 9999 }}{{ range until 9999 }}{{ range until 9999 }}{{ end }}{{ end }}{{ end }}`
	endlessGrowth = `{{ $s := "x" }}{{ range until 64 }}{{ $s = print $s $s }}{{ end }}`
)

func TestEachFlagRefusesWhatItsDefaultAdmits(t *testing.T) {
	t.Parallel()
	large := app(widget + "spec: " + noise(40_000) + "\n")
	for flag, source := range map[string]files{
		"--max-fetch-size=8Ki":  large,
		"--max-file-size=8Ki":   large,
		"--max-output-size=8Ki": large,
		"--max-alias-nodes=50":  app(widget + aliases(3)),
		"--max-nesting=10":      app(widget + nested(20)),
		"--max-objects=2":       app(numbered(3, configMap("c#")+"---\n")),
		"--max-build-time=1ms":  app(widget),
	} {
		t.Run(flag, func(t *testing.T) {
			s := newSite(t, source)
			name, _, _ := strings.Cut(flag, "=")
			s.publish(plan{}, flag).refuses(fault.LimitExceeded, name)
			if got := s.published(); len(got) > 0 {
				t.Errorf("a refused run published %d files", len(got))
			}
			s.publish(plan{}).succeeds()
			if name != "--max-fetch-size" {
				// What the cache holds from a run with higher limits does not get past lower ones.
				s.publish(plan{}, flag).refuses(fault.LimitExceeded, name)
			}
		})
	}
}

func TestDefaultLimits(t *testing.T) {
	t.Parallel()
	many := numbered(5001, configMap("c#")+"---\n")
	for name, c := range map[string]struct {
		source        files
		targets, want string
	}{
		"file size":             {source: app(strings.Repeat("#\n", 16<<20) + widget), want: "--max-file-size"},
		"aliases":               {source: app(widget + aliases(9)), want: "--max-alias-nodes"},
		"aliases of a string":   {source: app(widget + "a: &a " + noise(1<<20) + "\nb: [" + strings.Repeat("*a, ", 4000) + "]\n"), want: "--max-alias-nodes"},
		"aliases in a patch":    {source: app(widget, fmt.Sprintf("patches: [{patch: %q}]", widget+aliases(9))), want: "--max-alias-nodes"},
		"aliases in the top":    {source: app(widget, aliases(9)), want: "--max-alias-nodes"},
		"nesting":               {source: app(widget + nested(201)), want: "--max-nesting"},
		"nesting past a parser": {source: app(widget + nested(1_000_000)), want: "--max-nesting"},
		"nesting in JSON":       {source: app(`{"spec":` + strings.Repeat("[", 100_000) + strings.Repeat("]", 100_000) + "}"), want: "--max-nesting"},
		"objects":               {source: app(many), want: "--max-objects"},
		"plain objects":         {source: files{"app/objects.yaml": many}, targets: "{path: app, plain: true}", want: "--max-objects"},
		"objects from a chart":  {source: chart("{{ range until 5001 }}\n---\n" + configMap("c{{ . }}") + "{{ end }}"), want: "--max-objects"},
		"generated objects":     {source: app(widget, "configMapGenerator:\n"+numbered(5001, "- name: c#\n")), want: "--max-objects"},
	} {
		t.Run(name, func(t *testing.T) {
			newSite(t, c.source).publish(plan{targets: c.targets}).refuses(fault.LimitExceeded, c.want, "app")
		})
	}
}

func TestOutputSizeCountsAllTargets(t *testing.T) {
	object := widget + "spec: " + noise(3000) + "\n"
	s := newSite(t, files{"apps/a/w.yaml": object, "apps/b/w.yaml": object, "apps/c/w.yaml": object})
	s.publish(plan{targets: "{path: apps/a, plain: true}"}, "--max-output-size=8Ki").succeeds()
	s.publish(plan{targets: "{path: apps/*, plain: true}"}, "--max-output-size=8Ki").refuses(fault.LimitExceeded, "--max-output-size")
}

func TestLimitFlagsMustBePositive(t *testing.T) {
	s := newSite(t, app(widget))
	for cause, flags := range map[string][]string{
		"must be above zero": {"--max-objects=0", "--max-nesting=0", "--max-alias-nodes=-1", "--max-build-time=0s", "--max-build-time=-1s", "--workers=-1"},
		"not a size":         {"--max-file-size=512m", "--max-fetch-size=0", "--max-output-size=-1", "--max-worker-memory=0", "--cache-size=0"},
	} {
		for _, flag := range flags {
			name, _, _ := strings.Cut(flag, "=")
			s.publish(plan{}, flag).fails(name, cause, "see `renderplan publish --help`")
		}
	}
	s.publish(plan{}, "--workers=0").succeeds()
}

func TestChartsWithoutEndAreStopped(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		template, flag string
		reason         fault.Reason
		want           string
	}{
		"loop":      {endlessLoop, "--max-build-time=1s", fault.LimitExceeded, "--max-build-time"},
		"growth":    {endlessGrowth, "--max-worker-memory=200Mi", fault.LimitExceeded, "--max-worker-memory"},
		"one piece": {`{{ repeat 1000000000 "x" }}`, "--max-worker-memory=200Mi", fault.LimitExceeded, "--max-worker-memory"},
		"aliases":   {widget + aliases(9), "--workers=1", fault.BuildFailed, "excessive aliasing"},
		"include":   {`{{ define "a" }}{{ include "a" . }}{{ end }}{{ include "a" . }}`, "--workers=1", fault.BuildFailed, "objects.yaml"},
		"cycle":     {`{{ $d := dict }}{{ $_ := set $d "d" $d }}{{ toString $d }}`, "--max-build-time=1m", fault.BuildFailed, "stack overflow"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newSite(t, chart(c.template)).publish(plan{}, c.flag).refuses(c.reason, c.want)
			if len(r.stderr) > 8<<10 {
				t.Errorf("the error has %d bytes", len(r.stderr))
			}
		})
	}
}

func TestTimeoutStopsABuild(t *testing.T) {
	newSite(t, chart(endlessLoop)).publish(plan{spec: "timeout: 1s"}).refuses(fault.Timeout, "spec.timeout")
}

func TestMessageTemplateIsBounded(t *testing.T) {
	s := newSite(t, app(widget))
	for _, template := range []string{
		`{{ range 999999999999 }}{{ end }}`,
		`{{ define "a" }}{{ template "a" }}{{ template "a" }}{{ end }}{{ template "a" }}`,
		`{{ $s := "x" }}{{ range 64 }}{{ $s = print $s $s }}{{ end }}`,
	} {
		s.publish(plan{git: fmt.Sprintf("commit: {messageTemplate: %q}", template)}).refuses(fault.InvalidPlan, "messageTemplate")
	}
}

// Each of these makes kustomize panic, exit or overflow its stack.
func TestInputsThatCrashKustomize(t *testing.T) {
	t.Parallel()
	merging := "configMapGenerator: [{name: c, behavior: merge, literals: [a=b]}]"
	for name, c := range map[string]struct {
		source files
		place  string
	}{
		"a comma in a name":       {app(configMap("a,b"), "namePrefix: p-"), "app/objects.yaml:4"},
		"annotations as a list":   {app(configMap("c") + "  annotations: [a]\n"), "app/objects.yaml:5"},
		"a null target":           {app(configMap("c"), "replacements: [{source: {kind: ConfigMap}, targets: [null]}]"), "app/kustomization.yaml:2"},
		"an empty key in a merge": {app(configMap("c")+`data: {"": x}`, merging), "app/objects.yaml:5"},
		"an alias inside itself":  {app(configMap("c") + "data: &a {x: *a}\n"), "app/objects.yaml:5"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, c.source)
			s.publish(plan{}).refuses(fault.BuildFailed, c.place)
			s.write(c.source)
			s.run("", "render", "app").fails(c.place)
		})
	}
}
