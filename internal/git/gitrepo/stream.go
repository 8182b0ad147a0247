package gitrepo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"

	"renderplan.dev/renderplan/internal/base/egress"
	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/giturl"
)

// A process is a running service, here or over SSH. It is killed when the context that started it ends.
type process struct {
	stdin  io.WriteCloser
	stdout io.Reader
	// wait returns the standard error of the process once that has ended.
	wait func() *serverMessage
}

// streamTransport speaks to one process for each request.
type streamTransport struct {
	start  func(context.Context, service) (*process, error)
	policy egress.Policy
}

// sshRefusal is how the ssh program tells of a rejected key, and of an unknown or changed host key.
var sshRefusal = regexp.MustCompile(`Permission denied \(|Host key verification failed`)

// grace is how long a process has to end by itself once it has answered or failed.
const grace = 2 * time.Second

func (t streamTransport) exchange(ctx context.Context, e exchange) error {
	ctx, kill := context.WithCancel(ctx)
	defer kill()
	p, err := t.start(ctx, e.service)
	if err != nil {
		return err
	}
	err = p.converse(newResponse(t.policy.Limit(io.NopCloser(p.stdout))), e)
	if fault.ReasonOf(err) == fault.LimitExceeded {
		kill()
	}
	defer time.AfterFunc(grace, kill).Stop()
	said := p.wait()
	switch {
	case !errors.Is(err, errCutShort) || said.suffix() == "":
		return err
	case sshRefusal.MatchString(said.suffix()):
		return fault.New(fault.AuthenticationFailed, "ssh did not connect%s", said.suffix())
	default:
		return fmt.Errorf("%s ended early%s", e.service, said.suffix())
	}
}

func (p *process) converse(stdout *response, e exchange) error {
	a, err := stdout.advertisement()
	var request []byte
	if err == nil {
		request, err = e.request(a)
	}
	done := request == nil || err != nil
	if done {
		request = pktline.FlushPkt
	}
	// The process may answer before it has read everything. What it says then explains a failed write.
	go func() {
		_, _ = p.stdin.Write(request)
		_ = p.stdin.Close()
	}()
	if done {
		return err
	}
	return stdout.explain(e.answer(stdout))
}

// localDialer runs the git program on a file:// URL's directory.
func localDialer(u giturl.URL) func(context.Context, service) (*process, error) {
	dir := filepath.FromSlash(u.Path)
	if filepath.VolumeName(dir[1:]) != "" {
		dir = dir[1:] // /C:/repo
	}
	return func(ctx context.Context, s service) (*process, error) {
		return startProgram(ctx, s, "git", "-c", "uploadpack.allowFilter=true", strings.TrimPrefix(string(s), "git-"), dir)
	}
}

func startProgram(ctx context.Context, s service, program string, args ...string) (*process, error) {
	cmd := exec.CommandContext(ctx, program, args...)
	var said serverMessage
	cmd.Env, cmd.Stderr, cmd.WaitDelay = append(os.Environ(), "GIT_PROTOCOL="+s.version()), &said, grace
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("this URL needs the %s program: %w", program, err)
	}
	// A hook would keep the pipe open after the program is killed.
	context.AfterFunc(ctx, func() { _ = stdout.Close() })
	return &process{stdin, stdout, func() *serverMessage { _ = cmd.Wait(); return &said }}, nil
}
