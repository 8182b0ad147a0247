package flux

import (
	"encoding/base64"
	"fmt"
	"path"
	"slices"

	"renderplan.dev/renderplan/internal/follow"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/sensitive"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
	"renderplan.dev/renderplan/internal/render/followed"
)

// repointed returns the followed Kustomization as it syncs its rendered directory. It loses the fields
// whose effect is in the render. All others stay, and so does a postBuild that substitutes.
func repointed(in followed.Input, isEntry, keepPostBuild bool) (*manifest.Object, error) {
	root := in.Object.Root.Clone()
	if in.Lead.Published != nil {
		roots, err := yamltext.Parse(in.Lead.Published, in.Limits)
		if err != nil {
			return nil, err
		}
		root = roots[0]
	}
	spec := root.Get("spec")
	for _, field := range slices.Concat(locatingFields, editingFields) {
		// Without buildMetadata, kustomize would remove its annotations from the rendered objects.
		if field != "path" && field != "sourceRef" && field != "buildMetadata" {
			spec.Delete(field)
		}
	}
	if !keepPostBuild {
		spec.Delete("postBuild")
	}

	to := named(in.Settings.Follow.Flux.Repoint.SourceRef)
	ref := spec.Get("sourceRef")
	ref.Delete("apiVersion")
	setString(ref, "kind", to.Kind)
	setString(ref, "name", to.Name)
	if setString(ref, "namespace", to.Namespace); to.Namespace == "" {
		ref.Delete("namespace")
	}

	dir := path.Join(in.Into, follow.Dir(in.Lead.ID))
	if isEntry {
		dir = path.Join(in.Into, follow.EntryDir)
	}
	if to.Kind == gitRepository {
		dir = path.Join(in.Settings.Follow.Output.GitPath, dir)
	}
	setString(spec, "path", "./"+dir)
	return &manifest.Object{Root: root}, nil
}

// namedAfterCiphertext reports whether o is a generated Secret whose hash covers a file that Flux decrypts before it builds.
func namedAfterCiphertext(o *manifest.Object) bool {
	data := o.Root.Get("data")
	return o.Hashed && o.ID().IsSecret() && data != nil && slices.ContainsFunc(data.Fields, func(f yamltext.Field) bool {
		text, err := base64.StdEncoding.DecodeString(f.Value.Value)
		return err == nil && sensitive.FluxDecrypts(text)
	})
}

func repointWarnings(in followed.Input, opened *sources) (warnings []string) {
	for _, fact := range opened.unchecked {
		warnings = append(warnings, fact+", which has no effect on the render that a repointed Kustomization syncs: skip the Kustomization to keep it")
	}
	// A source that is nowhere in the tree may have been made by hand.
	to := named(in.Settings.Follow.Flux.Repoint.SourceRef).in(in.Lead.ID.Namespace)
	found := in.Find(follow.Query{Group: sourceGroup, Kind: to.Kind, Name: to.Name})
	if len(found) > 0 && !slices.ContainsFunc(found, func(o manifest.Rendered) bool { return o.ID.Namespace == to.Namespace }) {
		warnings = append(warnings, fmt.Sprintf("it is repointed to %s, but the tree has that source only in %s: set flux.repoint.sourceRef.namespace", to, found[0].ID.Namespace))
	}
	return warnings
}

// setString sets a field of a map, and keeps the style of the value that it replaces.
func setString(n *yamltext.Node, key, value string) {
	if old := n.Get(key); old != nil {
		old.Assign(yamltext.NewString(value))
	} else {
		n.Set(key, yamltext.NewString(value))
	}
}
