package replace

import (
	"fmt"

	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// checkIdentity runs after a target has edited o, which was known as before.
func (r *run) checkIdentity(t *target, o *manifest.Object, before manifest.ID) error {
	after := o.ID()
	namespace := o.Root.Get("metadata", "namespace")
	if after == before && (namespace == nil || namespace.IsScalar()) {
		return nil
	}
	for _, keys := range [][]string{{"apiVersion"}, {"kind"}, {"metadata", "name"}} {
		if n := o.Root.Get(keys...); n == nil || n.Kind != yamltext.String || n.Value == "" {
			return fmt.Errorf("%s: %s would be left without a string as its %s", t.at, before, keys[len(keys)-1])
		}
	}
	if namespace != nil && namespace.Kind != yamltext.String && namespace.Kind != yamltext.Null {
		return fmt.Errorf("%s: %s would be left without a string as its namespace", t.at, before)
	}
	if before.IsSecret() && !after.IsSecret() {
		return fmt.Errorf("%s: %s would no longer be a Secret, and its values no longer hidden", t.at, before)
	}
	r.renamed[o] = t.at
	if after.Name != before.Name {
		r.warn(t.at, "%s is renamed to %s, and references to it are not; list them under targets too", before, after.Name)
		o.Hashed = o.Hashed && after.WithoutHash() != after
	}
	return nil
}

// checkDistinct runs last, so that objects may pass through each other's names.
func (r *run) checkDistinct() error {
	if len(r.renamed) == 0 {
		return nil
	}
	first := make(map[manifest.ID]*manifest.Object, len(r.objects))
	for _, o := range r.objects {
		id := o.ID()
		other, taken := first[id]
		if !taken {
			first[id] = o
			continue
		}
		for _, twin := range []*manifest.Object{o, other} {
			if at, ok := r.renamed[twin]; ok {
				return fmt.Errorf("%s: two objects would be %s; narrow the selector, or check fieldPaths, which default to metadata.name", at, id)
			}
		}
	}
	return nil
}
