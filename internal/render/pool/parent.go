package pool

import (
	"encoding/gob"
	"os"
	"path"
	"slices"

	"renderplan.dev/renderplan/internal/render/vfs"
)

// parent is the worker's end of the pipe, and its render.Files. A worker whose parent is gone exits.
type parent struct {
	in  *gob.Decoder
	out *gob.Encoder

	// Of this job:
	known  map[question]reply
	offers map[string]*vfs.Offer // by directory
	taken  []question            // since the last call
}

func (p *parent) send(c call) {
	c.Taken, p.taken = p.taken, nil
	if p.out.Encode(c) != nil {
		os.Exit(0)
	}
}

func (p *parent) call(c call) reply {
	var r reply
	if p.send(c); p.in.Decode(&r) != nil {
		os.Exit(0)
	}
	if r.Offer != nil {
		p.offers[r.Info.Path] = r.Offer
	}
	return r
}

func (p *parent) ask(op op, name string) (reply, error) {
	q := question{Op: op, Path: name}
	r, ok := p.known[q]
	if !ok {
		if r, ok = p.offered(q); ok {
			p.taken = append(p.taken, q)
		} else {
			r = p.call(call{Question: q})
		}
		p.known[q] = r
	}
	return r, r.Err.fromWire(name)
}

// offered answers a question from the offer of its path's directory, if it can.
func (p *parent) offered(q question) (reply, bool) {
	dir, name := path.Dir(q.Path), path.Base(q.Path)
	offer := p.offers[dir]
	if offer == nil || q.Op == opReadDir || q.Path != path.Join(dir, name) {
		return reply{}, false
	}
	if data, ok := offer.Files[name]; ok {
		return reply{Info: vfs.Info{Path: q.Path}, Data: data}, true
	}
	return reply{Err: &wireError{Absent: true}}, !slices.Contains(offer.Others, name)
}

func (p *parent) Stat(name string) (vfs.Info, error) {
	r, err := p.ask(opStat, name)
	return r.Info, err
}

func (p *parent) ReadFile(name string) ([]byte, error) {
	r, err := p.ask(opReadFile, name)
	return r.Data, err
}

func (p *parent) ReadDir(name string) ([]string, error) {
	r, err := p.ask(opReadDir, name)
	return r.Names, err
}

func (p *parent) Mount(request vfs.Request) (string, error) {
	r := p.call(call{Question: question{Op: opMount}, Request: &request})
	return r.Info.Path, r.Err.fromWire(request.URL)
}
