// Package imports holds the rules on which package may import which.
package imports

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "renderplan.dev/renderplan/"

// only names, for each library, the packages that may import it.
var only = map[string][]string{
	"sigs.k8s.io/controller-runtime":   {"controllers"},
	"k8s.io/client-go/kubernetes":      {"controllers"},
	"k8s.io/client-go/dynamic":         {"controllers"},
	"k8s.io/client-go/rest":            {"controllers"},
	"sigs.k8s.io/kustomize/api/krusty": {"internal/render/kustomize"},
	"github.com/go-git":                {"internal/gitrepo"},
}

// layers lists the packages from the bottom up. A package may import those in its own layer and below.
var layers = [][]string{
	{"api", "internal/fault", "internal/limit", "internal/version", "internal/yamltext", "internal/manifest", "internal/fieldpath",
		"internal/selector", "internal/glob", "internal/egress", "internal/dockerconfig", "internal/gitrepo", "internal/cache", "internal/render/vfs", "internal/render/payload"},
	{"internal/plan"},
	{"internal/source", "internal/target", "internal/remote", "internal/render/trace"},
	{"internal/render/setters", "internal/inplace"},
	{"internal/render/expand", "internal/render/helm", "internal/render/kustomize", "internal/render/restyle"},
	{"internal/render/replace"},
	{"internal/render/filter"},
	{"internal/publish.", "internal/delta", "internal/check"},
	{"internal/render.", "internal/render/pool"},
	{"internal/layout", "internal/review"},
	{"internal/publish", "internal/forge"},
	{"internal/engine"},
	{"controllers", "internal/webhook"},
	{"internal/cli"},
}

func under(name, prefix string) bool { return name == prefix || strings.HasPrefix(name, prefix+"/") }

// layerOf takes an entry that ends in a dot to mean that package without those below it.
func layerOf(name string) int {
	return slices.IndexFunc(layers, func(layer []string) bool {
		return slices.ContainsFunc(layer, func(entry string) bool { return name+"." == entry || under(name, entry) })
	})
}

func TestImports(t *testing.T) {
	list := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./api/...", "./controllers/...", "./internal/...")
	list.Dir = "../.."
	out, err := list.Output()
	if err != nil || len(out) == 0 {
		t.Fatalf("go list: %v", err)
	}
	for line := range strings.Lines(string(out)) {
		imports := strings.Fields(line)
		name := strings.TrimPrefix(imports[0], module)
		if layerOf(name) < 0 {
			t.Errorf("%s is in no layer", name)
		}
		for _, imported := range imports[1:] {
			if own, ok := strings.CutPrefix(imported, module); ok && (layerOf(own) < 0 || layerOf(own) > layerOf(name)) {
				t.Errorf("%s imports %s, which comes later", name, own)
			}
			for library, users := range only {
				// The scheme is a list of types, and no client.
				if under(imported, library) && !slices.Contains(users, name) && imported != "k8s.io/client-go/kubernetes/scheme" {
					t.Errorf("%s imports %s, which is for %s alone", name, imported, users)
				}
			}
		}
	}
}
