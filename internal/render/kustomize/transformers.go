package kustomize

import (
	"slices"

	"renderplan.dev/renderplan/internal/manifest/fieldpath"
	"renderplan.dev/renderplan/internal/manifest/kustomization"
	"renderplan.dev/renderplan/internal/manifest/sensitive"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
	"renderplan.dev/renderplan/internal/render/restyle"
	"renderplan.dev/renderplan/internal/render/sideeffect"
)

func (s *survey) transformers(sc scope) error {
	if err := each(sc, sc.Patches, s.patch); err != nil {
		return err
	}
	sc.objects.rename(sc.first, sc.Prefix, sc.Suffix, sc.Namespace)
	if err := each(sc, sc.LatePatches, s.patch); err != nil {
		return err
	}
	if err := s.replacements(sc); err != nil {
		return err
	}
	s.declared.Vars = append(s.declared.Vars, sc.Vars...)
	return each(sc, [][]*yamltext.Node{sc.Transformers, sc.Validators}, func(sc scope, entries []*yamltext.Node) error {
		configs, err := s.pluginConfigs(sc, entries)
		for i := 0; i < len(configs) && err == nil; i++ {
			if err = s.configurations(configs[i]); err == nil {
				err = s.transformers(configs[i])
			}
		}
		return err
	})
}

// pluginConfigs returns the configurations that entries name or contain. Their paths are relative to the kustomization.
func (s *survey) pluginConfigs(sc scope, entries []*yamltext.Node) ([]scope, error) {
	var inline, loaded lineage
	for _, entry := range entries {
		if !kustomization.IsInline(entry.Value) {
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
		config.Source, config.Steps = o.Source, kustomization.ReadPlugin(o.Root)
		if !kustomization.IsBuiltin(o.Root) {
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
	for _, entry := range sc.Replacements {
		s.noteReplaced(entry)
	}
	for _, entry := range sc.ReplacementFiles {
		docs, err := s.load(sc, entry)
		if err != nil {
			return err
		}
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
	for _, target := range kustomization.Items(replacement, "targets") {
		for _, text := range kustomization.Items(target, "fieldPaths") {
			path, _ := fieldpath.Parse(text.Value)
			s.declared.Replaced = append(s.declared.Replaced, path)
		}
	}
}

func (s *survey) patch(sc scope, written kustomization.Patch) error {
	read := s.load
	if written.Inline {
		read = s.inline
	}
	docs, err := read(sc, written.Entry)
	if err != nil {
		return err
	}
	for _, doc := range docs {
		if doc.Root.Get(sensitive.SOPSKey, "mac") != nil {
			return undecryptable(sc.Source, written.Entry, "the patch in "+doc.File, "nothing can decrypt it once it is merged into another object: "+
				"move its values into a SOPS-encrypted Secret manifest under resources")
		}
		bodies := []restyle.Source{doc}
		if doc.Root.Kind == yamltext.List {
			err = checkSize(doc, doc.Root)
		} else {
			bodies, err = expandLists(bodies, &s.warnings)
		}
		if err != nil {
			return err
		}
		for _, body := range bodies {
			p := &patch{Patch: sideeffect.Patch{Source: body, Line: body.Offset + body.Root.Style.Line}, target: selectorOf(written.Target), targeted: written.Target != nil}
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
