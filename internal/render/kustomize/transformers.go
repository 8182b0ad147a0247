package kustomize

import (
	"slices"

	"renderplan.dev/renderplan/internal/manifest/fieldpath"
	"renderplan.dev/renderplan/internal/manifest/sensitive"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
	"renderplan.dev/renderplan/internal/render/restyle"
	"renderplan.dev/renderplan/internal/render/sideeffect"
)

// builtinVersion is the apiVersion of the configurations of kustomize's own plugins.
const builtinVersion = "builtin"

func (s *survey) transformers(sc scope) error {
	if err := s.mergePatches(sc, items(sc.Root, "patchesStrategicMerge")); err != nil {
		return err
	}
	if err := s.patchEntries(sc, "patches"); err != nil {
		return err
	}
	sc.objects.rename(sc.first, settingText(sc.Root, "namePrefix"), settingText(sc.Root, "nameSuffix"), settingText(sc.Root, "namespace"))
	if err := s.patchEntries(sc, "patchesJson6902"); err != nil {
		return err
	}
	for _, entry := range items(sc.Root, "vars") {
		s.declared.Vars = append(s.declared.Vars, settingText(entry, "name"))
	}
	if err := s.replacements(sc); err != nil {
		return err
	}
	for _, key := range []string{"transformers", "validators"} {
		configs, err := s.pluginConfigs(sc, key)
		if err != nil {
			return err
		}
		for _, config := range configs {
			if err := s.transformer(config); err != nil {
				return err
			}
		}
	}
	return nil
}

// transformer surveys the files and patches that a built-in transformer's configuration names.
func (s *survey) transformer(sc scope) error {
	switch sc.Root.Text("kind") {
	case "PatchTransformer":
		return s.patchEntry(sc, sc.Root, "patch")
	case "PatchJson6902Transformer":
		return s.patchEntry(sc, sc.Root, "jsonOp")
	case "PatchStrategicMergeTransformer":
		if err := s.mergePatches(sc, items(sc.Root, "paths")); err != nil {
			return err
		}
		return s.patchEntry(sc, sc.Root, "patches")
	case "ReplacementTransformer":
		return s.replacements(sc)
	case "ValueAddTransformer":
		_, err := s.loadIfNamed(sc, setting(sc.Root, "targetFilePath"))
		return err
	case "PrefixTransformer", "SuffixTransformer", "PrefixSuffixTransformer":
		sc.objects.rename(sc.first, settingText(sc.Root, "prefix"), settingText(sc.Root, "suffix"), "")
	case "NamespaceTransformer":
		sc.objects.rename(sc.first, "", "", sc.Root.Text("metadata", "namespace"))
	}
	return nil
}

// pluginConfigs returns the configurations that the kustomization lists under key. Their paths are relative to the kustomization.
func (s *survey) pluginConfigs(sc scope, key string) ([]scope, error) {
	var inline, loaded lineage
	for _, entry := range items(sc.Root, key) {
		if !isInline(entry) {
			if err := s.resource(sc, entry, &loaded); err != nil {
				return nil, err
			}
			continue
		}
		docs, err := s.inline(sc, entry)
		if err != nil {
			return nil, err
		}
		if err := s.addObjects(docs, &inline); err != nil {
			return nil, err
		}
	}
	var configs []scope
	for _, o := range slices.Concat(inline.origins, loaded.origins) {
		config := sc
		config.Source = o.Source
		if o.id.Group != "" || o.id.Version != builtinVersion {
			return nil, config.at(o.Root, "%s is an exec or container plugin, and those are off: only kustomize's built-in generators and transformers run", o.Root.Text("kind"))
		}
		if o.Root.Get(sensitive.SOPSKey, "mac") != nil {
			return nil, undecryptable(o.Source, o.Root, "this "+o.id.Kind, "kustomize would use its ciphertext as values: "+
				"list a SOPS-encrypted Secret manifest under resources")
		}
		configs = append(configs, config)
	}
	return configs, nil
}

func (s *survey) replacements(sc scope) error {
	for _, entry := range items(sc.Root, "replacements") {
		docs, err := s.loadIfNamed(sc, setting(entry, "path"))
		if err != nil {
			return err
		}
		s.noteReplaced(entry)
		for _, doc := range docs {
			s.noteReplaced(doc.Root)
		}
	}
	return nil
}

// noteReplaced records the fields that a replacement, or a list of them, writes to. A path that cannot be read stands for all.
func (s *survey) noteReplaced(replacement *yamltext.Node) {
	for _, item := range replacement.Items {
		s.noteReplaced(item)
	}
	for _, target := range items(replacement, "targets") {
		for _, text := range items(target, "fieldPaths") {
			path, _ := fieldpath.Parse(text.Value)
			s.declared.Replaced = append(s.declared.Replaced, path)
		}
	}
}

func (s *survey) loadIfNamed(sc scope, name *yamltext.Node) ([]restyle.Source, error) {
	if name.Text() == "" {
		return nil, nil
	}
	return s.load(sc, name)
}

func (s *survey) patchEntries(sc scope, key string) error {
	for _, entry := range items(sc.Root, key) {
		if err := s.patchEntry(sc, entry, "patch"); err != nil {
			return err
		}
	}
	return nil
}

// mergePatches surveys a list whose entries are each a path or a patch.
func (s *survey) mergePatches(sc scope, list []*yamltext.Node) error {
	for _, entry := range list {
		read := s.load
		if isInline(entry) {
			read = s.inline
		}
		if err := s.addPatches(sc, entry, read, nil); err != nil {
			return err
		}
	}
	return nil
}

// patchEntry surveys a map with a target, and either a path or a patch under inlineKey.
func (s *survey) patchEntry(sc scope, entry *yamltext.Node, inlineKey string) error {
	target := setting(entry, "target")
	if file := setting(entry, "path"); file.Text() != "" {
		return s.addPatches(sc, file, s.load, target)
	}
	if text := setting(entry, inlineKey); text.Text() != "" {
		return s.addPatches(sc, text, s.inline, target)
	}
	return nil
}

func (s *survey) addPatches(sc scope, entry *yamltext.Node, read func(scope, *yamltext.Node) ([]restyle.Source, error), target *yamltext.Node) error {
	docs, err := read(sc, entry)
	if err != nil {
		return err
	}
	for _, doc := range docs {
		if doc.Root.Get(sensitive.SOPSKey, "mac") != nil {
			return undecryptable(sc.Source, entry, "the patch in "+doc.File, "nothing can decrypt it once it is merged into another object: "+
				"move its values into a SOPS-encrypted Secret manifest under resources")
		}
		bodies := []restyle.Source{doc}
		if doc.Root.Kind != yamltext.List {
			if bodies, err = expandLists(bodies, &s.warnings); err != nil {
				return err
			}
		}
		for _, body := range bodies {
			p := &patch{Patch: sideeffect.Patch{Source: body, Line: body.Offset + body.Root.Style.Line}, target: selectorOf(target)}
			s.secrets.addPatch(p)
			s.addPatch(sc, p)
		}
	}
	return nil
}

func (s *survey) addPatch(sc scope, p *patch) {
	p.dir = sc.dir
	s.patches = append(s.patches, p)
	for _, o := range sc.objects.origins[sc.first:] {
		o.patches = append(o.patches, use{patch: p, name: o.expected})
	}
}
