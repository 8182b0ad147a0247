package kustomize

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"renderplan.dev/renderplan/internal/render/vfs"
	"renderplan.dev/renderplan/internal/yamltext"
)

// awkwardText joins pieces that YAML writers get wrong.
func awkwardText(r *rand.Rand) string {
	pieces := []string{"a", "b c", "\n", "\n", "\n", " ", "  ", "\t", "#", ": ", "- ", "on", "1", "0x1", "2031-04-05", "'", `"`, "🔥", "---", "~", "<<", "\u2028", "\r"}
	var text strings.Builder
	for range r.IntN(6) {
		text.WriteString(pieces[r.IntN(len(pieces))])
	}
	return text.String()
}

func TestUntouchedTextKeepsItsValue(t *testing.T) {
	const jsonPatch = "patches: [{target: {kind: Kiln}, patch: '- {op: add, path: /added, value: 1}'}]\n"
	const mergePatch = "patches: [{patch: '{apiVersion: v1, kind: Kiln, metadata: {name: a}, added: 1}'}]\n"
	r := rand.New(rand.NewPCG(1, 2))
	for range 400 {
		docs, err := yamltext.Parse([]byte("apiVersion: v1\nkind: Kiln\nmetadata:\n  name: a\nspec:\n  list:\n  - x\n"), defaults().Limits)
		if err != nil {
			t.Fatal(err)
		}
		root, spec := docs[0], docs[0].Get("spec")
		for i := range 3 {
			value := yamltext.NewString(awkwardText(r))
			value.Style.Quote = yamltext.Quote(r.IntN(5))
			spec.Set("k"+strconv.Itoa(i), value)
			spec.Get("list").Items = append(spec.Get("list").Items, value.Clone())
		}
		if r.IntN(3) == 0 {
			list := &yamltext.Node{Kind: yamltext.Map}
			list.Set("kind", yamltext.NewString("KilnList"))
			list.Set("items", &yamltext.Node{Kind: yamltext.List, Items: []*yamltext.Node{root}})
			root = list
		}
		source, err := yamltext.Emit(root, yamltext.EmitOptions{})
		if err != nil {
			t.Fatal(err)
		}
		patches := []string{"", jsonPatch, jsonPatch, mergePatch}[r.IntN(4)]
		result, err := Build(tree(withInput+patches+input+string(source)), vfs.Source, defaults())
		if err != nil {
			t.Errorf("%v\n%s%s", err, patches, source)
		} else if got := result.Objects[0].Root.Get("spec"); !yamltext.Equal(got, spec) {
			t.Errorf("%s got %s\nwant %s", patches, got.JSON(), spec.JSON())
		}
	}
}
