package plan

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/limit"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/sensitive"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// A Bundle stands in for a cluster: it holds the plans, Secrets and ConfigMaps of the CLI's files.
type Bundle struct {
	namespace string
	documents map[manifest.ID]document
}

// A document is an object and the file it is in.
type document struct {
	file string
	root *yamltext.Node
}

// NewBundle returns an empty bundle whose objects default to the namespace.
func NewBundle(namespace string) *Bundle {
	return &Bundle{namespace: cmp.Or(namespace, "default"), documents: map[manifest.ID]document{}}
}

// Add reads a file. Objects of other kinds are passed over.
func (b *Bundle) Add(file string, text []byte) error {
	roots, err := yamltext.Parse(text, limit.Default())
	if err != nil {
		return fault.New(fault.InvalidPlan, "%s: %w", file, err)
	}
	for _, root := range manifest.Flatten(roots) {
		id := manifest.IDOf(root)
		id.Namespace = cmp.Or(id.Namespace, b.namespace)
		ours := id.Group == v1alpha1.GroupVersion.Group || strings.EqualFold(id.Kind, v1alpha1.Kind)
		if ours && (id.Kind != v1alpha1.Kind || root.Text("apiVersion") != v1alpha1.GroupVersion.String()) {
			return fault.New(fault.InvalidPlan, "%s:%d: a plan has apiVersion %s and kind %s",
				file, root.Style.Line, v1alpha1.GroupVersion, v1alpha1.Kind)
		}
		if !ours && id != core("Secret", id.Namespace, id.Name) && id != core("ConfigMap", id.Namespace, id.Name) {
			continue
		}
		if first, ok := b.documents[id]; ok && !yamltext.Equal(first.root, root) {
			return fault.New(fault.InvalidPlan, "%s:%d: %s is also at %s:%d, and differs", file, root.Style.Line, id, first.file, first.root.Style.Line)
		}
		b.documents[id] = document{file: file, root: root}
	}
	return nil
}

func core(kind, namespace, name string) manifest.ID {
	return manifest.ID{Version: "v1", Kind: kind, Namespace: namespace, Name: name}
}

// Plan returns the plan called `name` or `namespace/name`, or the only one,
// validated and defaulted as an API server would, and the inputs of its namespace.
func (b *Bundle) Plan(name string) (*v1alpha1.RenderPlan, Inputs, error) {
	var all []string
	var chosen []manifest.ID
	for id := range maps.Keys(b.documents) {
		if id.Kind != v1alpha1.Kind {
			continue
		}
		all = append(all, id.Namespace+"/"+id.Name)
		if name == "" || name == id.Name || name == id.Namespace+"/"+id.Name {
			chosen = append(chosen, id)
		}
	}
	slices.Sort(all)
	switch {
	case len(all) == 0:
		return nil, nil, fault.New(fault.InvalidPlan, "the files hold no RenderPlan")
	case len(chosen) != 1:
		return nil, nil, fault.New(fault.InvalidPlan, "choose one plan with --plan: the files hold %s", strings.Join(all, ", "))
	}
	rp, err := admit(b.documents[chosen[0]], chosen[0].Namespace)
	return rp, bundleInputs{bundle: b, namespace: chosen[0].Namespace}, err
}

type bundleInputs struct {
	bundle    *Bundle
	namespace string
}

func (in bundleInputs) Secret(_ context.Context, name string) (map[string][]byte, bool, error) {
	doc, found := in.bundle.documents[core("Secret", in.namespace, name)]
	if !found {
		return nil, false, nil
	}
	if doc.root.Get(sensitive.SOPSKey) != nil {
		return nil, true, fault.New(fault.InvalidReference, "%s: it is SOPS-encrypted; decrypt it and pass it with -f -", doc.file)
	}
	encoded, err := doc.strings("data")
	if err != nil {
		return nil, true, err
	}
	data := map[string][]byte{}
	for key, value := range encoded {
		if data[key], err = base64.StdEncoding.DecodeString(value); err != nil {
			return nil, true, fault.New(fault.InvalidReference, "%s: data.%s is not base64; plain text belongs under stringData", doc.file, key)
		}
	}
	plain, err := doc.strings("stringData")
	for key, value := range plain {
		data[key] = []byte(value)
	}
	return data, true, err
}

func (in bundleInputs) ConfigMap(_ context.Context, name string) (map[string]string, bool, error) {
	doc, found := in.bundle.documents[core("ConfigMap", in.namespace, name)]
	if !found {
		return nil, false, nil
	}
	data, err := doc.strings("data")
	return data, true, err
}

// strings reads a map of strings. It refuses what an API server would: a bare
// 1.10 is the number 1.1, which is not what its author meant.
func (d document) strings(key string) (map[string]string, error) {
	values := map[string]string{}
	node := d.root.Get(key)
	if node == nil {
		return values, nil
	}
	for _, f := range node.Fields {
		if asKubectl(f.Value); f.Value.Kind != yamltext.String && f.Value.Kind != yamltext.Null {
			return nil, fault.Default(fault.InvalidReference,
				fmt.Errorf("%s:%d: %s.%s must be a string: quote it", d.file, f.Key.Style.Line, key, f.Key.Value))
		}
		values[f.Key.Value] = f.Value.Value
	}
	return values, nil
}
