//go:build linux

package faults

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/prometheus/procfs"

	"renderplan.dev/renderplan/api/v1alpha1"
)

// workers returns the processes of a group but for its leader, zombies included.
func workers(t *testing.T, group int) (found []procfs.ProcStat) {
	t.Helper()
	all, err := procfs.AllProcs()
	must(t, err)
	for _, process := range all {
		if stat, err := process.Stat(); err == nil && stat.PGRP == group && stat.PID != group {
			found = append(found, stat)
		}
	}
	return found
}

func isRunning(p procfs.ProcStat) bool { return p.State != "Z" && p.State != "X" }

// awaitNoProcess leaves zombies to init, which in a container may never collect them.
func awaitNoProcess(t *testing.T, group int) {
	t.Helper()
	await(t, "the workers to end", func() bool { return !slices.ContainsFunc(workers(t, group), isRunning) })
}

// withEndlessBuild adds a target that keeps a worker busy, so that it reads nothing from its parent.
func withEndlessBuild(s *scene, spec *v1alpha1.RenderPlanSpec) {
	s.source.Commit(s.t, "main", "Add a chart", map[string]string{
		"endless/Chart.yaml":          "apiVersion: v2\nname: endless\nversion: 1.0.0\n",
		"endless/templates/loop.yaml": "{{ $n := until 10000 }}{{ range $n }}{{ range $n }}{{ range $n }}{{ end }}{{ end }}{{ end }}",
	})
	spec.Targets = append(spec.Targets, v1alpha1.Target{Path: "endless"})
}

// awaitBusyWorker waits for one that has computed for longer than any other build takes.
func awaitBusyWorker(t *testing.T, group int) {
	t.Helper()
	t.Cleanup(func() {
		for _, worker := range workers(t, group) {
			_ = syscall.Kill(worker.PID, syscall.SIGKILL)
		}
	})
	await(t, "a worker to be deep in its build", func() bool {
		return slices.ContainsFunc(workers(t, group), func(p procfs.ProcStat) bool { return isRunning(p) && p.CPUTime() > 1 })
	})
}

func TestSignalsLeaveNoWorker(t *testing.T) {
	t.Parallel()
	// Each starts the product on an endless build, and returns its process and a way to end that.
	programs := map[string]func(*scene) (pid int, end func(syscall.Signal)){
		"controller": func(s *scene) (int, func(syscall.Signal)) {
			sh := newShard(s.t)
			controller := sh.start(s.t)
			s.apply(sh, shop, withEndlessBuild)
			return controller.PID, func(signal syscall.Signal) {
				if signal == syscall.SIGKILL {
					controller.Kill()
				}
				must(s.t, controller.Stop())
			}
		},
		"publish": func(s *scene) (int, func(syscall.Signal)) {
			p := s.startPublisher(s.plan(shop, withEndlessBuild), s.t.TempDir())
			return p.cmd.Process.Pid, func(signal syscall.Signal) {
				must(s.t, p.cmd.Process.Signal(signal))
				if err := p.cmd.Wait(); signal == syscall.SIGTERM && (p.cmd.ProcessState.ExitCode() != 2 || !strings.Contains(p.stderr.String(), "error: interrupted")) {
					s.t.Errorf("publish ended with %v, want status 2 for the interruption\n%s", err, &p.stderr)
				}
			}
		},
	}
	for name, start := range programs {
		for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
			t.Run(name+" "+signal.String(), func(t *testing.T) {
				s := newScene(t)
				s.advance()
				pid, end := start(s)
				awaitBusyWorker(t, pid)
				end(signal)
				if left := workers(t, pid); signal == syscall.SIGTERM && len(left) > 0 {
					t.Errorf("%d workers have outlived an orderly exit", len(left))
				}
				awaitNoProcess(t, pid)
				s.wantHistory(shop)
			})
		}
	}
}

func TestAKilledWorkerIsReplaced(t *testing.T) {
	t.Parallel()
	sh, s := newShard(t), newScene(t)
	controller := sh.start(t)
	rp := s.settle(sh)
	for _, worker := range workers(t, controller.PID) {
		must(t, syscall.Kill(worker.PID, syscall.SIGKILL))
	}
	commit := s.advance()
	s.announce(rp)
	s.wantRendered(rp, commit)
	if controller.Metrics(t)["renderplan_worker_restarts_total"] == 0 {
		t.Error("no build met a dead worker")
	}
	if n := runs(t, controller, "failed"); n > 0 {
		t.Errorf("%d runs failed", n)
	}
}
