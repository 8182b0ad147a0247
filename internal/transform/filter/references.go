package filter

import (
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// References returns the kind and name of what an object names in the fields that Kubernetes' own APIs have for that.
func References(root *yamltext.Node) []manifest.ID {
	var found []manifest.ID
	var visit func(n *yamltext.Node, owner, key string)
	visit = func(n *yamltext.Node, owner, key string) {
		if kind := referredKind(owner, key); kind != "" && n.Kind == yamltext.String && !isLocal(owner, key) {
			found = append(found, manifest.ID{Kind: kind, Name: n.Value})
		}
		for _, f := range n.Fields {
			visit(f.Value, key, f.Key.Value)
		}
		for _, item := range n.Items {
			visit(item, owner, key)
		}
	}
	visit(root, "", "")
	return found
}
