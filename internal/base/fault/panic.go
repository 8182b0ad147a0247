package fault

import (
	"errors"
	"fmt"
	"path"
	"runtime"
	"strings"
)

// ErrPanic is in the chain of an error that Recover made.
var ErrPanic = errors.New("renderplan has a bug, please report it")

// Recover, when deferred, turns a panic into an InternalError in *err. Each goroutine
// that works for a run defers it, so that a bug fails one run and not the process.
// The message has the place of the panic. It has the panic's value only if that
// comes from the Go runtime, since any other may quote a Secret.
func Recover(err *error) {
	value := recover()
	if value == nil {
		return
	}
	what := "panic"
	if known, ok := value.(runtime.Error); ok {
		what = known.Error()
	}
	*err = New(InternalError, "%w: %s at %s", ErrPanic, what, panicSite())
}

// panicSite names the innermost callers outside the runtime and package sync.
func panicSite() string {
	const shown = 6
	counters := make([]uintptr, 32)
	frames := runtime.CallersFrames(counters[:runtime.Callers(3, counters)])
	var sites []string
	for more := true; more && len(sites) < shown; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if dir := path.Base(path.Dir(frame.File)); dir != "runtime" && dir != "sync" {
			sites = append(sites, fmt.Sprintf("%s/%s:%d", dir, path.Base(frame.File), frame.Line))
		}
	}
	return strings.Join(sites, ", called from ")
}
