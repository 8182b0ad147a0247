package render

import (
	"encoding/gob"
	"os"
	"path"
	"slices"

	"renderplan.dev/renderplan/internal/base/vfs"
	"renderplan.dev/renderplan/internal/follow"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/worker"
)

// parent is the worker's end of the pipe, and its worker.Files. A worker whose parent is gone exits.
type parent struct {
	in  *gob.Decoder
	out *gob.Encoder

	// Of this job:
	known      map[worker.Question]worker.Reply
	prefetched map[string]*vfs.Prefetch // by directory
	taken      []worker.Question        // since the last call
}

func (p *parent) send(c worker.Call) {
	c.Taken, p.taken = p.taken, nil
	if p.out.Encode(c) != nil {
		os.Exit(0)
	}
}

func (p *parent) call(c worker.Call) worker.Reply {
	var r worker.Reply
	if p.send(c); p.in.Decode(&r) != nil {
		os.Exit(0)
	}
	if r.Prefetch != nil {
		p.prefetched[r.Info.Path] = r.Prefetch
	}
	return r
}

func (p *parent) ask(op worker.Op, name string) (worker.Reply, error) {
	q := worker.Question{Op: op, Path: name}
	r, ok := p.known[q]
	if !ok {
		if r, ok = p.fromPrefetch(q); ok {
			p.taken = append(p.taken, q)
		} else {
			r = p.call(worker.Call{Question: q})
		}
		p.known[q] = r
	}
	return r, r.Err.FromWire(name)
}

// fromPrefetch answers a question from the Prefetch of its path's directory, if it can.
func (p *parent) fromPrefetch(q worker.Question) (worker.Reply, bool) {
	dir, name := path.Dir(q.Path), path.Base(q.Path)
	prefetch := p.prefetched[dir]
	if prefetch == nil || q.Op == worker.OpReadDir || q.Path != path.Join(dir, name) {
		return worker.Reply{}, false
	}
	if data, ok := prefetch.Files[name]; ok {
		return worker.Reply{Info: vfs.Info{Path: q.Path}, Data: data}, true
	}
	return worker.Reply{Err: &worker.Error{Absent: true}}, !slices.Contains(prefetch.Others, name)
}

func (p *parent) Stat(name string) (vfs.Info, error) {
	r, err := p.ask(worker.OpStat, name)
	return r.Info, err
}

func (p *parent) ReadFile(name string) ([]byte, error) {
	r, err := p.ask(worker.OpReadFile, name)
	return r.Data, err
}

func (p *parent) ReadDir(name string) ([]string, error) {
	r, err := p.ask(worker.OpReadDir, name)
	return r.Names, err
}

func (p *parent) Mount(request vfs.Request) (string, error) {
	r := p.call(worker.Call{Question: worker.Question{Op: worker.OpMount}, Request: &request})
	return r.Info.Path, r.Err.FromWire(request.URL)
}

func (p *parent) Find(q follow.Query) []manifest.Rendered {
	return p.call(worker.Call{Question: worker.Question{Op: worker.OpFind}, Query: q}).Found
}
