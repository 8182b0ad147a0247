package pool

import (
	"bufio"
	"encoding/gob"
	"errors"
	"net/http"
	"os"
	"os/signal"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
	"syscall"
	"time"

	"renderplan.dev/renderplan/internal/render"
	"renderplan.dev/renderplan/internal/render/kustomize"
	"renderplan.dev/renderplan/internal/render/vfs"
)

const workerArgument = "internal-worker"

// exitMemory is the status of a worker that passed its memory limit.
const exitMemory = 77

// ServeIfWorker returns at once, unless a Pool started this process: then it
// builds jobs until its parent is gone, and exits. Any program that has a Pool,
// a test too, calls it first thing.
func ServeIfWorker() {
	if len(os.Args) != 2 || os.Args[1] != workerArgument {
		return
	}
	parent := &parent{in: gob.NewDecoder(bufio.NewReaderSize(os.Stdin, 64<<10)), out: gob.NewEncoder(os.Stdout)}
	os.Stdout = os.Stderr
	// A signal to the whole process group is the parent's to act on.
	signal.Ignore(os.Interrupt, syscall.SIGTERM)
	// kustomize fetches any path that is a URL. It finds no git, as there is no PATH.
	http.DefaultTransport = noNetwork{}
	debug.SetMaxStack(128 << 20)
	debug.SetGCPercent(400)
	var memoryLimit atomic.Int64
	go watch(&memoryLimit)

	kustomize.Warm()
	var renderer render.Renderer
	for {
		var job render.Job
		if parent.in.Decode(&job) != nil {
			os.Exit(0)
		}
		if memoryLimit.Swap(job.Limits.WorkerMemory) != job.Limits.WorkerMemory {
			debug.SetMemoryLimit(job.Limits.WorkerMemory / 4 * 3)
		}
		parent.known = map[call]reply{}
		result, err := renderer.Render(parent, job)
		parent.send(call{Op: opDone, Done: &done{
			Result: result, Err: toWire(err), Spent: renderer.Spent, NeedsFresh: errors.Is(err, kustomize.ErrNeedsFreshProcess),
		}})
	}
}

// watch ends the process when it passes its memory limit or loses its parent in
// mid-build. kustomize takes no context, so nothing gentler would stop it.
func watch(memoryLimit *atomic.Int64) {
	startedBy := os.Getppid()
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	for range time.Tick(25 * time.Millisecond) {
		metrics.Read(samples)
		used := samples[0].Value.Uint64() - samples[1].Value.Uint64()
		if limit := memoryLimit.Load(); limit > 0 && used > uint64(limit) {
			os.Exit(exitMemory)
		}
		if os.Getppid() != startedBy {
			os.Exit(0)
		}
	}
}

type noNetwork struct{}

func (noNetwork) RoundTrip(*http.Request) (*http.Response, error) {
	return nil, errors.New("builds have no network access")
}

// parent is the render.Files of a worker.
type parent struct {
	in    *gob.Decoder
	out   *gob.Encoder
	known map[call]reply // of this job
}

func (p *parent) send(c call) {
	if p.out.Encode(c) != nil {
		os.Exit(0)
	}
}

func (p *parent) ask(c call) (reply, error) {
	r, ok := p.known[c]
	if !ok {
		if p.send(c); p.in.Decode(&r) != nil {
			os.Exit(0)
		}
		p.known[c] = r
	}
	return r, r.Err.fromWire(c.Path)
}

func (p *parent) Stat(name string) (vfs.Info, error) {
	r, err := p.ask(call{Op: opStat, Path: name})
	return r.Info, err
}

func (p *parent) ReadFile(name string) ([]byte, error) {
	r, err := p.ask(call{Op: opReadFile, Path: name})
	return r.Data, err
}

func (p *parent) ReadDir(name string) ([]string, error) {
	r, err := p.ask(call{Op: opReadDir, Path: name})
	return r.Names, err
}

func (p *parent) Mount(request vfs.Request) (string, error) {
	r, err := p.ask(call{Op: opMount, Request: &request})
	return r.Info.Path, err
}
