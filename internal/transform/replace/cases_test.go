package replace_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"renderplan.dev/renderplan/internal/base/limit"
	"renderplan.dev/renderplan/internal/base/vfs"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/render/kustomize"
)

// build builds a case without its replacements, and returns them as they are
// written, to be pasted into a plan.
func build(t *testing.T, name string) (objects []*manifest.Object, replacements string) {
	t.Helper()
	read := func(file string) []byte {
		data, err := os.ReadFile(filepath.Join("testdata", name, file))
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	rest, replacements, _ := strings.Cut(string(read("kustomization.yaml")), "replacements:\n")
	files := vfs.Memory{"/case/kustomization.yaml": []byte(rest), "/case/in.yaml": read("in.yaml")}
	result, err := kustomize.Build(files, "/case", kustomize.Options{Limits: limit.Default()})
	if err != nil {
		t.Fatal(err)
	}
	return result.Objects, replacements
}

func TestCasesThatKustomizeGetsWrong(t *testing.T) {
	const live = "name: live\nspec:\n  v: "
	for _, c := range []struct {
		name, appended string
		want           outcome
	}{
		{"create-retypes", "", changes("image: clay\n", `image: clay
    env:
    - name: PIN
      value: "0123"
    - name: DRY
      value: "true"
`)},
		{"substring-match", "", changes("{name: app, image: a}", "{name: app, image: NEW}")},
		{"zero-match", "", fails("spec.replacements[1].targets[0].select: {name: nothing} matches no object")},
		{"zero-match", "    options: {optional: true}", changes("v: old", "v: NEW", "v: old", "v: NEW")},
		{"missing-field", "", fails("Kiln k2 has no field spec.v")},
		{"missing-field", "    options: {optional: true}", changes("v: old", "v: NEW")},
		{"hash-suffix", "", changes("value: unset", "value: recipe-gfc87fh65k")},
		{"numeric-key", "", changes(`"7000": shop/cart:70`, `"7000": NEW`)},
		{"embedded-json", "", changes(`"host": "old"`, `"host": "new"`)},
		{"reject-or", "", changes(live+"old", live+"NEW")},
	} {
		t.Run(c.name, func(t *testing.T) {
			objects, replacements := build(t, c.name)
			c.want.check(t, replacements+c.appended, objects)
		})
	}
}
