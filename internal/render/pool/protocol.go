package pool

import (
	"errors"
	"io/fs"

	"renderplan.dev/renderplan/internal/fault"
	"renderplan.dev/renderplan/internal/render"
	"renderplan.dev/renderplan/internal/render/vfs"
)

// Parent and worker exchange gob values over the worker's standard input and
// output. The parent sends a render.Job. The worker sends calls, each of which
// the parent answers with a reply, until a call of opDone ends the job.

type op uint8

const (
	opStat op = iota + 1
	opReadFile
	opReadDir
	opMount
	opDone
)

type call struct {
	Op      op
	Path    string
	Request *vfs.Request
	Done    *done
}

type done struct {
	Result render.Result
	Err    *wireError
	// NeedsFresh means that the job was not built, and only a new process can build it.
	NeedsFresh bool
	// Spent means that the process must get no other job.
	Spent bool
}

type reply struct {
	Info  vfs.Info // for opMount, Path is the mount
	Data  []byte
	Names []string
	Err   *wireError
}

type wireError struct {
	Absent  bool
	Reason  fault.Reason
	Message string
}

func toWire(err error) *wireError {
	if err == nil {
		return nil
	}
	wire := &wireError{Message: err.Error()}
	var known *fault.Error
	if errors.As(err, &known) {
		wire.Reason = known.Reason
	} else {
		wire.Absent = errors.Is(err, fs.ErrNotExist)
	}
	return wire
}

func (w *wireError) fromWire(path string) error {
	switch {
	case w == nil:
		return nil
	case w.Absent:
		return &fs.PathError{Op: "open", Path: path, Err: fs.ErrNotExist}
	case w.Reason == "":
		return errors.New(w.Message)
	default:
		return fault.New(w.Reason, "%s", w.Message)
	}
}
