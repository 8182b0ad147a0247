package blame

import (
	"strings"

	"sigs.k8s.io/kustomize/api/resmap"

	"renderplan.dev/renderplan/internal/manifest/origin"
)

// A transformer is one of kustomize's, observed.
type transformer struct {
	plugin
	inner resmap.TransformerPlugin
}

// Transform implements resmap.Transformer.
func (p *transformer) Transform(m resmap.ResMap) error {
	p.admit(m)
	var done bool
	var err error
	switch p.kind {
	case "PatchTransformer":
		if done, err = p.mergePatches(m, "smPatches"); !done {
			return p.jsonPatch(m)
		}
	case "PatchStrategicMergeTransformer":
		done, err = p.mergePatches(m, "loadedPatches")
	case "PatchJson6902Transformer":
		return p.jsonPatch(m)
	case "ReplacementTransformer":
		done, err = p.replacements(m)
	}
	if done {
		return err
	}
	return p.transform(m, p.explain)
}

func (p *transformer) transform(m resmap.ResMap, explain explainer) error {
	return p.observe(m, func() error { return p.inner.Transform(m) }, explain)
}

// explain accounts for the writes of the transformers whose configuration holds a value, or a part of one.
func (p *transformer) explain(w write) []origin.Origin {
	whole := func(value *node, step origin.Step) []origin.Origin {
		if value == nil || !origin.SameValue(value.text, w.value) {
			return unknown()
		}
		return value.as(step)
	}
	// part adds a part of the value to the older ones.
	part := func(older []origin.Origin, value *node, step origin.Step) []origin.Origin {
		if value.value() == "" || !strings.Contains(w.value, value.text) {
			return older
		}
		history := value.as(step)
		if len(history) > 0 {
			history[0].Value = w.value
		}
		return append(history, older...)
	}
	if p.config == nil {
		return unknown()
	}
	switch config := p.config; p.kind {
	case "NamespaceTransformer":
		return whole(config.get("metadata", "namespace"), origin.Namespace)
	case "LabelTransformer":
		return whole(config.setting("labels").get(w.key()), origin.Labels)
	case "AnnotationsTransformer":
		return whole(config.setting("annotations").get(w.key()), origin.Annotations)
	case "ReplicaCountTransformer":
		return whole(config.setting("replica", "count"), origin.Replicas)
	case "PrefixTransformer", "SuffixTransformer", "MultiTransformer":
		return part(part(nil, config.setting("prefix"), origin.NamePrefix), config.setting("suffix"), origin.NameSuffix)
	case "ImageTagTransformer":
		image := config.setting("imageTag")
		parts := []string{"newName", "newTag", "digest"}
		if image.setting("newTag").value()+image.setting("digest").value() == "" {
			parts = []string{"newName", "tagSuffix"}
		}
		var history []origin.Origin
		for _, key := range parts {
			history = part(history, image.setting(key), origin.Images)
		}
		return history
	default:
		return nil
	}
}
