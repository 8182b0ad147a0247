package render

import (
	"slices"

	"renderplan.dev/renderplan/internal/base/vfs"
	"renderplan.dev/renderplan/internal/render/expand"
)

// expansions are the file systems of one job. An Application with several sources has several.
type expansions struct {
	create func(files vfs.FS, unrestricted bool) *expand.FS
	all    []*expand.FS
	// replay has the file systems that a second pass has yet to ask for.
	replay []*expand.FS
}

// over returns the next file system: a new one, or in a second pass the first pass's, with its charts' second renderings.
func (e *expansions) over(files vfs.FS, unrestricted bool) *expand.FS {
	if len(e.replay) > 0 {
		next := e.replay[0]
		e.replay = e.replay[1:]
		if second := next.Second(); second != nil {
			return second
		}
		return next
	}
	e.all = append(e.all, e.create(files, unrestricted))
	return e.all[len(e.all)-1]
}

// rewind starts a second pass if a chart gave two different renderings, and reports whether one did.
func (e *expansions) rewind() bool {
	e.replay = e.all
	return slices.ContainsFunc(e.all, func(f *expand.FS) bool { return f.Second() != nil })
}

func (e *expansions) warnings() (all []string) {
	for _, f := range e.all {
		all = append(all, f.Warnings()...)
	}
	return all
}

func (e *expansions) display(message string) string {
	for _, f := range slices.Backward(e.all) {
		message = f.Display(message)
	}
	return vfs.Display(message)
}
