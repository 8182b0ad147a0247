// Package manifesttest makes objects for the tests of the stages that edit them.
package manifesttest

import (
	"fmt"
	"strings"

	"pgregory.net/rapid"

	"renderplan.dev/renderplan/internal/base/limit"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// Objects parses YAML documents. An object is Hashed if its name ends as a hashed one does.
func Objects(t rapid.TB, text string) []*manifest.Object {
	t.Helper()
	roots, err := yamltext.Parse([]byte(text), limit.Default())
	if err != nil {
		t.Fatal(err)
	}
	objects := make([]*manifest.Object, len(roots))
	for i, root := range roots {
		id := manifest.IDOf(root)
		objects[i] = &manifest.Object{Root: root, History: manifest.History{Hashed: id != id.WithoutHash()}}
	}
	return objects
}

// Text writes objects as YAML documents.
func Text(t rapid.TB, objects ...*manifest.Object) string {
	t.Helper()
	documents := make([]string, len(objects))
	for i, o := range objects {
		text, err := yamltext.Emit(o.Root, yamltext.EmitOptions{})
		if err != nil {
			t.Fatal(err)
		}
		documents[i] = string(text)
	}
	return strings.Join(documents, "---\n")
}

// Deployments returns n objects, named app-0 and onwards, that run the given version.
func Deployments(t rapid.TB, n int, version string) []*manifest.Object {
	t.Helper()
	model := Objects(t, fmt.Sprintf(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: app, namespace: shop, labels: {tier: web, version: %[1]s}}
spec:
  replicas: 2
  template:
    spec:
      containers:
      - {name: app, image: "docker.io/app:%[1]s", env: [{name: VERSION, value: %[1]s}], ports: [{containerPort: 80}]}
      - {name: proxy, image: "docker.io/proxy:%[1]s", args: [--quiet]}`, version))[0]
	objects := make([]*manifest.Object, n)
	for i := range objects {
		objects[i] = &manifest.Object{Root: model.Root.Clone()}
		objects[i].Root.Get("metadata").Set("name", yamltext.NewString(fmt.Sprint("app-", i)))
	}
	return objects
}

// Object draws an object with a spec of few distinct keys and values, so that
// two objects overlap and a path from Path often matches.
func Object(t *rapid.T) *manifest.Object {
	o := Objects(t, "apiVersion: v1\nkind: Kiln\nmetadata:\n  name: k\n")[0]
	o.Root.Set("spec", drawMap(t, 3))
	return o
}

var keys = []string{"a", "b", "c.d"}

func drawMap(t *rapid.T, depth int) *yamltext.Node {
	n := &yamltext.Node{Kind: yamltext.Map}
	for _, key := range rapid.Permutation(keys).Draw(t, "keys") {
		if rapid.IntRange(0, 3).Draw(t, "present") < 3 {
			n.Set(key, drawNode(t, depth-1))
		}
	}
	return n
}

func drawNode(t *rapid.T, depth int) *yamltext.Node {
	shape := "scalar"
	if depth > 0 {
		shape = rapid.SampledFrom([]string{"map", "named", "list", "scalar"}).Draw(t, "shape")
	}
	list := &yamltext.Node{Kind: yamltext.List}
	switch shape {
	case "map":
		return drawMap(t, depth)
	case "named":
		for _, name := range rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"p", "q", "r"}), 0, 3, rapid.ID).Draw(t, "names") {
			element := drawMap(t, depth)
			element.Set("name", yamltext.NewString(name))
			list.Items = append(list.Items, element)
		}
		return list
	case "list":
		for range rapid.IntRange(0, 3).Draw(t, "length") {
			list.Items = append(list.Items, drawNode(t, depth-1))
		}
		return list
	default:
		return rapid.SampledFrom([]*yamltext.Node{
			yamltext.NewString("p"), yamltext.NewString("q"), {Kind: yamltext.Int, Value: "1"}, {},
		}).Draw(t, "scalar").Clone()
	}
}

// Path draws field paths into the spec of an Object, with or without list indexes.
func Path(indexes bool) *rapid.Generator[string] {
	steps := []string{"*", "a", "b", "[c.d]", "*", "name", "[name=p]", "[name=q|r]", "[a=p]", "[=p]"}
	if indexes {
		steps = append(steps, "0", "1")
	}
	return rapid.Custom(func(t *rapid.T) string {
		first := rapid.SampledFrom(steps[:4]).Draw(t, "first")
		rest := rapid.SliceOfN(rapid.SampledFrom(steps), 0, 3).Draw(t, "rest")
		return strings.Join(append([]string{"spec", first}, rest...), ".")
	})
}
