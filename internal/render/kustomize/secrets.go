package kustomize

import (
	"cmp"
	"encoding/base64"
	"regexp"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/kustomize/kyaml/resid"

	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// quotations match each way in which kustomize and its parsers quote their input, with what stays of it.
var quotations = sync.OnceValue(func() []quotation {
	rule := func(pattern, kept string) quotation { return quotation{regexp.MustCompile(pattern), kept} }
	return []quotation{
		rule("(?s) with config: `\n.*\n`: ", ": "),
		rule(`\[patch: "(?:[^"\\]|\\.)*"\]`, "an inline patch"),
		rule(`(?s)(literal sources) \[.*\]: `, "$1: "),
		rule(`(?s)(invalid literal source|invalid document separator|invalid utf8 bytes|in object|invalid map key|nodes unequal|out of bounds for value).*`, "$1 "+manifest.Hidden),
		rule(`(?s)(expected 1 resource, found \d+) in .*`, "$1"),
		rule(`(?s)(must specify a target for patch|patch appears to be empty|decoding|merging config|merging CRDs) [^\n]*?((?:: [^:]*)?)$`, "$1$2"),
		rule(`(?s)(generator) &?\{.*\}: `, "$1: "),
		rule(`id resid\.ResId\{.*Kind:"(\w+)".*Name:"([^"]*)", Namespace:"[^"]*"\}`, "$1 $2"),
		rule(`(?s)[,:]? (?:node contents|value|for the following resource):\s*[{\n].*`, ""),
		rule("(!!\\w+) `[^`]*`", "$1"),
		rule(`(anchor) '[^']*'`, "$1"),
		rule(`(?s)(?: in)?\n(?:[^\n]*\n)*?(?:apiVersion|kind|patch|path|metadata): .*`, ""),
	}
})

type quotation struct {
	pattern *regexp.Regexp
	kept    string
}

// withoutQuotations cuts quoted files, objects and values out of a message, whether or not they are secret.
func withoutQuotations(message string) string {
	for _, q := range quotations() {
		message = q.pattern.ReplaceAllString(message, q.kept)
	}
	return message
}

// secrets holds every value that may belong to a Secret, against a quotation of a form that is not known.
type secrets struct {
	values []string
}

func (s *secrets) add(value string) { s.values = append(s.values, value) }

func (s *secrets) addAll(root *yamltext.Node) {
	root.WalkValues(func(n *yamltext.Node) { s.add(n.Value) })
}

func (s *secrets) addManifest(root *yamltext.Node) {
	if root.Text("kind") == "Secret" {
		s.addData(root)
	}
}

func (s *secrets) addData(root *yamltext.Node) {
	s.addAll(root.Get("data"))
	s.addAll(root.Get("stringData"))
}

func (s *secrets) addPatch(p *patch) {
	if p.target == nil {
		s.addManifest(p.Root)
	} else if p.target.patterns.MatchGvk(resid.Gvk{Version: "v1", Kind: "Secret"}) {
		s.addData(p.Root)
		for _, operation := range p.Root.Items {
			s.addAll(operation.Get("value"))
		}
	}
}

// Hiding every occurrence of a shorter text would shred the message, and so give the text away.
const shortestSecret, shortestWord = 4, 8

// redact removes quotations from message, and then each line and long word of a secret, plain or in base64.
func (s *secrets) redact(message string) string {
	message = withoutQuotations(message)
	var pieces []string
	for _, value := range s.values {
		decoded, _ := base64.StdEncoding.DecodeString(value)
		for _, form := range []string{value, string(decoded), base64.StdEncoding.EncodeToString([]byte(value))} {
			pieces = appendFound(pieces, message, strings.Split(form, "\n"), shortestSecret)
			pieces = appendFound(pieces, message, strings.FieldsFunc(form, isSeparator), shortestWord)
		}
	}
	slices.SortFunc(pieces, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for _, piece := range pieces {
		message = strings.ReplaceAll(message, piece, manifest.Hidden)
	}
	return message
}

func appendFound(pieces []string, message string, candidates []string, shortest int) []string {
	for _, candidate := range candidates {
		if candidate = strings.TrimSpace(candidate); len(candidate) >= shortest && strings.Contains(message, candidate) {
			pieces = append(pieces, candidate)
		}
	}
	return pieces
}

// isSeparator reports whether a quoting or a line fold could change the text at r.
func isSeparator(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`"'\<>&=:,`, r) }
