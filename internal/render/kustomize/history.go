package kustomize

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/kyaml/resid"

	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// kustomize keeps an object's past in these annotations, each a list with commas.
const (
	previousKinds      = konfig.ConfigAnnoDomain + "/previousKinds"
	previousNames      = konfig.ConfigAnnoDomain + "/previousNames"
	previousNamespaces = konfig.ConfigAnnoDomain + "/previousNamespaces"
	nameSuffixes       = konfig.ConfigAnnoDomain + "/suffixes"
)

var (
	historyAnnotations = []string{previousKinds, previousNames, previousNamespaces, nameSuffixes}
	contentHash        = regexp.MustCompile(`^-[2456789bcdfghkmt]{10}$`)
)

// takeHistory removes historyAnnotations from root. It returns what they say, and every identity of the object, the current one last.
func takeHistory(root *yamltext.Node) (manifest.History, []manifest.ID) {
	current := manifest.IDOf(root)
	annotations := root.Get("metadata", "annotations")
	if annotations == nil {
		return manifest.History{}, []manifest.ID{current}
	}
	list := func(name string) []string {
		return strings.FieldsFunc(annotations.Text(name), func(r rune) bool { return r == ',' })
	}
	names, namespaces, kinds, suffixes := list(previousNames), list(previousNamespaces), list(previousKinds), list(nameSuffixes)
	for _, name := range historyAnnotations {
		annotations.Delete(name)
	}
	if len(annotations.Fields) == 0 {
		root.Get("metadata").Delete("annotations")
	}

	var history manifest.History
	var identities []manifest.ID
	for i := range min(len(names), len(namespaces), len(kinds)) {
		id := current
		id.Kind, id.Namespace, id.Name = kinds[i], namespaces[i], names[i]
		if id.Namespace == resid.TotallyNotANamespace {
			id.Namespace = ""
		}
		identities = append(identities, id)
		name := manifest.Name{Namespace: id.Namespace, Name: id.Name}
		unchanged := id.Name == current.Name && cmp.Or(id.Namespace, resid.DefaultNamespace) == keyOf(current).namespace
		if !unchanged && !slices.Contains(history.Previous, name) {
			history.Previous = append(history.Previous, name)
		}
	}
	// The hash is the last rename of a build. Its own mark cannot be kept: that would change how generators merge.
	if len(names) > 0 {
		added, extended := strings.CutPrefix(current.Name, names[len(names)-1])
		history.Hashed = extended && contentHash.MatchString(added) && !slices.Contains(suffixes, added)
	}
	return history, append(identities, current)
}
