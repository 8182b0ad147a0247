package kustomize

import (
	"strings"

	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
	"renderplan.dev/renderplan/internal/render/restyle"
)

// expandLists returns the objects in docs, with each List replaced by its items. It refuses what is not an object.
func expandLists(docs []restyle.Source, warn *warnings) ([]restyle.Source, error) {
	var objects []restyle.Source
	for _, doc := range docs {
		root := doc.Root
		if root.Kind == yamltext.Null || root.Kind == yamltext.Map && len(root.Fields) == 0 {
			continue
		}
		if manifest.ListItems(root) == nil {
			if err := checkManifest(doc); err != nil {
				return nil, err
			}
			objects = append(objects, doc)
			continue
		}
		listed, err := listItems(doc, warn)
		if err != nil {
			return nil, err
		}
		objects = append(objects, listed...)
	}
	return objects, nil
}

func listItems(doc restyle.Source, warn *warnings) ([]restyle.Source, error) {
	list, id := doc.Root.Get("items"), manifest.IDOf(doc.Root)
	if list.Kind != yamltext.List && list.Kind != yamltext.Null {
		return nil, errorAt(doc, list, "the items of this %s must be a list", id.Kind)
	}
	if len(list.Items) == 0 && id.Kind != "List" {
		warn.add("%s:%d: %s was dropped: a kind that ends in List is replaced by its items, and it has none",
			doc.File, doc.Offset+doc.Root.Style.Line, strings.TrimSpace(id.String()))
	}
	docs := make([]restyle.Source, len(list.Items))
	for i, item := range list.Items {
		// The items of a typed List pass through JSON, after which U+0085 is no longer there to be found.
		warn.unsafeBreaks(manifest.IDOf(item), item, "")
		root := *item
		root.Style.BlankBefore = false
		if i == 0 {
			root.Style.Head = strings.Trim(doc.Root.Style.Head+"\n"+root.Style.Head, "\n")
		}
		docs[i] = restyle.Source{File: doc.File, Offset: doc.Offset, Root: &root}
	}
	return expandLists(docs, warn)
}

func checkManifest(doc restyle.Source) error {
	root := doc.Root
	kind := root.Text("kind")
	switch {
	case root.Kind != yamltext.Map:
		return errorAt(doc, root, "this document is not a Kubernetes manifest: it is not a map")
	case kind == "":
		return errorAt(doc, root, "this document is not a Kubernetes manifest: missing kind")
	case manifest.IDOf(root).Name == "" && !manifest.IsListKind(kind):
		return errorAt(doc, root, "this %s is not a complete manifest: missing metadata.name", kind)
	default:
		return checkSize(doc, root)
	}
}

// checkSize refuses what could not be published. kustomize would take minutes over it, as its time grows with the square of a map's keys.
func checkSize(source restyle.Source, n *yamltext.Node) error {
	if err := yamltext.CheckNodes(n); err != nil {
		return errorAt(source, n, "%w", err)
	}
	return nil
}
