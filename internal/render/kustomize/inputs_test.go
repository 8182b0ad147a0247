package kustomize

import (
	"bytes"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/kustomize/kyaml/openapi"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/vfs"
	"renderplan.dev/renderplan/internal/manifest"
)

func archive(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile("testdata/builds/" + name + ".txtar")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for form, save := range map[string]func([]byte) []byte{
		"CRLF":             func(b []byte) []byte { return bytes.ReplaceAll(b, []byte("\n"), []byte("\r\n")) },
		"CR":               func(b []byte) []byte { return bytes.ReplaceAll(b, []byte("\n"), []byte("\r")) },
		"byte-order mark":  func(b []byte) []byte { return append([]byte("\uFEFF"), b...) },
		"no final newline": func(b []byte) []byte { return bytes.TrimSuffix(b, []byte("\n")) },
		"UTF-16": func(b []byte) []byte {
			wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(b)
			return wide
		},
	} {
		for _, name := range []string{"overlay", "json-patch", "generators", "integer-keys"} {
			t.Run(form+"/"+name, func(t *testing.T) {
				files := tree(archive(t, name))
				want := string(files[vfs.Source+"/want"])
				for file, data := range files {
					if ext := path.Ext(file); ext != ".sh" && (ext != ".env" || form != "CR") {
						files[file] = save(data)
					}
				}
				wantText(t, "output", want, transcript(t, mustBuild(t, files, ".", defaults())))
			})
		}
	}
}

func TestOneLineChangesOneLine(t *testing.T) {
	for _, c := range []struct{ archive, old, new string }{
		{"overlay", `newTag: "1.2"`, `newTag: "1.3"`},
		{"overlay", "count: 3", "count: 4"},
		{"overlay", "value: '8'", "value: '16'"},
		{"overlay", "# on call", "# paged at night"},
		{"json-patch", "value: 1220", "value: 1240"},
		{"json-patch", "until: 600", "until: 650"},
	} {
		text := archive(t, c.archive)
		before := strings.Split(render(t, tree(text), "."), "\n")
		after := strings.Split(render(t, tree(strings.Replace(text, c.old, c.new, 1)), "."), "\n")
		changed := 0
		for i := range min(len(before), len(after)) {
			if before[i] != after[i] {
				changed++
			}
		}
		if changed != 1 || len(before) != len(after) {
			t.Errorf("%s changed more or less than a line:\n%s", c.new, cmp.Diff(before, after))
		}
	}
}

func TestEditSeesManifestsOnceAndNoGeneratorInput(t *testing.T) {
	files := tree(`-- kustomization.yaml --
resources: [a, b]
-- a/kustomization.yaml --
namePrefix: a-
resources: [../base]
-- b/kustomization.yaml --
resources: [../base]
-- base/kustomization.yaml --
resources: [in.yaml]
configMapGenerator: [{name: copy, files: [in.yaml, other.yaml], options: {disableNameSuffixHash: true}}]
patches: [{path: patch.yaml}]
-- base/in.yaml --
{apiVersion: v1, kind: ConfigMap, metadata: {name: x}, data: {k: OLD}}
-- base/patch.yaml --
{apiVersion: v1, kind: ConfigMap, metadata: {name: x}, data: {p: OLD}}
-- base/other.yaml --
OLD
`)
	var edited []string
	opts := defaults()
	opts.Edit = func(name string, text []byte) ([]byte, error) {
		edited = append(edited, vfs.Display(name))
		return bytes.ReplaceAll(text, []byte("OLD"), []byte("NEW")), nil
	}
	for _, object := range mustBuild(t, files, ".", opts).Objects {
		data, want, unwanted := string(object.Root.Get("data").JSON()), "NEW", "OLD"
		if strings.HasSuffix(object.ID().Name, "copy") {
			want, unwanted = unwanted, want
		}
		if strings.Count(data, want) != 2 || strings.Contains(data, unwanted) {
			t.Errorf("%s has %s", object.ID(), data)
		}
	}
	if want := []string{"base/in.yaml", "base/patch.yaml"}; !slices.Equal(edited, want) {
		t.Errorf("edited %q, want %q", edited, want)
	}
}

func TestHistory(t *testing.T) {
	files := tree(`-- kustomization.yaml --
namespace: shop
resources: [base, lookalike]
-- base/kustomization.yaml --
namePrefix: p-
configMapGenerator: [{name: made, namespace: old, literals: [a=b]}]
-- lookalike/kustomization.yaml --
nameSuffix: -2456789bcd
resources: [in.yaml]
-- lookalike/in.yaml --
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: role}}
`)
	var got []manifest.History
	for _, dir := range []string{".", "lookalike"} {
		for _, object := range mustBuild(t, files, dir, defaults()).Objects {
			got = append(got, object.History)
		}
	}
	role := manifest.History{Previous: []manifest.Name{{Name: "role"}}}
	made := manifest.History{Hashed: true, Previous: []manifest.Name{
		{Namespace: "old", Name: "made"}, {Namespace: "old", Name: "p-made"}, {Namespace: "shop", Name: "p-made"},
	}}
	if diff := cmp.Diff([]manifest.History{role, made, role}, got); diff != "" {
		t.Error(diff)
	}
}

func TestRemoteBaseIsRootOnlyEvenWhenUnrestricted(t *testing.T) {
	opts := defaults()
	opts.Unrestricted = true
	build := func(remote string) error {
		files := tree("-- app/kustomization.yaml --\nresources: [../in.yaml, ../../remote/one/base]\n" + input + configMap +
			"-- local/kustomization.yaml --\nresources: []\n" +
			"-- ../remote/one/base/kustomization.yaml --\n" + remote + "\n-- ../remote/one/base/own.txt --\n-- ../remote/one/above.txt --\n")
		_, err := Build(files, vfs.Source+"/app", opts)
		return err
	}
	if err := build("configMapGenerator: [{name: b, files: [own.txt]}]"); err != nil {
		t.Fatal(err)
	}
	for _, remote := range []string{
		"configMapGenerator: [{name: b, files: [../above.txt]}]",
		"configMapGenerator: [{name: b, files: [" + vfs.Source + "/in.yaml]}]",
		"resources: [../../../source/local]",
	} {
		wantError(t, build(remote), fault.BuildFailed, vfs.Remotes+"/one/base/kustomization.yaml:1:", "remote")
	}
}

// freshProcess puts kustomize's global state back, now and after the test.
func freshProcess(t *testing.T) {
	t.Helper()
	openapi.ResetOpenAPI()
	t.Cleanup(openapi.ResetOpenAPI)
}

// kustomize loads its schema only for a merge patch, and consults it for a kind's scope only once it is loaded.
func TestWarmingChangesNoScope(t *testing.T) {
	freshProcess(t)
	var kinds []kyaml.TypeMeta
	for _, definition := range openapi.Schema().Definitions {
		var served []struct{ Group, Version, Kind string }
		if err := definition.Extensions.GetObject("x-kubernetes-group-version-kind", &served); err != nil {
			t.Fatal(err)
		}
		for _, k := range served {
			kinds = append(kinds, kyaml.TypeMeta{APIVersion: path.Join(k.Group, k.Version), Kind: k.Kind})
		}
	}
	clusterScoped := func() []kyaml.TypeMeta {
		return slices.DeleteFunc(slices.Clone(kinds), func(k kyaml.TypeMeta) bool { return !openapi.IsCertainlyClusterScoped(k) })
	}
	warm := clusterScoped()
	freshProcess(t)
	if diff := cmp.Diff(clusterScoped(), warm); diff != "" || len(warm) == 0 {
		t.Errorf("of %d kinds: %s", len(warm), diff)
	}
}

func TestLargeTargetIsWarnedOf(t *testing.T) {
	var w warnings
	w.ifLarge(vfs.Source+"/small", manyObjects)
	w.ifLarge(vfs.Source+"/large", manyObjects+1)
	if got := fmt.Sprint(w.list); len(w.list) != 1 || !strings.HasPrefix(got, "[large has 1001 objects") {
		t.Errorf("got %s", got)
	}
}
