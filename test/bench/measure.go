package main

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/procfs"
)

// A sample is one run of a command.
type sample struct {
	seconds     float64
	cpuSeconds  float64 // of the process and the children that it waited for
	peakMiB     int     // of the process and its children together
	distinctMiB int     // the same, with the pages of the binary counted once
	stdout      []byte
}

// add counts another run's time, and appends its stream of objects.
func (s *sample) add(other sample) {
	s.seconds += other.seconds
	s.cpuSeconds += other.cpuSeconds
	s.stdout = append(append(s.stdout, "---\n"...), other.stdout...)
}

func measure(cmd *exec.Cmd) (sample, error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	start := time.Now()
	if err := cmd.Start(); err != nil {
		return sample{}, err
	}
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	var s sample
	for tick := time.Tick(20 * time.Millisecond); ; {
		select {
		case <-tick:
			m := memoryOf(cmd.Process.Pid)
			s.peakMiB, s.distinctMiB = max(s.peakMiB, inMiB(m.own+m.mapped)), max(s.distinctMiB, inMiB(m.own+m.mostMapped))
		case err := <-ended:
			s.cpuSeconds = (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
			if s.seconds, s.stdout = time.Since(start).Seconds(), stdout.Bytes(); err != nil {
				return s, fmt.Errorf("%s: %w\n%s", cmd.Path, err, &stderr)
			}
			return s, nil
		}
	}
}

// median makes n runs and returns the middle one by time.
func median(n int, run func(i int) (sample, error)) (sample, error) {
	samples := make([]sample, n)
	for i := range samples {
		var err error
		if samples[i], err = run(i); err != nil {
			return sample{}, err
		}
	}
	slices.SortFunc(samples, func(a, b sample) int { return cmp.Compare(a.seconds, b.seconds) })
	return samples[n/2], nil
}

// memory counts the resident pages of a process and its descendants.
type memory struct {
	own int
	// mapped adds up their pages of files, which are the binary's, and mostMapped is the most that one of them has.
	mapped, mostMapped int
}

func memoryOf(pid int) memory {
	statm, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid))
	var size, resident, mapped int
	_, _ = fmt.Sscan(string(statm), &size, &resident, &mapped)
	total := memory{own: resident - mapped, mapped: mapped, mostMapped: mapped}
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for field := range strings.FieldsSeq(string(children)) {
			child, _ := strconv.Atoi(field)
			m := memoryOf(child)
			total = memory{own: total.own + m.own, mapped: total.mapped + m.mapped, mostMapped: max(total.mostMapped, m.mostMapped)}
		}
	}
	return total
}

func inMiB(pages int) int { return pages * os.Getpagesize() >> 20 }

// residentMiB adds up a process and its descendants. It counts the binary's pages once for each.
func residentMiB(pid int) int {
	m := memoryOf(pid)
	return inMiB(m.own + m.mapped)
}

// cpuSeconds is what a running process has used so far, or 0 without /proc.
func cpuSeconds(pid int) float64 {
	process, _ := procfs.NewProc(pid)
	stat, _ := process.Stat()
	return stat.CPUTime()
}
