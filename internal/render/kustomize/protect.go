package kustomize

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/limit"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/kustomization"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

var datePrefix = regexp.MustCompile(`^\d{4}-\d\d?-\d\d?($|[Tt ])`)

// embeddingKeys are the fields of a kustomization or a built-in plugin's configuration that can hold YAML as text.
var embeddingKeys = []string{"patch", "patches", "jsonOp", "paths", "patchesStrategicMerge", "generators", "transformers", "validators"}

// A protector finds, and rewrites, the values of one document that kustomize would damage or fail on.
// A rewritten value means the same, so every patch and replacement acts on it as before.
type protector struct {
	limits limit.Limits
	// operations is set for a JSON patch, embeds for a configuration, and list for a List.
	operations, embeds, list bool
	// manifests is set if the document passes through kustomize's YAML writer.
	manifests bool
	bare      *bareScalars
}

func protectorFor(apiVersion, kind string, operations bool, as dialect, limits limit.Limits) protector {
	return protector{
		limits:     limits,
		operations: operations,
		embeds:     as == kustomizationText || apiVersion == kustomization.BuiltinVersion,
		list:       manifest.IsListKind(kind),
		manifests:  as == manifestText && !operations,
	}
}

func needsProtection(docs []*yamltext.Node, as dialect, limits limit.Limits) bool {
	return slices.ContainsFunc(docs, func(doc *yamltext.Node) bool {
		operations := len(doc.Items) > 0 && doc.Items[0].Text("op") != ""
		return protectorFor(doc.Text("apiVersion"), doc.Text("kind"), operations, as, limits).isFragile(doc, "", "")
	})
}

// isFragile searches n, which lies under the field key, which lies under the document's field section.
func (p protector) isFragile(n *yamltext.Node, section, key string) bool {
	switch n.Kind {
	case yamltext.Map:
		return slices.ContainsFunc(n.Fields, func(f yamltext.Field) bool {
			return p.manifests && f.Key.Kind != yamltext.String || p.isFragile(f.Key, "", "") ||
				p.isFragile(f.Value, cmp.Or(section, f.Key.Value), f.Key.Value)
		})
	case yamltext.List:
		return slices.ContainsFunc(n.Items, func(item *yamltext.Node) bool { return p.isFragile(item, section, key) })
	case yamltext.Int:
		return p.operations && isWideInteger(n.Value)
	case yamltext.String:
		return p.manifests && n.Style.Quote == yamltext.Folded ||
			p.list && n.Style.Quote == yamltext.Plain && datePrefix.MatchString(n.Value) ||
			p.embedded(n.Value, section, key) != nil
	default:
		return false
	}
}

// embedded returns the protected form of an inline patch or configuration, or nil if it needs none.
func (p protector) embedded(text, section, key string) []byte {
	if !p.embeds || !slices.Contains(embeddingKeys, key) {
		return nil
	}
	if key == "patch" && section != "patchesJson6902" {
		text = strings.TrimSpace(text)
	}
	// The survey reports an error in the text, with its place.
	if inner, err := parse([]byte(text), manifestText, p.limits); err == nil && inner.protected {
		return inner.served
	}
	return nil
}

// protect writes text anew, with every fragile value in a form that survives kustomize.
func protect(text []byte, as dialect, limits limit.Limits) ([]byte, error) {
	var out bytes.Buffer
	decoder, encoder := yaml.NewDecoder(bytes.NewReader(text)), yaml.NewEncoder(&out)
	bare := &bareScalars{mark: fmt.Sprintf("bare%x", sha256.Sum256(text))[:20]}
	for {
		var doc yaml.Node
		if err := decoder.Decode(&doc); errors.Is(err, io.EOF) {
			err = encoder.Close()
			return bare.restore(out.Bytes()), err
		} else if err != nil {
			return nil, err
		}
		root := doc.Content[0]
		if root.Kind == yaml.ScalarNode {
			continue
		}
		operations := root.Kind == yaml.SequenceNode && len(root.Content) > 0 && fieldText(root.Content[0], "op") != ""
		p := protectorFor(fieldText(root, "apiVersion"), fieldText(root, "kind"), operations, as, limits)
		p.bare = bare
		p.rewrite(root, "", "")
		if err := encoder.Encode(root); err != nil {
			return nil, err
		}
	}
}

func (p protector) rewrite(n *yaml.Node, section, key string) {
	n.HeadComment, n.LineComment, n.FootComment = schemaHint(n.HeadComment), schemaHint(n.LineComment), ""
	if p.operations {
		// kustomize would take a list in brackets for JSON.
		n.Style &^= yaml.FlowStyle
	}
	switch n.Kind {
	case yaml.MappingNode:
		for name, value := range entries(n) {
			p.rewrite(name, "", "")
			if p.manifests {
				quoteKey(name)
			}
			p.rewrite(value, cmp.Or(section, name.Value), name.Value)
			p.setAside(value)
		}
	case yaml.SequenceNode:
		for _, item := range n.Content {
			p.rewrite(item, section, key)
			p.setAside(item)
		}
	case yaml.ScalarNode:
		p.rewriteScalar(n, section, key)
	default:
	}
}

func (p protector) rewriteScalar(n *yaml.Node, section, key string) {
	if inner := p.embedded(n.Value, section, key); inner != nil {
		n.Value, n.Style = string(inner), yaml.DoubleQuotedStyle
	}
	switch {
	case n.Style&(yaml.FoldedStyle|yaml.LiteralStyle) != 0 || strings.ContainsAny(n.Value, "\n"+unicodeBreaks):
		n.Style = yaml.DoubleQuotedStyle
	case p.list && n.Tag == "!!timestamp":
		// A tag, not quotes: a patch's value inherits quotes, and would become a string.
		n.Tag, n.Style = "!!str", yaml.TaggedStyle
	case p.operations:
		maskWideInteger(n)
	}
}

// bareScalars takes unquoted values past the YAML writer, which would quote some of them, such as an absent
// value in brackets. Quotes matter to kustomize: they make a null a string, and a patch's value inherits them.
type bareScalars struct {
	// mark surrounds the index of a value. It is made of the text's hash, so the text does not contain it.
	mark   string
	values []string
}

func (p protector) setAside(n *yaml.Node) {
	if b := p.bare; n.Kind == yaml.ScalarNode && n.Style == 0 && !p.operations {
		b.values = append(b.values, n.Value)
		n.Tag, n.Value = "", b.mark+strconv.Itoa(len(b.values)-1)+b.mark
	}
}

func (b *bareScalars) restore(text []byte) []byte {
	pieces := bytes.Split(text, []byte(b.mark))
	for i := 1; i < len(pieces); i += 2 {
		index, _ := strconv.Atoi(string(pieces[i])) // setAside wrote it
		pieces[i] = []byte(b.values[index])
	}
	return bytes.Join(pieces, nil)
}

// checkProtected reads a protected text back, and fails if a manifest in it has another value than in docs.
// A JSON patch or a configuration is meant to differ, by its masks and its embedded texts.
func checkProtected(docs []*yamltext.Node, protected []byte, limits limit.Limits) error {
	back, err := yamltext.Parse(protected, limits)
	if err != nil {
		return fault.New(fault.InternalError, "the text prepared for kustomize cannot be read back: %v", err)
	}
	manifests := func(docs []*yamltext.Node) []*yamltext.Node {
		return slices.DeleteFunc(slices.Clone(docs), func(doc *yamltext.Node) bool {
			return doc.Text("kind") == "" || doc.Text("apiVersion") == kustomization.BuiltinVersion
		})
	}
	if !slices.EqualFunc(manifests(docs), manifests(back), yamltext.Equal) {
		return fault.New(fault.InternalError, "preparing the text for kustomize changed a value")
	}
	return nil
}

// quoteKey makes a key the string that kubectl reads it as.
func quoteKey(key *yaml.Node) {
	if key.Kind != yaml.ScalarNode || key.Tag == "!!str" || key.Tag == yamlMergeTag {
		return
	}
	if value, err := yamltext.FromYAML(key); err == nil && value.Kind != yamltext.Null {
		key.Value = value.Value
	}
	key.Tag, key.Style = "!!str", yaml.DoubleQuotedStyle
}

// schemaHint keeps the one kind of comment that kustomize acts on: a field's OpenAPI schema, as JSON.
func schemaHint(comment string) string {
	if strings.Contains(comment, `"x-kubernetes-`) || strings.Contains(comment, `"$ref"`) {
		return comment
	}
	return ""
}

// entries yields the keys and values of a mapping.
func entries(n *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		for i := 0; n.Kind == yaml.MappingNode && i+1 < len(n.Content); i += 2 {
			if !yield(n.Content[i], n.Content[i+1]) {
				return
			}
		}
	}
}

func fieldText(n *yaml.Node, key string) string {
	for name, value := range entries(n) {
		if name.Value == key {
			return value.Value
		}
	}
	return ""
}
