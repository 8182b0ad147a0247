package flux

import (
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"renderplan.dev/renderplan/test/services"
)

type object = unstructured.Unstructured

// decode returns the objects of a stream in a fixed order, without Flux's tracking labels.
func decode(t *testing.T, stream string) (objects []*object) {
	t.Helper()
	for _, text := range regexp.MustCompile(`(?m)^---\n`).Split(stream, -1) {
		o := &object{}
		if err := yaml.Unmarshal([]byte(text), &o.Object); err != nil {
			t.Fatal(err)
		}
		if o.Object == nil {
			continue
		}
		unstructured.RemoveNestedField(o.Object, "metadata", "labels", "kustomize.toolkit.fluxcd.io/name")
		unstructured.RemoveNestedField(o.Object, "metadata", "labels", "kustomize.toolkit.fluxcd.io/namespace")
		if labels, _, _ := unstructured.NestedMap(o.Object, "metadata", "labels"); len(labels) == 0 {
			unstructured.RemoveNestedField(o.Object, "metadata", "labels")
		}
		objects = append(objects, o)
	}
	key := func(o *object) string {
		return path.Join(o.GetKind(), o.GetAPIVersion(), o.GetNamespace(), o.GetName())
	}
	slices.SortFunc(objects, func(a, b *object) int { return strings.Compare(key(a), key(b)) })
	return objects
}

// streams joins the manifests of each directory under into.
func streams(branch files, into string) map[string]string {
	all := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(branch)) {
		if rest, ok := strings.CutPrefix(name, into+"/"); ok && path.Ext(name) == ".yaml" {
			all[path.Dir(rest)] += "---\n" + branch[name]
		}
	}
	return all
}

func isKustomization(o *object) bool {
	return o.GetKind() == "Kustomization" && strings.HasPrefix(o.GetAPIVersion(), "kustomize.toolkit.fluxcd.io/")
}

// A cluster runs `flux build` for a Kustomization and for each one that it leads to.
type cluster struct {
	// sources has the directory of each source, by name. A Kustomization of any other source is not built.
	sources map[string]string
	// variables has the data of each ConfigMap and Secret, by name. `flux build` reads none without an API server.
	variables map[string]map[string]string
	// applied has the objects of each Kustomization, by the directory that renderplan gives it.
	applied map[string][]*object
}

// sync starts at a Kustomization that is not in the tree, whose objects go to entry.
func (c cluster) sync(t *testing.T, root string) map[string][]*object {
	t.Helper()
	c.applied = map[string][]*object{}
	c.apply(t, "entry", decode(t, root)[0])
	return c.applied
}

func (c cluster) apply(t *testing.T, into string, k *object) {
	t.Helper()
	text := func(fields ...string) string {
		value, _, _ := unstructured.NestedString(k.Object, fields...)
		return value
	}
	dir, known := c.sources[text("spec", "sourceRef", "name")]
	if !known {
		return
	}
	data, err := yaml.Marshal(c.inlineVariables(t, k).Object)
	if err != nil {
		t.Fatal(err)
	}
	file := filepath.Join(writeTree(t, files{"k.yaml": string(data)}), "k.yaml")
	c.applied[into] = decode(t, run(t, services.Path(t, services.Flux), "build", "kustomization", k.GetName(), "--namespace", k.GetNamespace(),
		"--dry-run", "--kustomization-file", file, "--path", filepath.Join(dir, text("spec", "path"))).want(t, 0).stdout)
	for _, o := range c.applied[into] {
		if isKustomization(o) && (o.GetName() != k.GetName() || o.GetNamespace() != k.GetNamespace()) {
			c.apply(t, path.Join("kustomizations", o.GetNamespace(), o.GetName()), o)
		}
	}
}

func (c cluster) inlineVariables(t *testing.T, k *object) *object {
	t.Helper()
	from, _, _ := unstructured.NestedSlice(k.Object, "spec", "postBuild", "substituteFrom")
	if len(from) == 0 {
		return k
	}
	values := map[string]string{}
	for _, ref := range from {
		maps.Copy(values, c.variables[ref.(map[string]any)["name"].(string)])
	}
	inline, _, _ := unstructured.NestedStringMap(k.Object, "spec", "postBuild", "substitute")
	maps.Copy(values, inline)
	k = k.DeepCopy()
	unstructured.RemoveNestedField(k.Object, "spec", "postBuild", "substituteFrom")
	if err := unstructured.SetNestedStringMap(k.Object, values, "spec", "postBuild", "substitute"); err != nil {
		t.Fatal(err)
	}
	return k
}

// wantPublished requires the branch to hold exactly what was applied.
func (p *project) wantPublished(t *testing.T, applied map[string][]*object) {
	t.Helper()
	wantApplied(t, streams(p.Files(t, "rendered"), "out"), applied)
}

// wantApplied compares rendered directories with what was applied, and returns the number of objects.
func wantApplied(t *testing.T, rendered map[string]string, applied map[string][]*object) (count int) {
	t.Helper()
	published := map[string][]*object{}
	for dir, stream := range rendered {
		published[dir] = decode(t, stream)
		count += len(published[dir])
	}
	maps.DeleteFunc(applied, func(_ string, objects []*object) bool { return len(objects) == 0 })
	if diff := cmp.Diff(applied, published); diff != "" || count == 0 {
		t.Errorf("%d objects (-flux +renderplan):\n%s", count, diff)
	}
	return count
}
