package guards

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
)

func shop() files {
	return files{
		"app/kustomization.yaml": `namespace: shop
resources:
- objects.yaml
patches:
- path: patch.yaml
- path: operations.yaml
  target: {kind: Widget}
- patch: |-
    apiVersion: example.com/v1
    kind: Widget
    metadata: {name: w}
    spec:
      inline: true
`,
		"app/objects.yaml": configMap("greetings") + `data:
  # По-русски
  ru: Привет # 挨拶
  ar: "مرحبا 👋"
  script: |
    echo one
    echo two
  tag: old # kpt-set: ${tag}
---
` + widget + "spec:\n  size: 1\n",
		"app/patch.yaml":      widget + "spec:\n  size: 2 # größer\n",
		"app/operations.yaml": "- op: add\n  path: /spec/colour\n  value: grün\n",
	}
}

// savings are ways in which editors and people save a YAML file.
func savings() map[string]func(string) string {
	crlf := strings.NewReplacer("\n", "\r\n").Replace
	return map[string]func(string) string{
		"CRLF":               crlf,
		"byte-order mark":    func(s string) string { return "\uFEFF" + s },
		"no final newline":   func(s string) string { return strings.TrimSuffix(s, "\n") },
		"an end marker":      func(s string) string { return s + "...\n" },
		"only comments last": func(s string) string { return s + "---\n# Nothing more.\n" },
		"empty documents": func(s string) string {
			return "---\n" + strings.ReplaceAll(s, "\n---\n", "\n---\n---\n\n---\n") + "---\n"
		},
		"PowerShell's UTF-16": func(s string) string {
			encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf(s))
			return encoded
		},
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := newSite(t, shop())
	p := plan{spec: "# Версия\nsetters: [{name: tag, value: новый}]"}
	clean.publish(p).succeeds()
	want := clean.published()
	for _, text := range []string{"ru: Привет # 挨拶\n", `"مرحبا 👋"`, "tag: новый\n", "size: 2 # größer\n", "colour: grün\n", "inline: true\n"} {
		if !strings.Contains(fmt.Sprint(want), text) {
			t.Errorf("the output lacks %q: %s", text, want)
		}
	}
	for name, save := range savings() {
		t.Run(name, func(t *testing.T) {
			source := shop()
			for file, text := range source {
				source[file] = save(text)
			}
			s := newSite(t, source)
			s.run(save(s.text(p)), "publish", "-f", "-").succeeds()
			if diff := cmp.Diff(want, s.published()); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestSetKeepsHowAFileWasSaved(t *testing.T) {
	s, text := newSite(t, app(widget)), shop()["app/objects.yaml"]
	for name, save := range savings() {
		s.write(files{"objects.yaml": save(text)})
		r := s.run("", "set", "tag=новый", "--path", "objects.yaml")
		if strings.Contains(name, "UTF-16") {
			r.fails("objects.yaml", "UTF-8")
			continue
		}
		r.succeeds()
		got, err := os.ReadFile(filepath.Join(s.home, "objects.yaml"))
		must(t, err)
		if diff := cmp.Diff(save(strings.Replace(text, "tag: old", "tag: новый", 1)), string(got)); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestNamesAsPeopleTypeThem(t *testing.T) {
	s := newSite(t, files{"my apps/größe/objects.yaml": widget})
	s.source.Commit(t, "release/größe", "Branch", files{"my apps/größe/objects.yaml": configMap("c")})
	bare := func(url string) string { return strings.TrimSuffix(url, ".git") }
	typed := func(ref, dir, into, out string) plan {
		return plan{
			source: fmt.Sprintf("ref: {branch: %q}", ref), git: fmt.Sprintf("path: %q", out),
			targets: fmt.Sprintf("{path: %q, into: %q, plain: true}", dir, into),
		}
	}
	clean := typed("release/größe", "my apps/größe", "my app", "live/eu west")
	s.publish(clean).succeeds()
	want := s.published()
	if want["live/eu west/my app/configmap_c.yaml"] != configMap("c") {
		t.Fatalf("published %q", want)
	}
	plans := []plan{
		typed("refs/heads/release/größe", "./my apps/größe/", "./my app/", "./live/eu west/"),
		typed(" release/größe ", "/my apps//größe ", "/my app", "/live/eu west"),
		typed("release/größe", "./my apps/*/", "my app", "live/./eu west"),
		clean, clean, clean,
	}
	plans[3].sourceURL, plans[3].outputURL = bare(s.source.URL), bare(s.output.URL)
	plans[4].sourceURL, plans[4].outputURL = s.source.URL+"/", " "+bare(s.output.URL)+"/ "
	plans[5].sourceURL, plans[5].branch = strings.Replace(s.source.URL, "http", "HTTP", 1), "refs/heads/"+outputBranch
	for _, p := range plans {
		if s.publish(p).succeeds().report().Changed || !cmp.Equal(want, s.published()) {
			t.Errorf("this plan changed the output:\n%s", s.text(p))
		}
	}
}
