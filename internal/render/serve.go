package render

import (
	"bufio"
	"encoding/gob"
	"errors"
	"net/http"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"syscall"

	"renderplan.dev/renderplan/internal/base/vfs"
	"renderplan.dev/renderplan/internal/render/discover"
	"renderplan.dev/renderplan/internal/render/kustomize"
	"renderplan.dev/renderplan/internal/worker"
)

// ServeIfWorker returns at once, unless a Pool started this process: then it
// builds jobs until its parent is gone, and exits. Any program that has a Pool,
// a test too, calls it first thing.
func ServeIfWorker() {
	if len(os.Args) != 2 || os.Args[1] != worker.Argument {
		return
	}
	os.Clearenv() // of GOGC
	parent := &parent{in: gob.NewDecoder(bufio.NewReaderSize(os.Stdin, 64<<10)), out: gob.NewEncoder(os.Stdout)}
	os.Stdout = os.Stderr
	// A signal to the whole process group is the parent's to act on.
	signal.Ignore(os.Interrupt, syscall.SIGTERM)
	// kustomize fetches any path that is a URL. It finds no git, as there is no PATH.
	http.DefaultTransport = noNetwork{}
	debug.SetMaxStack(128 << 20)
	// A dependency links the heap profiler in, which would sample every build.
	runtime.MemProfileRate = 0
	var memoryLimit atomic.Int64
	go watch(&memoryLimit)

	var renderer Renderer
	for {
		var job worker.Job
		if parent.in.Decode(&job) != nil {
			os.Exit(0)
		}
		if job.Kind == worker.Warm {
			kustomize.Warm()
			continue
		}
		if memoryLimit.Swap(job.Limits.WorkerMemory) != job.Limits.WorkerMemory {
			debug.SetMemoryLimit(job.Limits.WorkerMemory / 4 * 3)
		}
		parent.known, parent.prefetched = map[worker.Question]worker.Reply{}, map[string]*vfs.Prefetch{}
		result, err := do(&renderer, parent, job)
		parent.send(worker.Call{Question: worker.Question{Op: worker.OpDone}, Done: &worker.Done{Result: result, Err: worker.ToWire(err)}})
	}
}

func do(renderer *Renderer, files worker.Files, job worker.Job) (worker.Result, error) {
	if job.Kind == worker.Discover {
		found, err := discover.Repository(files, job.Limits)
		return worker.Result{Discovery: found}, err
	}
	return renderer.Render(files, job)
}

type noNetwork struct{}

func (noNetwork) RoundTrip(*http.Request) (*http.Response, error) {
	return nil, errors.New("builds have no network access")
}
