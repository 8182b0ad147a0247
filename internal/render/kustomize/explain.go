package kustomize

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
	"renderplan.dev/renderplan/internal/render/restyle"
)

var (
	// descent matches what kustomize puts before an error for each directory on the way to it.
	descent = regexp.MustCompile(`^(?:accumulating (?:resources|components): |loading generator plugins: |accumulation err='[^\n]*?must resolve to a file': ` +
		`|(?:recursed accumulation of|couldn't make target for) path '([^\n]*?)': |recursed merging from path '[^\n]*?': )`)
	// secondTry matches the error of a file, with that of kustomize's attempt to read it as a directory.
	secondTry    = regexp.MustCompile(`(?s)^accumulation err='(.*)': must build at directory: .*$`)
	objectID     = regexp.MustCompile(`(?:registered id:|of object) (\w+)\.[^/ ]+/(\S+)\.[^. ]+`)
	unknownField = regexp.MustCompile(`unknown field "([^"]+)"`)
)

// explain turns an error of kustomize's into one that names its place and holds no secret.
func (s *survey) explain(err error) error {
	if errors.As(err, new(crash)) {
		for _, doc := range s.documents {
			if cause := crashCause(doc, doc.Root, ""); cause != nil {
				return cause
			}
		}
		return fmt.Errorf("%s: kustomize crashed on this input: %s", s.kustomizations[s.top], s.secrets.redact(err.Error()))
	}
	dir, message := innermost(s.top, err.Error())
	if strings.Contains(message, "missing metadata.name") {
		if cause := s.nameRemoval(); cause != nil {
			return cause
		}
	}
	message = strings.Join(strings.Fields(s.secrets.redact(message)), " ")
	return fmt.Errorf("%s: %s%s", s.locationOf(dir, message), strings.TrimSuffix(message, ":"), s.whereWritten(message))
}

// needsName is the advice for an object that is to have only a generateName.
const needsName = "kustomize needs a name for every object, and generateName will not do: give it a name, or move it to a plain target"

// nameRemoval finds the operation of a JSON patch that leaves an object without a name.
func (s *survey) nameRemoval() error {
	for _, p := range s.patches {
		for _, operation := range p.Root.Items {
			if op := operation.Text("op"); op == "move" && operation.Text("from") == "/metadata/name" || op == "remove" && operation.Text("path") == "/metadata/name" {
				return errorAt(p.Source, operation, "this patch removes metadata.name, but %s", needsName)
			}
		}
	}
	return nil
}

// whereWritten lists the manifests that have the kind and name of the object that a message is about.
func (s *survey) whereWritten(message string) string {
	match := objectID.FindStringSubmatch(message)
	if match == nil {
		return ""
	}
	var locations []string
	for _, doc := range s.documents {
		location := fmt.Sprintf("%s:%d", doc.File, doc.Offset+doc.Root.Style.Line)
		if id := manifest.IDOf(doc.Root); id.Kind != match[1] || id.Name != match[2] || slices.Contains(locations, location) {
			continue
		}
		if !slices.ContainsFunc(s.patches, func(p *patch) bool { return p.Root == doc.Root }) {
			locations = append(locations, location)
		}
	}
	if len(locations) == 0 {
		return ""
	}
	return " (see " + strings.Join(locations[:min(len(locations), 4)], ", ") + ")"
}

// innermost returns the directory in which an error arose, and the error without the way there.
func innermost(dir, message string) (string, string) {
	for {
		if quoted, ok := strings.CutPrefix(message, "accumulateDirectory: "); ok {
			if message, _ = strconv.Unquote(quoted); message == "" {
				return dir, "a component failed"
			}
		}
		match := descent.FindStringSubmatch(message)
		if match == nil {
			return dir, secondTry.ReplaceAllString(message, "$1")
		}
		if match[1] != "" {
			dir = filepath.ToSlash(match[1])
		}
		message = message[len(match[0]):]
	}
}

// locationOf finds the file, and if it can the line, that a message from the kustomization in dir is about.
func (s *survey) locationOf(dir, message string) string {
	file := cmp.Or(s.kustomizations[dir], dir)
	if match := unknownField.FindStringSubmatch(message); match != nil {
		for _, doc := range s.documents {
			if line := lineOfKey(doc.Root, match[1]); doc.File == file && line > 0 {
				return fmt.Sprintf("%s:%d", file, doc.Offset+line)
			}
		}
	}
	for _, p := range s.patches {
		if line := p.lineBlamedBy(message); line > 0 && p.dir == dir {
			return fmt.Sprintf("%s:%d", p.File, line)
		}
	}
	return file
}

func lineOfKey(n *yamltext.Node, key string) int {
	if at := n.Index(key); at >= 0 {
		return n.Fields[at].Key.Style.Line
	}
	for child := range children(n) {
		if line := lineOfKey(child, key); line > 0 {
			return line
		}
	}
	return 0
}

// lineBlamedBy returns the line of the patch, or of its operation, that message names, or 0.
func (p *patch) lineBlamedBy(message string) int {
	tokens := strings.FieldsFunc(message, func(r rune) bool { return strings.ContainsRune(` ":`, r) })
	for _, operation := range p.Root.Items {
		if path := operation.Text("path"); path != "" && slices.Contains(tokens, path) {
			return p.Offset + operation.Style.Line
		}
	}
	id := manifest.IDOf(p.Root)
	unmatched := strings.Contains(message, "matches for") && strings.Contains(message, "/"+id.Name+".")
	unmerged := strings.Contains(message, "cannot merge or replace") && strings.Contains(message, " "+id.Name+" does not exist")
	if id.Name != "" && p.target == nil && strings.Contains(message, id.Kind) && (unmatched || unmerged) {
		return p.Line
	}
	return 0
}

// crashCause searches n, the value of the field key, for an input that is known to crash kustomize.
func crashCause(doc restyle.Source, n *yamltext.Node, key string) error {
	isNull := func(item *yamltext.Node) bool { return item.Kind == yamltext.Null }
	switch {
	case key == "metadata" && strings.Contains(n.Text("name")+n.Text("namespace"), ","):
		return errorAt(doc, n, "kustomize cannot rename or patch an object whose name has a comma")
	case slices.Contains([]string{"namespace", "namePrefix", "nameSuffix"}, key) && strings.Contains(n.Value, ","):
		return errorAt(doc, n, "%s cannot have a comma", key)
	case (key == "annotations" || key == "labels") && len(n.Items) > 0 && n.Items[0].IsScalar():
		return errorAt(doc, n, "%s must be a map, not a list", key)
	case (key == "targets" || key == "reject") && slices.ContainsFunc(n.Items, isNull):
		return errorAt(doc, n, "%s has an empty entry: fill it or remove it", key)
	case (key == "data" || key == "binaryData" || key == "stringData") && n.Get("") != nil:
		return errorAt(doc, n, "%s has an empty key: name it or remove it", key)
	}
	for child, key := range children(n) {
		if err := crashCause(doc, child, key); err != nil {
			return err
		}
	}
	return nil
}

// children yields the values of a map with their keys, and the elements of a list with none.
func children(n *yamltext.Node) iter.Seq2[*yamltext.Node, string] {
	return func(yield func(*yamltext.Node, string) bool) {
		for _, f := range n.Fields {
			if !yield(f.Value, f.Key.Value) {
				return
			}
		}
		for _, item := range n.Items {
			if !yield(item, "") {
				return
			}
		}
	}
}
