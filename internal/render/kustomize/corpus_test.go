package kustomize

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"renderplan.dev/renderplan/internal/base/vfs"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
	"renderplan.dev/renderplan/test/services"
)

func TestCorpus(t *testing.T) {
	dir, targets := services.Corpus(t)
	files := readTree(t, dir)
	var total tally
	for _, target := range targets {
		opts := defaults()
		var read []string
		opts.Edit = func(name string, text []byte) ([]byte, error) {
			read = append(read, name)
			return text, nil
		}
		result := mustBuild(t, files, target, opts)
		rendered := emit(t, result, yamltext.EmitOptions{})
		t.Run(target, func(t *testing.T) {
			wantSameValues(t, "against kustomize", oracleOnDisk(t, filepath.Join(dir, target)), rendered)
			wantSameValues(t, "after a second pass", rendered, secondPass(t, rendered))
			for _, warning := range result.Warnings {
				if !strings.Contains(warning, "is deprecated") {
					t.Errorf("warning: %s", warning)
				}
			}
		})
		for _, name := range read {
			total.addFile(t, name, files[name], result.Objects)
		}
	}
	t.Logf("%d of %d comment lines on surviving fields are kept", total.kept, total.all)
	if total.all == 0 || total.kept*100 < total.all*99 {
		t.Error("that is under 99%")
	}
}

// A tally counts comment lines. It pairs sources with objects by a plain rule of its own, not by the build's.
type tally struct{ kept, all int }

// addFile counts the comments of each manifest or merge patch in a file, against the objects that have or had its kind and name.
func (c *tally) addFile(t *testing.T, name string, text []byte, objects []*manifest.Object) {
	t.Helper()
	docs, err := yamltext.Parse(text, defaults().Limits)
	if err != nil {
		t.Fatal(err)
	}
	c.addUnparsed(t, name, text, docs)
	for _, doc := range slices.Clone(docs) {
		if list := doc.Get("items"); list != nil {
			docs = append(docs, list.Items...)
		}
	}
	for _, doc := range docs {
		id := manifest.IDOf(doc)
		for _, object := range objects {
			named := func(n manifest.Name) bool {
				return n.Name == id.Name && (id.Namespace == "" || n.Namespace == id.Namespace)
			}
			now := object.ID()
			if now.Kind != id.Kind || !named(manifest.Name{Namespace: now.Namespace, Name: now.Name}) && !slices.ContainsFunc(object.Previous, named) {
				continue
			}
			lines := survivingComments(doc, object.Root)
			if len(lines) == 0 {
				continue
			}
			output := emit(t, Result{Objects: []*manifest.Object{object}}, yamltext.EmitOptions{})
			for _, line := range lines {
				c.all++
				before, after, kept := strings.Cut(output, line+"\n")
				if kept {
					c.kept++
					output = before + after
				} else {
					t.Logf("%s: lost %s", vfs.Display(name), line)
				}
			}
		}
	}
}

// addUnparsed counts as lost each comment that another parser finds on a field of the file, and ours nowhere.
func (c *tally) addUnparsed(t *testing.T, name string, text []byte, docs []*yamltext.Node) {
	t.Helper()
	var ours []string
	for _, doc := range docs {
		ours = slices.Concat(ours, commentLines(doc), survivingComments(doc, doc))
	}
	var visit func(*yaml.Node)
	visit = func(n *yaml.Node) {
		for _, child := range n.Content {
			for line := range strings.Lines(child.HeadComment + "\n" + child.LineComment + "\n" + child.FootComment) {
				line = strings.TrimSpace(line)
				if line != "" && !slices.ContainsFunc(ours, func(o string) bool { return strings.TrimSpace(o) == line }) {
					c.all++
					t.Logf("%s: not parsed: %s", vfs.Display(name), line)
				}
			}
			visit(child)
		}
	}
	for decoder, doc := yaml.NewDecoder(bytes.NewReader(text)), new(yaml.Node); decoder.Decode(doc) == nil; {
		visit(doc.Content[0])
	}
}

// survivingComments lists the comment lines on the fields and elements of source that built still has.
func survivingComments(source, built *yamltext.Node) []string {
	var lines []string
	for _, f := range source.Fields {
		if value := built.Get(f.Key.Value); value != nil {
			lines = slices.Concat(lines, commentLines(f.Key), commentLines(f.Value), survivingComments(f.Value, value))
		}
	}
	for i, item := range source.Items {
		at := slices.IndexFunc(built.Items, func(b *yamltext.Node) bool {
			return yamltext.Equal(item, b) || item.Text("name") != "" && item.Text("name") == b.Text("name")
		})
		if at < 0 && len(source.Items) == len(built.Items) {
			at = i
		}
		if at >= 0 {
			lines = slices.Concat(lines, commentLines(item), survivingComments(item, built.Items[at]))
		}
	}
	return lines
}

func commentLines(n *yamltext.Node) []string {
	lines := strings.Split(n.Style.Head+"\n"+n.Style.LineComment+"\n"+n.Style.Foot, "\n")
	return slices.DeleteFunc(lines, func(line string) bool { return line == "" })
}
