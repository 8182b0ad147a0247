package gitea

import (
	"bytes"
	"context"
	_ "embed" // for app.ini
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
	"text/template"
	"time"

	"renderplan.dev/renderplan/test/ports"
)

//go:embed app.ini
var configTemplate string

// A process is a Gitea executable with a directory of its own. app.ini reads the exported fields.
type process struct {
	program           string
	Dir               string
	HTTPPort, SSHPort uint16
}

func newProcess(t testing.TB, program string, hostKey []byte) *process {
	t.Helper()
	// Not t.TempDir: the path goes into app.ini and into hook scripts, and a test's name may hold anything.
	dir, err := os.MkdirTemp("", "gitea")
	must(t, err)
	t.Cleanup(func() {
		// A git child of the server may write for a moment after the server is gone.
		must(t, until(10*time.Second, func() error { return os.RemoveAll(dir) }))
	})
	p := &process{program: program, Dir: dir}
	if isRoot() {
		// The program may lie under root's home. A copy that this process wrote could be busy when it is run.
		p.program = filepath.Join(dir, "gitea")
		must(t, exec.CommandContext(t.Context(), "cp", program, p.program).Run())
		must(t, errors.Join(os.Chown(dir, nobody, nobody), os.Chown(p.program, nobody, nobody)))
	}
	p.write(t, "host_key", hostKey)
	return p
}

// nobody runs the server when the tests run as root, which Gitea refuses.
const nobody = 65534

func isRoot() bool { return os.Geteuid() == 0 }

// write gives the server a file of its own.
func (p *process) write(t testing.TB, name string, data []byte) {
	t.Helper()
	name = filepath.Join(p.Dir, name)
	must(t, os.WriteFile(name, data, 0o600))
	if isRoot() {
		must(t, os.Chown(name, nobody, nobody))
	}
}

func (p *process) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, p.program, append([]string{"--config", filepath.Join(p.Dir, "app.ini")}, args...)...)
	cmd.Dir, cmd.SysProcAttr = p.Dir, attributes()
	cmd.Env = []string{"HOME=" + p.Dir, "TMPDIR=" + p.Dir, "USER=git", "PATH=" + os.Getenv("PATH")}
	return cmd
}

func (p *process) run(t testing.TB, args ...string) {
	t.Helper()
	if out, err := p.command(t.Context(), args...).CombinedOutput(); err != nil {
		t.Fatalf("gitea %s: %v\n%s", args[0], err, out)
	}
}

// serve runs the server until the test ends.
func (p *process) serve(t testing.TB) {
	t.Helper()
	p.HTTPPort, p.SSHPort = ports.One(t).Port(), ports.One(t).Port()
	var config bytes.Buffer
	must(t, template.Must(template.New("app.ini").Parse(configTemplate)).Execute(&config, p))
	p.write(t, "app.ini", config.Bytes())

	ctx, cancel := context.WithCancel(context.Background())
	var output bytes.Buffer
	cmd := p.command(ctx, "web")
	cmd.Stdout, cmd.Stderr = &output, &output
	cmd.WaitDelay = 5 * time.Second

	var exit error
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		// The parent, to the kernel, is the thread that started the child.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		exit = cmd.Run()
	}()
	stop := func() { cancel(); <-ended }

	if err := p.awaitReady(ended); err != nil {
		stop()
		t.Fatalf("%v\n%s", errors.Join(err, exit), &output)
	}
	t.Cleanup(func() {
		stop()
		if t.Failed() {
			t.Logf("gitea's log:\n%s", &output)
		}
	})
}

func (p *process) awaitReady(ended <-chan struct{}) error {
	var early error
	err := until(2*time.Minute, func() error {
		select {
		case <-ended:
			early = errors.New("the server ended before it was ready")
			return nil
		default:
			return p.probe()
		}
	})
	return errors.Join(early, err)
}

func (p *process) probe() error {
	client := http.Client{Timeout: 10 * time.Second}
	resp, err := client.Get(fmt.Sprintf("http://127.0.0.1:%d/api/healthz", p.HTTPPort))
	if err != nil {
		return err
	}
	_ = resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("the health check answers %s", resp.Status)
	}
	conn, err := net.Dial("tcp", fmt.Sprintf("127.0.0.1:%d", p.SSHPort))
	if err != nil {
		return err
	}
	return conn.Close()
}

// until repeats try while it fails, and returns its last error when patience runs out.
func until(patience time.Duration, try func() error) error {
	for deadline := time.Now().Add(patience); ; time.Sleep(50 * time.Millisecond) {
		if err := try(); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}
