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
//
// A round trip costs more than most files, so a reply may offer files nearby.
// The worker's next call lists what it took from offers, and the parent makes
// those calls on its Files too, so that they are recorded like any other.

type op uint8

const (
	opStat op = iota + 1
	opReadFile
	opReadDir
	opMount
	opDone
)

// A question is what a worker asks about one path.
type question struct {
	Op   op
	Path string
}

type call struct {
	Question question
	Taken    []question
	Request  *vfs.Request
	Done     *done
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
	Offer *vfs.Offer
	Err   *wireError
}

// Files are what a Pool serves to one build.
type Files interface {
	render.Files
	// Offer describes a directory that Stat has returned, without recording that as read. It may return nil.
	Offer(dir string) *vfs.Offer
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
