package kustomize

import (
	"slices"
	"strings"
	"testing"

	"renderplan.dev/renderplan/internal/base/vfs"
	"renderplan.dev/renderplan/internal/manifest/fieldpath"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// differences are the ways in which a build is meant to differ from the kustomize program's.
type differences struct {
	// numericKeys make the program fail. A letter is put before each, in its input and in our output.
	numericKeys []string
	// fields, each after its object's kind, must differ. No other may.
	fields []string
}

var meantToDiffer = map[string]differences{
	"folded-indented":       {fields: []string{"ConfigMap data.cmd"}},
	"generator-numeric-key": {numericKeys: []string{"8080"}, fields: []string{"ConfigMap metadata.name"}},
	"int-key-istio":         {numericKeys: []string{"7443"}},
	"json6902-flattens":     {fields: []string{"Kiln spec.serial"}},
	"yaml11-scalars":        {fields: []string{"Kiln spec.b_date"}},
	"fragile-values.txtar": {fields: []string{
		"Kiln spec.added.0", "Kiln spec.added.1", "Kiln spec.cmd", "Kiln spec.copied", "Kiln spec.day", "Kiln spec.fromPatch", "Kiln spec.serial",
		"Kiln spec.added", "Kiln spec.day", "Kiln spec.serial",
	}},
	"integer-keys.txtar": {
		numericKeys: []string{"8080", "7000", "7001", "7002", "7443", "8443", "8444", "9000", "010", "1.10", "80"},
		fields:      []string{"ConfigMap metadata.name"},
	},
}

func (d differences) check(t *testing.T, files vfs.Memory, rendered string) {
	t.Helper()
	var pairs []string
	for _, key := range d.numericKeys {
		pairs = append(pairs, key, "k"+key)
	}
	lettered, input := strings.NewReplacer(pairs...), vfs.Memory{}
	for name, data := range files {
		input[name] = []byte(lettered.Replace(string(data)))
	}
	theirs, ours := oracle(t, input, "."), lettered.Replace(rendered)
	if len(d.fields) == 0 {
		wantSameValues(t, "against kustomize", theirs, ours)
		return
	}
	want, got := kubectlValues(t, theirs), kubectlValues(t, ours)
	if len(want) != len(got) {
		t.Fatalf("%d objects, and kustomize has %d", len(got), len(want))
	}
	var fields []string
	for i := range want {
		for _, change := range fieldpath.Diff(want[i], got[i]) {
			fields = append(fields, got[i].Text("kind")+" "+change.Path)
		}
	}
	sorted := func(list []string) string { return strings.Join(slices.Sorted(slices.Values(list)), "\n") }
	wantText(t, "the fields that differ from kustomize's", sorted(d.fields), sorted(fields))
}

func kubectlValues(t *testing.T, stream string) []*yamltext.Node {
	t.Helper()
	var roots []*yamltext.Node
	for _, doc := range strings.Split(stream, "\n---\n") {
		root, err := yamltext.FromJSON([]byte(asKubectlReads(t, doc+"\n")))
		if err != nil {
			t.Fatal(err)
		}
		roots = append(roots, root)
	}
	return roots
}
