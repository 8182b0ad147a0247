package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"renderplan.dev/renderplan/test/fleet"
	"renderplan.dev/renderplan/test/gittest"
)

// A monorepo has 60 overlays beside other things, and is rendered to a branch of its own.
type monorepo struct {
	*bench
	*gittest.Repo
	cache string
	sent  atomic.Int64 // bytes
}

type meter struct {
	http.ResponseWriter
	sent *atomic.Int64
}

func (m meter) Write(p []byte) (int, error) {
	m.sent.Add(int64(len(p)))
	return m.ResponseWriter.Write(p)
}

// inMonorepo returns a case that removes its repository and cache afterwards.
func (b *bench) inMonorepo(run func(*monorepo) error) func() error {
	return func() error {
		repo, err := b.repo(fleet.Files(20))
		if err != nil {
			return err
		}
		m := &monorepo{bench: b, Repo: repo, cache: repo.Dir + ".cache"}
		b.server.Intercept(func(_ gittest.Kind, w http.ResponseWriter, r *http.Request, git http.Handler) {
			git.ServeHTTP(meter{w, &m.sent}, r)
		})
		defer b.server.Intercept(nil)
		return errors.Join(run(m), os.RemoveAll(m.Dir), os.RemoveAll(m.cache))
	}
}

// show runs a command and prints what it cost. That it fails is a result too.
func (m *monorepo) show(name string, cmd *exec.Cmd) {
	m.sent.Store(0)
	s, err := measure(cmd)
	result := fmt.Sprintf("%6.2f s, %5.2f s of CPU, %4d MiB of memory, %9.1f KB downloaded", s.seconds, s.cpuSeconds, s.peakMiB, float64(m.sent.Load())/1000)
	if err != nil {
		_, said, _ := strings.Cut(err.Error(), "error: ")
		result += "; failed: " + strings.TrimSpace(cmp.Or(said, err.Error()))
	}
	row(name, "%s", result)
}

func (m *monorepo) publish(cache string, env ...string) *exec.Cmd {
	cmd := exec.Command(m.binary, "publish", "-f", "-", "--cache-dir", cache)
	cmd.Env = append(os.Environ(), env...)
	cmd.Stdin = strings.NewReader(fmt.Sprintf(`apiVersion: renderplan.dev/v1alpha1
kind: RenderPlan
metadata: {name: fleet}
spec:
  timeout: 1m
  source: {url: %q}
  targets: [{path: %q}]
  output: {git: {branch: rendered}}
`, m.URL, fleet.Overlays))
	return cmd
}

func (m *monorepo) showClone() error {
	clone := m.Dir + ".clone"
	m.show("  a sparse clone", exec.Command("sh", "-c", `git clone -q --depth 1 --filter=blob:none --sparse "$0" "$1" && git -C "$1" sparse-checkout set apps`, m.URL, clone))
	return os.RemoveAll(clone)
}

// addData commits files that do not compress, outside the targets.
func (m *monorepo) addData(files, mebibytes int) error {
	_, err := m.Run("", "config", "core.compression", "0")
	if err == nil {
		_, err = m.Run("", "config", "core.bigFileThreshold", "1m") // spares the server a search for deltas
	}
	random, data := rand.NewChaCha8([32]byte{}), make([]byte, mebibytes<<20)
	for i := 0; i < files && err == nil; i++ {
		_, _ = random.Read(data)
		_, err = m.Write(gittest.Change{Branch: "main", Message: "Add data", Files: map[string]string{fmt.Sprint("data/", i): string(data)}})
	}
	return err
}

func (m *monorepo) manyRefs() error {
	if _, err := measure(m.publish(m.cache)); err != nil {
		return err
	}
	var refs strings.Builder
	tip := m.Tip("main")
	for i := range 50_000 {
		fmt.Fprintf(&refs, "%s refs/pull/%d/head\n", tip, i)
	}
	if err := errors.Join(os.WriteFile(filepath.Join(m.Dir, "packed-refs"), []byte(refs.String()), 0o600), m.AllowFilters()); err != nil {
		return err
	}
	m.show("Idle, 50,000 refs/pull/*", m.publish(m.cache))
	return m.showClone()
}

func (m *monorepo) muchData() error {
	if err := errors.Join(m.addData(113, 10), m.AllowFilters()); err != nil {
		return err
	}
	m.show("Cold, 1.1 GiB outside the targets", m.publish(m.cache))
	return m.showClone()
}

func (m *monorepo) noRoom() error {
	if err := m.addData(33, 10); err != nil {
		return err
	}
	nowhere := filepath.Join(os.DevNull, "none")
	m.show("330 MiB, no filter, cache unwritable", m.publish(nowhere))
	m.show("  TMPDIR unwritable too", m.publish(nowhere, "TMPDIR="+nowhere))
	return m.showClone()
}

func (m *monorepo) busySource() (err error) {
	ctx, stop := context.WithCancel(context.Background())
	var writer sync.WaitGroup
	commits := 0
	writer.Go(func() {
		for ; ctx.Err() == nil && err == nil; commits++ {
			_, err = m.Write(gittest.Change{Branch: "main", Message: "Change", Files: map[string]string{"unrelated": fmt.Sprint(commits)}})
		}
	})
	m.show("Cold, unrelated commits without a pause", m.publish(m.cache))
	stop()
	writer.Wait()
	row("  meanwhile", "%d commits; published: %t", commits, m.Tip("rendered") != "")
	return err
}
