package helm

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	release "helm.sh/helm/v4/pkg/release/v1"
	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/limit"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
	"renderplan.dev/renderplan/internal/render/restyle"
)

// A document is what `helm template` prints under one "# Source:" line: an object, or a file of CRDs.
type document struct {
	template   string
	kind, name string
	hook       string // the events, with commas between them
	crds       bool
	text       string
}

func join(documents []document) []byte {
	text := []byte{}
	for _, d := range documents {
		text = append(text, d.text...)
	}
	return text
}

// HookAnnotation lists the events at which Helm creates an object.
const HookAnnotation = release.HookAnnotation

// RunsAtInstall reports whether a hook's events include an install or an upgrade. The others are deletion, rollback and test.
func RunsAtInstall(events string) bool {
	installing := []release.HookEvent{release.HookPreInstall, release.HookPostInstall, release.HookPreUpgrade, release.HookPostUpgrade}
	return slices.ContainsFunc(strings.Split(events, ","), func(event string) bool {
		return slices.Contains(installing, release.HookEvent(strings.ToLower(strings.TrimSpace(event))))
	})
}

// read returns the document's objects as kubectl reads them, in the style of the text.
func (d document) read(limits limit.Limits) (objects []*yamltext.Node, warnings []string, err error) {
	parts := kubeyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(d.text)))
	for {
		text, err := parts.Read()
		if errors.Is(err, io.EOF) {
			return objects, warnings, nil
		} else if err != nil {
			return nil, nil, fmt.Errorf("%s: a line that starts with --- has more than a comment after it", d.template)
		}
		root, dropped, err := readAsKubectl(text, limits)
		if err != nil {
			return nil, nil, d.locate(err)
		}
		if root.Kind == yamltext.Null || root.Kind == yamltext.Map && len(root.Fields) == 0 {
			continue
		}
		var keys []string
		for _, key := range dropped {
			keys = append(keys, strconv.Quote(key.Value))
		}
		if keys = slices.Compact(slices.Sorted(slices.Values(keys))); len(keys) > 0 {
			warnings = append(warnings, fmt.Sprintf("%s writes the key %s twice in one map; the last value is used, as by Helm and kubectl", d.template, strings.Join(keys, " and ")))
		}
		for i, object := range manifest.Flatten([]*yamltext.Node{root}) {
			if object != root {
				object.Style.BlankBefore = false
				if i == 0 {
					object.Style.Head = strings.Trim(root.Style.Head+"\n"+object.Style.Head, "\n")
				}
			}
			if lacks := incomplete(object); lacks != "" {
				return nil, nil, fmt.Errorf("%s writes a document that is not a complete manifest: missing %s", d.template, lacks)
			}
			objects = append(objects, object)
		}
	}
}

// readAsKubectl takes the value from kubectl's own parser, and the style from ours, which goes first because it has the limits.
func readAsKubectl(text []byte, limits limit.Limits) (root *yamltext.Node, droppedKeys []*yamltext.Node, err error) {
	styled, droppedKeys, err := yamltext.ParseRepeated(text, limits)
	if err != nil || len(styled) == 0 {
		return &yamltext.Node{}, nil, err
	}
	data, err := yaml.YAMLToJSON(text)
	if err != nil {
		// The parser's message may quote a Secret's value.
		return nil, nil, errors.New("it has a key or a value that JSON cannot hold, such as a null key or .inf")
	}
	if root, err = yamltext.FromJSON(data); err != nil {
		return nil, nil, err
	}
	return root, droppedKeys, restyle.After(root, styled[0])
}

var linePrefix = regexp.MustCompile(`^line (\d+): `)

// locate names the template in a parser's error, and counts the line from the object's start.
func (d document) locate(err error) error {
	const headerLines = 2
	where, message := d.template, err.Error()
	if match := linePrefix.FindStringSubmatch(message); match != nil {
		line, _ := strconv.Atoi(match[1])
		where, message = fmt.Sprintf("%s, line %d of the rendered object", where, max(line-headerLines, 1)), message[len(match[0]):]
	}
	return fault.New(fault.ReasonOf(fault.Default(fault.BuildFailed, err)), "%s: %s", where, message)
}

// incomplete returns the field that an object must have and lacks, or "".
func incomplete(root *yamltext.Node) string {
	switch id := manifest.IDOf(root); {
	case id.Kind == "":
		return "kind"
	case id.Version == "":
		return "apiVersion"
	case id.Name == "":
		return "metadata.name"
	default:
		return ""
	}
}
