//go:build linux

package faults

import (
	"bytes"
	"context"
	"encoding/json"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/test/services"
)

// A publisher is one `renderplan publish` process, the leader of a process group.
type publisher struct {
	*scene
	cmd            *exec.Cmd
	stdout, stderr bytes.Buffer
}

// A result is a part of what `publish --json` prints.
type result struct {
	Changed bool
	Built   int
}

func cacheIn(home string) string { return filepath.Join(home, "cache") }

// startPublisher runs a plan as a user whose files, the cache among them, are in home.
func (s *scene) startPublisher(rp *v1alpha1.RenderPlan, home string) *publisher {
	s.t.Helper()
	text, err := json.Marshal(rp)
	must(s.t, err)
	binary := services.Binary(s.t)
	ctx, cancel := context.WithTimeout(s.t.Context(), 5*time.Minute)
	p := &publisher{scene: s, cmd: exec.CommandContext(ctx, binary, "publish", "-f", "-", "--json", "--workers=2", "--cache-dir", cacheIn(home))}
	p.cmd.Env = []string{"PATH=", "HOME=" + home}
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = bytes.NewReader(text), &p.stdout, &p.stderr
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	s.t.Cleanup(func() {
		cancel()
		_ = p.cmd.Wait()
	})
	must(s.t, p.cmd.Start())
	return p
}

// succeed waits for the publisher, which must exit with status 0.
func (p *publisher) succeed() (r result) {
	p.t.Helper()
	if err := p.cmd.Wait(); err != nil {
		p.t.Fatalf("publish: %v\n%s", err, &p.stderr)
	}
	must(p.t, json.Unmarshal(p.stdout.Bytes(), &r))
	return r
}

func (s *scene) publish(rp *v1alpha1.RenderPlan, home string) result {
	s.t.Helper()
	return s.startPublisher(rp, home).succeed()
}
