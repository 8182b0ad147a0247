package setters

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"renderplan.dev/renderplan/internal/base/limit"
	"renderplan.dev/renderplan/internal/base/vfs"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/kustomization"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// A source is a file, or YAML that a string of a file holds.
type source struct {
	file string
	// patchLine is the line of that string, or 0. Only a literal block has lines of its own in the file.
	patchLine int
	literal   bool
	secret    bool
}

// A field is a value that has a marker, or holds YAML that may have some.
type field struct {
	from   source
	node   *yamltext.Node
	marker marker // or nil
	embeds bool
	secret bool
}

func (f field) line() int {
	if f.from.patchLine > 0 && !f.from.literal {
		return f.from.patchLine
	}
	return f.from.patchLine + f.node.CommentLine()
}

func (f field) embedded() source {
	literal := f.node.Style.Quote == yamltext.Literal && (f.from.patchLine == 0 || f.from.literal)
	return source{file: f.from.file, patchLine: f.line(), literal: literal, secret: f.secret}
}

// show returns a value of f for display.
func (f field) show(n *yamltext.Node) string {
	switch {
	case f.secret:
		return manifest.Hidden
	case n.IsScalar():
		return n.Spelling()
	default:
		return string(n.JSON())
	}
}

func (s source) wrap(err error) error {
	if s.patchLine > 0 {
		return fmt.Errorf("%s:%d: in the inline patch: %w", s.file, s.patchLine, err)
	}
	return fmt.Errorf("%s: %w", s.file, err)
}

// mayHaveMarker is true of all UTF-16 text, which has zero bytes between a marker's letters.
func mayHaveMarker(text []byte) bool {
	return bytes.Contains(text, []byte(kptWord)) || bytes.Contains(text, []byte(fluxWord)) ||
		bytes.HasPrefix(text, []byte("\xff\xfe")) || bytes.HasPrefix(text, []byte("\xfe\xff"))
}

// fields returns the fields of text that concern setters, in order.
func (s source) fields(text []byte, limits limit.Limits) ([]field, error) {
	if !mayHaveMarker(text) {
		return nil, nil
	}
	roots, err := yamltext.Parse(text, limits)
	if err != nil {
		return nil, s.wrap(err)
	}
	f := finder{from: s, embedding: map[*yamltext.Node]bool{}}
	for _, root := range roots {
		for _, n := range s.inlineYAML(root) {
			f.embedding[n] = n.Kind == yamltext.String && mayHaveMarker([]byte(n.Value))
		}
		f.visit(root, s.secret)
	}
	return f.found, nil
}

type finder struct {
	from      source
	embedding map[*yamltext.Node]bool
	found     []field
}

// visit leaves out what aliases repeat: that follows the marker under its anchor.
func (f *finder) visit(n *yamltext.Node, secret bool) {
	if n.Copied() {
		return
	}
	if m := parseMarker(n.Style.LineComment); m != nil || f.embedding[n] {
		f.found = append(f.found, field{from: f.from, node: n, marker: m, embeds: f.embedding[n], secret: secret || containsSecret(n)})
	}
	for _, entry := range n.Fields {
		f.visit(entry.Value, secret || isSecretField(n, entry.Key.Value))
	}
	for _, item := range n.Items {
		f.visit(item, secret)
	}
}

// isSecretField reports whether the field key of parent may have a Secret's values.
func isSecretField(parent *yamltext.Node, key string) bool {
	switch key {
	case "stringData":
		return true
	case "data":
		return parent.Text("kind") == "Secret"
	case "literals":
		return parent.Text("kind") == "SecretGenerator"
	case "secretGenerator":
		return true
	case "items":
		return parent.Text("kind") == "SecretList"
	case "patch", "jsonOp":
		return parent.Text("target", "kind") == "Secret"
	case "value": // of a JSON patch, whose target is named elsewhere
		first, _, _ := strings.Cut(strings.TrimPrefix(parent.Text("path"), "/"), "/")
		return parent.Get("op") != nil && (first == "data" || first == "stringData")
	default:
		return false
	}
}

// containsSecret reports whether a Secret's values may be somewhere under n.
func containsSecret(n *yamltext.Node) bool {
	return slices.ContainsFunc(n.Items, containsSecret) || slices.ContainsFunc(n.Fields, func(f yamltext.Field) bool {
		return isSecretField(n, f.Key.Value) || containsSecret(f.Value)
	})
}

// inlineYAML returns the strings of a document that kustomize reads as YAML in their turn.
func (s source) inlineYAML(root *yamltext.Node) []*yamltext.Node {
	switch {
	case kustomization.IsBuiltin(root):
		return kustomization.ReadPlugin(root).Embedded()
	case s.isKustomization(root):
		return kustomization.Read(root).Embedded()
	default:
		return nil
	}
}

func (s source) isKustomization(root *yamltext.Node) bool {
	if version := root.Text("apiVersion"); version != "" {
		return strings.HasPrefix(version, "kustomize.config.k8s.io/")
	}
	kind := root.Text("kind")
	return kind == "Kustomization" || kind == "Component" || s.patchLine == 0 && vfs.IsKustomization(filepath.ToSlash(s.file))
}
