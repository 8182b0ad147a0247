package blame

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	_ "unsafe" // for go:linkname

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/kyaml/resid"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
)

// kustomize has no hook between its steps, but it makes each one from these tables. They and the
// fields that oneByOne names are all that this package takes from kustomize's internals. If a release
// moves one, fields become unknown and this package's tests fail.

//go:linkname transformerFactories sigs.k8s.io/kustomize/api/internal/plugins/builtinhelpers.TransformerFactories
var transformerFactories map[int]func() resmap.TransformerPlugin

//go:linkname generatorFactories sigs.k8s.io/kustomize/api/internal/plugins/builtinhelpers.GeneratorFactories
var generatorFactories map[int]func() resmap.GeneratorPlugin

// referrers is the annotation in which kustomize lists the objects that refer to one.
const referrers = konfig.ConfigAnnoDomain + "/refBy"

// Begin implements kustomize.Observer. It puts the observer between kustomize and its plugins.
func (t *observer) Begin() (end func()) {
	t.run = run{bound: map[*resource.Resource]*object{}, kustomizations: map[string]*kustomization{}}
	transformers, generators, annotations := maps.Clone(transformerFactories), maps.Clone(generatorFactories), resource.BuildAnnotations
	for kind, factory := range transformers {
		transformerFactories[kind] = func() resmap.TransformerPlugin {
			inner := factory()
			return &transformer{plugin: t.wrap(inner), inner: inner}
		}
	}
	for kind, factory := range generators {
		generatorFactories[kind] = func() resmap.GeneratorPlugin {
			inner := factory()
			return &generator{plugin: t.wrap(inner), inner: inner}
		}
	}
	resource.BuildAnnotations = slices.DeleteFunc(slices.Clone(annotations), func(name string) bool { return name == referrers })
	return func() {
		maps.Copy(transformerFactories, transformers)
		maps.Copy(generatorFactories, generators)
		resource.BuildAnnotations = annotations
	}
}

// oneByOne calls do once for each element of the plugin's private list field, with the list cut down to that
// element, so that each is seen to act by itself. It reports whether the plugin has such a list, and any element in it.
func oneByOne[T any](plugin resmap.Configurable, field string, do func(i int, element T) error) (bool, error) {
	value := reflect.ValueOf(plugin).Elem().FieldByName(field)
	if !value.IsValid() || value.Type() != reflect.TypeFor[[]T]() || value.Len() == 0 {
		return false, nil
	}
	list := (*[]T)(value.Addr().UnsafePointer())
	all := *list
	defer func() { *list = all }()
	for i, element := range all {
		*list = all[i : i+1]
		if err := do(i, element); err != nil {
			return true, err
		}
	}
	return true, nil
}

// A plugin is one of kustomize's, with the place where it is configured.
type plugin struct {
	*observer
	configurable resmap.Configurable
	// kind is the plugin's, such as PatchTransformer.
	kind string
	// config has the form of the plugin's own configuration. It is nil if that was not found.
	config *node
	// loaded are the files that the plugin read when it was configured.
	loaded []file
}

func (t *observer) wrap(inner resmap.Configurable) plugin {
	return plugin{observer: t, configurable: inner, kind: strings.TrimSuffix(reflect.TypeOf(inner).Elem().Name(), "Plugin")}
}

// Config implements resmap.Configurable.
func (p *plugin) Config(h *resmap.PluginHelpers, config []byte) error {
	var err error
	if p.loaded, err = p.collect(func() error { return p.configurable.Config(h, config) }); err != nil {
		return err
	}
	k := p.kustomizations[h.Loader().Root()]
	var meta kyaml.ResourceMeta
	if err := kyaml.Unmarshal(config, &meta); err != nil || k == nil {
		return err
	}
	if meta.APIVersion == "" {
		p.config = k.next(p.kind)
	} else {
		p.config = p.listedConfig(k, resid.NewResIdWithNamespace(resid.NewGvk("", meta.APIVersion, meta.Kind), meta.Name, meta.Namespace))
	}
	return nil
}

// listedConfig returns a configuration that the kustomization holds as text, or else has just loaded.
func (t *observer) listedConfig(k *kustomization, id resid.ResId) *node {
	for _, key := range []string{"generators", "transformers", "validators"} {
		for _, entry := range k.root.setting(key).items() {
			if config := find(flatten(t.embedded(entry, false)), func(doc *node) bool { return doc.id() == id }); config != nil {
				return config
			}
		}
	}
	if o := t.latest(func(o *object) bool { return o.tree.get("kind").value() == id.Kind && o.tree.id() == id }); o != nil {
		return o.tree
	}
	return nil
}
