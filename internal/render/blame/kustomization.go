package blame

import (
	"slices"

	"go.yaml.in/yaml/v3"
)

// A kustomization hands out its entries in the order in which kustomize makes a plugin of each.
type kustomization struct {
	root *node
	// used counts the plugins so far, by kind.
	used map[string]int
}

// next returns the entry of the next plugin of a kind, in the form of that plugin's own configuration.
func (k *kustomization) next(kind string) *node {
	i := k.used[kind]
	k.used[kind]++
	entry := func(key string) *node { return k.root.setting(key).item(i) }
	switch kind {
	case "ConfigMapGenerator":
		return k.generator(entry("configMapGenerator"))
	case "SecretGenerator":
		return k.generator(entry("secretGenerator"))
	case "PatchStrategicMergeTransformer":
		return under("paths", k.root.setting("patchesStrategicMerge"))
	case "PatchTransformer":
		return entry("patches")
	case "PatchJson6902Transformer":
		return under("jsonOp", entry("patchesJson6902").setting("patch"))
	case "NamespaceTransformer":
		return under("metadata", under("namespace", k.root.setting("namespace")))
	case "PrefixTransformer":
		return under("prefix", k.root.setting("namePrefix"))
	case "SuffixTransformer":
		return under("suffix", k.root.setting("nameSuffix"))
	case "LabelTransformer":
		if labels := entry("labels"); labels != nil {
			return under("labels", labels.setting("pairs"))
		}
		return under("labels", k.root.setting("commonLabels"))
	case "AnnotationsTransformer":
		return under("annotations", k.root.setting("commonAnnotations"))
	case "ReplicaCountTransformer":
		return under("replica", entry("replicas"))
	case "ImageTagTransformer":
		return under("imageTag", at(slices.Concat(k.root.setting("images").items(), k.root.setting("imageTags").items()), i))
	case "ReplacementTransformer":
		return under("replacements", k.root.setting("replacements"))
	default:
		return nil
	}
}

// generator adds the kustomization's generatorOptions to an entry.
func (k *kustomization) generator(entry *node) *node {
	if entry == nil {
		return nil
	}
	config := *entry
	if shared := k.root.setting("generatorOptions"); shared != nil {
		config.children = append(slices.Clip(entry.children), shared)
	}
	return &config
}

// under returns a map with the one field key, or nil if value is.
func under(key string, value *node) *node {
	if value == nil {
		return nil
	}
	child := *value
	child.key = key
	return &node{kind: yaml.MappingNode, children: []*node{&child}}
}
