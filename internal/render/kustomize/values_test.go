package kustomize

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"renderplan.dev/renderplan/internal/base/vfs"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// awkwardText joins pieces that YAML writers get wrong.
func awkwardText(r *rand.Rand) string {
	pieces := []string{"a", "b c", "\n", "\n", "\n", " ", "  ", "\t", "#", ": ", "- ", "on", "1", "0x1", "2031-04-05", "'", `"`, "🔥", "---", "~", "<<", "\u2028", "\u2029", "\u0085", "\r"}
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
		if r.IntN(3) == 0 && !strings.Contains(string(spec.JSON()), `\u0085`) {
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

const kiln = "apiVersion: v1\nkind: Kiln\nmetadata:\n  name: a\n"

func TestNoDocumentVanishes(t *testing.T) {
	const second = "{apiVersion: v1, kind: Kiln, metadata: {name: b}}"
	for text, want := range map[string]string{
		"a: x\u2028---\n" + second + "\n":      ":5: the --- shares its line",
		"a: |\n  x\u0085---\n" + second + "\n": ":6: the --- shares its line",
		"--- # note\u2029" + second + "\n":     ":5: the --- shares its line",
		"--- " + second:                        "invalid document separator",
	} {
		files := tree(withInput + input)
		for name, data := range files {
			if len(data) == 0 {
				files[name] = []byte(kiln + text)
			}
		}
		if _, err := Build(files, vfs.Source, defaults()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestWarnsOfWhatASecondPassDamages(t *testing.T) {
	for value, damaged := range map[string]bool{`"x\ny\u2028"`: true, `"x\ny\u2029"`: true, `"x\u0085y"`: true, `"x\u2028y\n"`: false, `"x\u2028"`: false} {
		result := mustBuild(t, tree(withInput+input+kiln+"text: "+value+"\n---\n"+strings.Replace(kiln, "name: a", "name: b", 1)), ".", defaults())
		if warned := len(result.Warnings) == 1 && strings.Contains(result.Warnings[0], `"text"`); warned != damaged {
			t.Errorf("%s: got the warnings %q", value, result.Warnings)
		}
		rendered := emit(t, result, yamltext.EmitOptions{})
		again := secondPass(t, rendered)
		back, err := yamltext.Parse([]byte(again), defaults().Limits)
		intact := err == nil && strings.Contains(again, "\n---\n") && yamltext.Equal(back[0], result.Objects[0].Root)
		if intact == damaged {
			t.Errorf("%s: kustomize wrote %q", value, again)
		}
	}
}

func TestWarnsOfWhatATypedListDamages(t *testing.T) {
	result := mustBuild(t, tree(withInput+input+`{kind: KilnList, items: [{apiVersion: v1, kind: Kiln, metadata: {name: a}, text: "x\u0085y"}]}`), ".", defaults())
	if len(result.Warnings) != 1 || !strings.Contains(result.Warnings[0], "U+0085") {
		t.Errorf("got the warnings %q", result.Warnings)
	}
}
