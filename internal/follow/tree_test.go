package follow

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"renderplan.dev/renderplan/internal/manifest"
)

func lead(kind, name, spec string) Lead {
	group := map[string]string{Kustomization: "kustomize.toolkit.fluxcd.io", HelmRelease: "helm.toolkit.fluxcd.io"}[kind]
	return Lead{ID: manifest.ID{Group: group, Kind: kind, Namespace: "ns", Name: name}, Text: []byte(name + spec), Spec: spec}
}

func applies(leads ...Lead) *Result { return &Result{Outcome: Outcome{Leads: leads}} }

// grow runs a tree to its end. build gets the text of each step's lead, and "" for the entry.
func grow(build func(text string, v *Inventory) *Result) (dirs, builds []string, err error) {
	tree := NewTree()
	for {
		steps, inventory, err := tree.Next()
		if err != nil {
			return nil, builds, err
		}
		if len(steps) == 0 {
			break
		}
		for _, step := range steps {
			text := ""
			if step.Lead != nil {
				text = string(step.Lead.Text)
			}
			builds, step.Result = append(builds, text), build(text, inventory)
		}
	}
	for _, step := range tree.Steps() {
		dirs, err = append(dirs, step.Dir()), errors.Join(err, step.Result.Err)
	}
	return dirs, builds, err
}

func from(results map[string]*Result) func(string, *Inventory) *Result {
	return func(text string, _ *Inventory) *Result {
		if result := results[text]; result != nil {
			return result
		}
		return &Result{}
	}
}

func same(t *testing.T, what string, got []string, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestAStepIsBuiltAgainOnceItsLookupHasAnAnswer(t *testing.T) {
	query := Query{Kind: "ConfigMap", Namespace: "ns", Name: "vars"}
	dirs, builds, err := grow(func(text string, v *Inventory) *Result {
		switch text {
		case "":
			return applies(lead(HelmRelease, "chart", ""), lead(Kustomization, "apps", ""), lead(Kustomization, "config", ""))
		case "config":
			return &Result{Outcome: Outcome{Namespace: "ns"}, Objects: []manifest.Rendered{{ID: manifest.ID{Kind: "ConfigMap", Name: "vars"}}}}
		}
		result := &Result{Lookups: []Lookup{v.Record(query)}}
		if v.Find(query) == nil {
			result.Err = errors.New("no variables")
		}
		return result
	})
	if err != nil {
		t.Fatal(err)
	}
	same(t, "builds", builds, "", "apps", "config", "apps", "chart")
	same(t, "directories", dirs, "entry", "helmreleases/ns/chart", "kustomizations/ns/apps", "kustomizations/ns/config")
}

func TestTheObjectWhosePathIsTheEntryReplacesIt(t *testing.T) {
	root := applies(lead(Kustomization, "root", "-patched"), lead(Kustomization, "apps", "-patched"))
	root.Entry = true
	dirs, builds, err := grow(from(map[string]*Result{
		"": applies(lead(Kustomization, "root", ""), lead(Kustomization, "apps", "")), "root": root, "root-patched": root,
	}))
	if err != nil {
		t.Fatal(err)
	}
	same(t, "builds", builds, "", "root", "apps", "root-patched", "apps-patched")
	same(t, "directories", dirs, "entry", "kustomizations/ns/apps")
}

func TestAnObjectMayBeDefinedTwiceWithOneSpec(t *testing.T) {
	a, b, shared := lead(Kustomization, "a", ""), lead(Kustomization, "b", ""), lead(Kustomization, "shared", "")
	dirs, _, err := grow(from(map[string]*Result{"": applies(a, b), "a": applies(a, shared), "b": applies(shared)}))
	if err != nil {
		t.Fatal(err)
	}
	same(t, "directories", dirs, "entry", "kustomizations/ns/a", "kustomizations/ns/b", "kustomizations/ns/shared")
}

func TestATreeThatCannotEndIsRefused(t *testing.T) {
	a, b := lead(Kustomization, "a", ""), lead(Kustomization, "b", "")
	for want, build := range map[string]func(string, *Inventory) *Result{
		"cycle: Kustomization ns/a applies Kustomization ns/b applies Kustomization ns/a": from(map[string]*Result{"": applies(a), "a": applies(b), "b": applies(a)}),
		"Kustomization ns/b is applied by both the entry directory and Kustomization ns/a": from(map[string]*Result{
			"": applies(a, b), "a": applies(lead(Kustomization, "b", "-other")),
		}),
		fmt.Sprintf("more than %d objects deep", maxDepth): func(text string, _ *Inventory) *Result { return applies(lead(Kustomization, text+"x", "")) },
		"does not come to an end":                          func(text string, _ *Inventory) *Result { return applies(lead(Kustomization, "a", text+"x")) },
	} {
		if _, _, err := grow(build); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
