package guards

import (
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"testing"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/test/gittest"
)

// within expects that neither the command nor a worker had more memory than that.
func (r result) within(mebibytes int64) {
	r.t.Helper()
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		mebibytes *= 3 // the race detector's own memory
	}
	usage, ok := r.process.SysUsage().(*syscall.Rusage)
	if !ok || int64(usage.Maxrss)>>10 > mebibytes { //nolint:unconvert // It is narrower on 32-bit systems.
		r.t.Errorf("used %+v, want at most %d MiB", usage, mebibytes)
	}
}

func TestAWorkerEndsNearItsMemoryLimit(t *testing.T) {
	newSite(t, chart(endlessGrowth)).publish(plan{}, "--max-worker-memory=200Mi").refuses(fault.LimitExceeded, "--max-worker-memory").within(800)
}

func TestFetchSizeCountsWhatIsUnpacked(t *testing.T) {
	newSite(t, app(strings.Repeat("#", 16<<20))).publish(plan{}, "--max-fetch-size=1Mi").refuses(fault.LimitExceeded, "--max-fetch-size")
}

// Published files are parsed outside the workers, where no limit on memory would end a runaway.
func TestEditsOfTheOutputBranchAreBounded(t *testing.T) {
	s := newSite(t, app(widget))
	s.publish(plan{}).succeeds()
	const file = "app/widget.example.com_w.yaml"

	s.output.Commit(t, outputBranch, "Edit", files{file: strings.Repeat(widget+aliases(5)+"---\n", 200)})
	s.publish(plan{}).succeeds().within(800)
	if got := s.published()[file]; got != widget {
		t.Errorf("the file was not restored: %.200q", got)
	}

	s.output.Commit(t, outputBranch, "Edit", files{file: widget + "spec: [" + strings.Repeat("1,", 4<<20) + "]\n"})
	s.publish(plan{}).refuses(fault.LimitExceeded, file).within(800)
}

func TestGlobsOverEndlessDirectoriesAreStopped(t *testing.T) {
	s := newSite(t, app(widget))
	links := files{}
	for i := range 20 {
		links[fmt.Sprint("link", i)] = "."
	}
	s.source.Apply(t, gittest.Change{Branch: "main", Message: "Add links", Symlinks: links})
	s.publish(plan{targets: "{path: '*/*/*/*/*/*/*/*/none'}"}).refuses(fault.LimitExceeded).within(1200)

	// Each tree names the next one eight times.
	tree := s.source.Git(t, "rev-parse", "main:app")
	for range 12 {
		made, err := s.source.Run(numbered(8, "040000 tree "+tree+"\td#\n"), "mktree")
		must(t, err)
		tree = strings.TrimSpace(made)
	}
	s.source.Git(t, "update-ref", "refs/heads/main", s.source.Git(t, "commit-tree", "-m", "Nest", tree))
	s.publish(plan{targets: "{path: '**/none'}"}).refuses(fault.LimitExceeded).within(1200)
}
