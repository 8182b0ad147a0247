// Package kustomization says what the fields of a kustomization mean: which name files, which
// have YAML as text, and in which order kustomize uses them. It is our only reader of them.
//
// It returns the document's own nodes, so a caller can report their lines or rewrite them.
// It refuses nothing: an entry of the wrong type is returned as it is.
package kustomization

import (
	"slices"
	"strings"

	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// Steps are what a kustomization asks for, in the order in which kustomize does it.
// The configuration of a built-in plugin has only some of them.
type Steps struct {
	// Schema names the file of `openapi`, if there is one.
	Schema []*yamltext.Node
	// Resources name files or directories, and include the bases.
	Resources []*yamltext.Node
	// Configurations name YAML files that steer transformers, and CRDs files of OpenAPI definitions.
	Configurations, CRDs []*yamltext.Node
	Generators           []Generator
	// Each entry of GeneratorPlugins, Transformers and Validators names a file or a directory, unless IsInline.
	GeneratorPlugins []*yamltext.Node
	Components       []*yamltext.Node
	Patches          []Patch
	// These rename the objects, after Patches and before LatePatches, which are those of patchesJson6902.
	Namespace, Prefix, Suffix string
	LatePatches               []Patch
	// Replacements are written out, or have only the path of one of ReplacementFiles.
	Replacements, ReplacementFiles []*yamltext.Node
	Transformers, Validators       []*yamltext.Node
	Vars                           []string
}

// A Generator makes a ConfigMap or a Secret.
type Generator struct {
	Kind string
	Args *yamltext.Node
	// Each of Files is [KEY=]FILE; see SplitFile.
	Envs, Literals, Files []*yamltext.Node
}

// A Patch is a patch of either kind.
type Patch struct {
	// Entry is the patch's text if Inline is set, and otherwise names its file.
	Entry  *yamltext.Node
	Inline bool
	// Target is nil if the patch names its object itself.
	Target *yamltext.Node
}

// Read reads a kustomization or a component.
func Read(root *yamltext.Node) Steps {
	s := Steps{
		Schema:           named(Field(root, "openapi").Get("path")),
		Resources:        slices.Concat(Items(root, "resources"), Items(root, "bases")),
		Configurations:   Items(root, "configurations"),
		CRDs:             Items(root, "crds"),
		GeneratorPlugins: Items(root, "generators"),
		Components:       Items(root, "components"),
		Patches:          mergePatches(Items(root, "patchesStrategicMerge")),
		Namespace:        Text(root, "namespace"), Prefix: Text(root, "namePrefix"), Suffix: Text(root, "nameSuffix"),
		Transformers: Items(root, "transformers"),
		Validators:   Items(root, "validators"),
	}
	for _, kind := range []string{"ConfigMap", "Secret"} {
		for _, args := range Items(root, kind+"Generator") {
			g := generator(kind, args)
			g.Envs = slices.Concat(g.Envs, named(Field(args, "env")))
			s.Generators = append(s.Generators, g)
		}
	}
	for _, entry := range Items(root, "patches") {
		s.Patches = append(s.Patches, patch(entry, "patch")...)
	}
	for _, entry := range Items(root, "patchesJson6902") {
		s.LatePatches = append(s.LatePatches, patch(entry, "patch")...)
	}
	for _, entry := range Items(root, "vars") {
		s.Vars = append(s.Vars, Text(entry, "name"))
	}
	s.readReplacements(root)
	return s
}

// BuiltinVersion is the apiVersion of the configurations of kustomize's own plugins.
const BuiltinVersion = "builtin"

// IsBuiltin reports whether config is the configuration of one of kustomize's own plugins.
func IsBuiltin(config *yamltext.Node) bool {
	return strings.TrimPrefix(config.Text("apiVersion"), "/") == BuiltinVersion
}

// ReadPlugin reads the configuration of a built-in generator or transformer. Its paths are relative to the kustomization that uses it.
func ReadPlugin(config *yamltext.Node) Steps {
	var s Steps
	switch kind := config.Text("kind"); kind {
	case "ConfigMapGenerator", "SecretGenerator":
		s.Generators = []Generator{generator(strings.TrimSuffix(kind, "Generator"), config)}
	case "PatchTransformer":
		s.Patches = patch(config, "patch")
	case "PatchJson6902Transformer":
		s.Patches = patch(config, "jsonOp")
	case "PatchStrategicMergeTransformer":
		s.Patches = append(mergePatches(Items(config, "paths")), patch(config, "patches")...)
	case "ReplacementTransformer":
		s.readReplacements(config)
	case "ValueAddTransformer":
		s.Configurations = named(Field(config, "targetFilePath"))
	case "PrefixTransformer", "SuffixTransformer", "PrefixSuffixTransformer":
		s.Prefix, s.Suffix = Text(config, "prefix"), Text(config, "suffix")
	case "NamespaceTransformer":
		s.Namespace = config.Text("metadata", "namespace")
	}
	return s
}

// Files returns the entries that name one file, but for a generator's Files.
func (s Steps) Files() []*yamltext.Node {
	files := slices.Concat(s.Schema, s.Configurations, s.CRDs, s.ReplacementFiles, s.patchEntries(false))
	for _, g := range s.Generators {
		files = append(files, g.Envs...)
	}
	return files
}

// Plugins returns the entries for the configurations of plugins.
func (s Steps) Plugins() []*yamltext.Node {
	return slices.Concat(s.GeneratorPlugins, s.Transformers, s.Validators)
}

// Embedded returns the strings that kustomize reads as YAML in their turn. Any other string is data, whatever it looks like.
func (s Steps) Embedded() []*yamltext.Node {
	return append(s.patchEntries(true), slices.DeleteFunc(s.Plugins(), func(entry *yamltext.Node) bool { return !IsInline(entry.Value) })...)
}

func (s Steps) patchEntries(inline bool) (entries []*yamltext.Node) {
	for _, p := range slices.Concat(s.Patches, s.LatePatches) {
		if p.Inline == inline {
			entries = append(entries, p.Entry)
		}
	}
	return entries
}

func (s *Steps) readReplacements(root *yamltext.Node) {
	s.Replacements = Items(root, "replacements")
	for _, entry := range s.Replacements {
		s.ReplacementFiles = append(s.ReplacementFiles, named(Field(entry, "path"))...)
	}
}

func generator(kind string, args *yamltext.Node) Generator {
	return Generator{Kind: kind, Args: args, Envs: Items(args, "envs"), Literals: Items(args, "literals"), Files: Items(args, "files")}
}

// patch reads a map with a target, and either a path or a patch under inlineKey.
func patch(entry *yamltext.Node, inlineKey string) []Patch {
	p := Patch{Entry: Field(entry, "path"), Target: Field(entry, "target")}
	if p.Entry.Text() == "" {
		p.Entry, p.Inline = Field(entry, inlineKey), true
	}
	if p.Entry.Text() == "" {
		return nil
	}
	return []Patch{p}
}

// mergePatches reads a list whose entries are each a path or a patch.
func mergePatches(entries []*yamltext.Node) (patches []Patch) {
	for _, entry := range entries {
		patches = append(patches, Patch{Entry: entry, Inline: IsInline(entry.Value)})
	}
	return patches
}

// named returns an optional path as a list of one, or of none if it is absent or empty.
func named(entry *yamltext.Node) []*yamltext.Node {
	if entry.Text() == "" {
		return nil
	}
	return []*yamltext.Node{entry}
}
