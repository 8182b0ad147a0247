package render

import (
	"strings"

	"renderplan.dev/renderplan/internal/base/vfs"
	"renderplan.dev/renderplan/internal/transform/setters"
)

// markedFS applies setters to the repository's own files. It edits a
// kustomization as it is read. Any other file may be a generator's input, so
// the stage that knows its role calls edit.
type markedFS struct {
	vfs.FS
	marks *setters.Applier
}

func (m *markedFS) ReadFile(name string) ([]byte, error) {
	text, err := m.FS.ReadFile(name)
	if err != nil || !vfs.IsKustomization(name) {
		return text, err
	}
	return m.edit(name, text)
}

func (m *markedFS) edit(name string, text []byte) ([]byte, error) {
	relative, own := strings.CutPrefix(name, vfs.Source+"/")
	if !own {
		return text, nil
	}
	return m.marks.Apply(relative, text)
}
