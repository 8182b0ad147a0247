package gitrepo

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"renderplan.dev/renderplan/internal/base/egress"
	"renderplan.dev/renderplan/internal/base/fault"
)

// A process is a running service, here or over SSH. It is killed when the context that started it ends.
type process struct {
	stdin  io.WriteCloser
	stdout io.Reader
	// wait returns the standard error of the process once that has ended.
	wait func() *words
}

// streamTransport speaks to one process for each request.
type streamTransport struct {
	start  func(context.Context, service) (*process, error)
	policy egress.Policy
}

// grace is how long a process has to end by itself once it has answered or failed.
const grace = 2 * time.Second

func (t streamTransport) advertise(ctx context.Context, s service) (a *advertisement, err error) {
	err = t.exchange(ctx, exchange{
		service: s,
		request: func(got *advertisement) ([]byte, error) { a = got; return []byte(flushPacket), nil },
		answer:  func(io.Reader) error { return nil },
	})
	return a, err
}

func (t streamTransport) exchange(ctx context.Context, e exchange) error {
	ctx, kill := context.WithCancel(ctx)
	defer kill()
	p, err := t.start(ctx, e.service)
	if err != nil {
		return err
	}
	err = p.converse(bufio.NewReader(t.policy.Limit(io.NopCloser(p.stdout))), e)
	if fault.ReasonOf(err) == fault.LimitExceeded {
		kill()
	}
	defer time.AfterFunc(grace, kill).Stop()
	said := p.wait()
	if errors.Is(err, errCutShort) && said.suffix() != "" {
		return fmt.Errorf("%s ended early%s", e.service, said.suffix())
	}
	return err
}

func (p *process) converse(stdout io.Reader, e exchange) error {
	a, err := readAdvertisement(stdout)
	var request []byte
	if err == nil {
		request, err = e.request(a)
	}
	if err != nil {
		request = []byte(flushPacket)
	}
	// The process may answer before it has read everything. What it says then explains a failed write.
	go func() {
		_, _ = p.stdin.Write(request)
		_ = p.stdin.Close()
	}()
	if err != nil {
		return err
	}
	return e.answer(stdout)
}

// localDialer runs the git program on a file:// URL's directory.
func localDialer(u URL) func(context.Context, service) (*process, error) {
	dir := filepath.FromSlash(u.Path)
	if filepath.VolumeName(dir[1:]) != "" {
		dir = dir[1:] // /C:/repo
	}
	return func(ctx context.Context, s service) (*process, error) {
		cmd := exec.CommandContext(ctx, "git", "-c", "uploadpack.allowReachableSHA1InWant=true", strings.TrimPrefix(string(s), "git-"), dir)
		var said words
		cmd.Env, cmd.Stderr, cmd.WaitDelay = append(os.Environ(), "GIT_PROTOCOL=version=0"), &said, grace
		stdin, err := cmd.StdinPipe()
		if err != nil {
			return nil, err
		}
		stdout, err := cmd.StdoutPipe()
		if err != nil {
			return nil, err
		}
		if err := cmd.Start(); err != nil {
			return nil, fmt.Errorf("a file:// URL needs the git program: %w", err)
		}
		// A hook would keep the pipe open after git is killed.
		context.AfterFunc(ctx, func() { _ = stdout.Close() })
		return &process{stdin, stdout, func() *words { _ = cmd.Wait(); return &said }}, nil
	}
}
