package kustomize

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/manifest/kustomization"
	"renderplan.dev/renderplan/internal/manifest/sensitive"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
	"renderplan.dev/renderplan/internal/render/restyle"
	"renderplan.dev/renderplan/internal/render/sideeffect"
)

func (s *survey) generators(sc scope) error {
	configs, err := s.pluginConfigs(sc, sc.GeneratorPlugins)
	if err != nil {
		return err
	}
	for _, sc := range append([]scope{sc}, configs...) {
		if err := each(sc, sc.Generators, s.generator); err != nil {
			return err
		}
	}
	return nil
}

// generator surveys a generator's inputs, and sketches its object as an author would have written it.
func (s *survey) generator(sc scope, written kustomization.Generator) error {
	kind, args := written.Kind, written.Args
	g := generated{survey: s, scope: sc, secret: kind == "Secret"}
	for _, step := range []struct {
		entries []*yamltext.Node
		add     func(*yamltext.Node) error
	}{{written.Envs, g.addEnvFile}, {written.Literals, g.addLiteral}, {written.Files, g.addFile}} {
		for _, entry := range step.entries {
			if err := step.add(entry); err != nil {
				return err
			}
		}
	}
	if err := checkSize(sc.Source, &yamltext.Node{Kind: yamltext.Map, Fields: g.data, Style: args.Style}); err != nil {
		return err
	}
	source := restyle.Source{File: sc.File, Root: g.sketch(kind, args)}
	secretType := kustomization.Text(args, "type")
	if behavior := kustomization.Text(args, "behavior"); behavior == "merge" || behavior == "replace" {
		s.addPatch(sc, &patch{Patch: sideeffect.Patch{Source: source, Line: sc.Offset + args.Style.Line, Behavior: behavior}, secretType: secretType})
	} else {
		o := sc.objects.add(source)
		o.generated, o.secretType = true, secretType
	}
	return nil
}

// lostType warns if a merging generator that names no type has made a Secret of another type Opaque.
func (p *product) lostType() []string {
	const opaque = "Opaque"
	if !p.ID().IsSecret() || p.Root.Text("type") != opaque {
		return nil
	}
	had := cmp.Or(p.origin.secretType, p.origin.Root.Text("type"), opaque)
	var lost []string
	for _, u := range p.origin.patches {
		switch {
		case !u.mayName(p.identities):
		case u.Behavior == "":
			written, writes := u.writtenType()
			if first, last := u.selects(p.origin.Root), u.selects(p.Root); writes && (first || last) {
				// After a patch that may not have applied, no type is known to be lost.
				had, lost = opaque, nil
				if first == last && u.surelyNames(p.origin.id, p.ID()) {
					had = cmp.Or(written, opaque)
				}
			}
		case u.Behavior != "merge" || u.secretType != "":
			had, lost = cmp.Or(u.secretType, opaque), nil
		case had != opaque:
			had, lost = opaque, []string{fmt.Sprintf("%s:%d: %s: type becomes Opaque, as this generator merges without naming one: repeat the Secret's type in it", u.File, u.Line, p.ID())}
		}
	}
	return lost
}

// writtenType returns what a merge patch or a JSON patch writes to the field type. It is "" for a removal or a copy.
func (p *patch) writtenType() (written string, writes bool) {
	if n := p.Root.Get("type"); n != nil {
		return n.Text(), true
	}
	for _, operation := range p.Root.Items {
		if operation.Text("path") == "/type" && operation.Text("op") != "test" {
			written, writes = operation.Text("value"), true
		}
	}
	return written, writes
}

// generated collects the keys of one generator's object, in the order in which they are written.
type generated struct {
	survey *survey
	scope  scope
	secret bool
	data   []yamltext.Field
}

func (g *generated) add(key, value string) yamltext.Field {
	if g.secret {
		g.survey.secrets.add(value)
		value = ""
	}
	f := yamltext.Field{Key: yamltext.NewString(key), Value: yamltext.NewString(value)}
	g.data = append(g.data, f)
	return f
}

// isSOPSFile looks past a byte-order mark and UTF-16.
func isSOPSFile(data []byte) bool {
	text, _ := cleanText(data)
	return sensitive.IsSOPSFile(text)
}

// undecryptable refuses a file that would reach the cluster as ciphertext.
func undecryptable(source restyle.Source, entry *yamltext.Node, file, why string) error {
	return fault.New(fault.SecretRefused, "%w", errorAt(source, entry, "%s is encrypted with SOPS, and %s", file, why))
}

func (g *generated) addEnvFile(entry *yamltext.Node) error {
	file, data, err := g.survey.loadBytes(g.scope, entry, entry.Value)
	if err != nil {
		return err
	}
	if isSOPSFile(data) {
		return undecryptable(g.scope.Source, entry, file, "nothing can decrypt it once a generator has split it into keys: "+
			"list a SOPS-encrypted Secret manifest under resources, or name whole files under a secretGenerator's files")
	}
	if data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data); err != nil {
		return g.scope.at(entry, "reading %s: %w", file, err)
	}
	for i, line := range strings.Split(string(data), "\n") {
		switch {
		case !utf8.ValidString(line):
			return fmt.Errorf("%s:%d: this line is not valid UTF-8", file, i+1)
		case strings.Contains(strings.TrimRight(line, "\r"), "\r"):
			return fmt.Errorf("%s:%d: this line holds a carriage return, which kustomize does not take for a line end: save the file with LF or CRLF", file, i+1)
		case len(line) >= bufio.MaxScanTokenSize:
			return fmt.Errorf("%s:%d: kustomize silently drops a line of 64 KiB and all after it: list the value under files instead", file, i+1)
		}
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			key, value, _ := strings.Cut(line, "=")
			g.add(key, value)
		}
	}
	g.survey.serve(file, data)
	return nil
}

func (g *generated) addLiteral(entry *yamltext.Node) error {
	key, value, paired := strings.Cut(entry.Value, "=")
	if !paired || key == "" {
		return g.scope.at(entry, "a literal must be one string of the form key=value")
	}
	if len(value) >= 2 && value[0] == value[len(value)-1] && strings.ContainsRune(`"'`, rune(value[0])) {
		value = value[1 : len(value)-1]
	}
	g.comment(g.add(key, value), entry)
	return nil
}

func (g *generated) addFile(entry *yamltext.Node) error {
	key, name, named := kustomization.SplitFile(entry.Value)
	file, data, err := g.survey.loadBytes(g.scope, entry, name)
	// The missing path may be the value of a literal that strayed into files.
	if named && g.secret && errors.Is(err, errAbsent) {
		return g.scope.at(entry, "the file for the key %s %w", key, errAbsent)
	}
	if err != nil {
		return err
	}
	switch {
	case !isSOPSFile(data):
	case !g.secret:
		return undecryptable(g.scope.Source, entry, file, "Flux decrypts such a file only in a Secret: use a secretGenerator")
	case !sensitive.FluxDecrypts(data):
		return undecryptable(g.scope.Source, entry, file, "was reformatted or saved in another encoding since, so Flux would not decrypt it: encrypt it again")
	}
	g.survey.serve(file, data)
	g.comment(g.add(key, string(data)), entry)
	return nil
}

// comment carries an entry's comments to its field. A Secret's stay behind, as they may hold an old value.
func (g *generated) comment(f yamltext.Field, entry *yamltext.Node) {
	if !g.secret {
		f.Key.Style.Head, f.Key.Style.BlankBefore = entry.Style.Head, entry.Style.BlankBefore
		f.Value.Style.LineComment = entry.Style.LineComment
	}
}

func (g *generated) sketch(kind string, args *yamltext.Node) *yamltext.Node {
	metadata := &yamltext.Node{Kind: yamltext.Map}
	for _, key := range []string{"name", "namespace"} {
		metadata.Set(key, yamltext.NewString(cmp.Or(kustomization.Text(args, key), args.Text("metadata", key))))
	}
	data := &yamltext.Node{Kind: yamltext.Map, Fields: g.data}
	root := &yamltext.Node{Kind: yamltext.Map}
	root.Set("apiVersion", yamltext.NewString("v1"))
	root.Set("kind", yamltext.NewString(kind))
	root.Set("metadata", metadata)
	root.Set("type", yamltext.NewString(""))
	root.Set("data", data)
	root.Set("binaryData", data)
	return root
}
