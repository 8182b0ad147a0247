package kustomize

import (
	"fmt"

	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/render/restyle"
	"renderplan.dev/renderplan/internal/render/vfs"
	"renderplan.dev/renderplan/internal/yamltext"
)

// manyObjects is where kustomize's quadratic cost reaches seconds.
const manyObjects = 1000

// warnings collects messages, each once, in order.
type warnings struct {
	list []string
	seen map[string]bool
}

func (w *warnings) add(format string, args ...any) {
	message := vfs.Display(fmt.Sprintf(format, args...))
	if w.seen[message] {
		return
	}
	if w.seen == nil {
		w.seen = map[string]bool{}
	}
	w.seen[message] = true
	w.list = append(w.list, message)
}

func (w *warnings) ifLarge(dir string, objects int) {
	if objects > manyObjects {
		w.add("%s has %d objects, and kustomize's time grows with the square of that number: split it into smaller targets", dir, objects)
	}
}

func (w *warnings) ambiguous(id manifest.ID, found []restyle.Ambiguity) {
	for _, a := range found {
		switch {
		case id.IsSecret():
			w.add("%s:%d: YAML readers disagree on the type of a bare value of %s: quote it", a.File, a.Line, id)
		case a.Built.Kind == yamltext.Bool:
			w.add("%s:%d: YAML readers disagree on bare `%s`, which a JSON patch reads as %s: quote it, or write true or false",
				a.File, a.Line, a.Written.Value, a.Built.Value)
		default:
			w.add("%s:%d: YAML readers disagree on bare `%s`, which is rendered as a string: quote it, or write true or false for a boolean",
				a.File, a.Line, a.Written.Value)
		}
	}
}
