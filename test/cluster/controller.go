package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"renderplan.dev/renderplan/test/ports"
	"renderplan.dev/renderplan/test/services"
)

// ControllerOptions say how to run a controller.
type ControllerOptions struct {
	Binary    string
	Args      []string // after `controller`; they may override the addresses and the cache directory
	Namespace string   // of its service account; default: SystemNamespace
	// Unprivileged runs it as the image's user if this process is root. It then
	// can write only to its own cache directory.
	Unprivileged bool
}

// A Controller is a `renderplan controller` process, with an empty PATH, no home and no temporary directory.
type Controller struct {
	WebhookURL string
	CacheDir   string
	PID        int

	dir, metricsURL, probeURL string
	process                   *os.Process
	ended                     chan struct{}
	exit                      error
}

// StartController returns once the controller is ready. Close it afterwards.
func (c *Cluster) StartController(ctx context.Context, opts ControllerOptions) (*Controller, error) {
	dir, err := os.MkdirTemp("", "renderplan-controller")
	if err != nil {
		return nil, err
	}
	p := &Controller{dir: dir, CacheDir: filepath.Join(dir, "cache")}
	if err = c.writeKubeconfig(ctx, p.kubeconfig(), cmp.Or(opts.Namespace, SystemNamespace)); err == nil {
		err = p.start(ctx, opts)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("starting the controller: %w\n%s", err, p.Log()), p.Close())
	}
	return p, nil
}

// Controller is StartController for a test. It shows the log if the test fails.
func (c *Cluster) Controller(t testing.TB, opts ControllerOptions) *Controller {
	t.Helper()
	if opts.Binary == "" {
		opts.Binary = services.Binary(t)
	}
	p, err := c.StartController(t.Context(), opts)
	must(t, err)
	t.Cleanup(func() {
		if err := p.Stop(); err != nil {
			t.Errorf("the controller ended with: %v", err)
		}
		if t.Failed() {
			t.Logf("the controller's log:\n%s", p.Log())
		}
		must(t, p.Close())
	})
	return p
}

func (p *Controller) kubeconfig() string { return filepath.Join(p.dir, "kubeconfig") }

func (c *Cluster) writeKubeconfig(ctx context.Context, path, namespace string) error {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "renderplan-controller"}}
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(24 * 60 * 60))}}
	if err := c.Client.SubResource("token").Create(ctx, account, request); err != nil {
		return err
	}
	return c.writeKubeconfigAs(path, namespace, &clientcmdapi.AuthInfo{Token: request.Status.Token})
}

func (p *Controller) start(ctx context.Context, opts ControllerOptions) error {
	addresses, err := ports.Reserve(3)
	if err != nil {
		return err
	}
	metrics, probe, webhook := addresses[0].String(), addresses[1].String(), addresses[2].String()
	p.metricsURL, p.probeURL, p.WebhookURL = "http://"+metrics, "http://"+probe, "http://"+webhook
	output, err := os.Create(filepath.Join(p.dir, "log"))
	if err != nil {
		return err
	}
	defer func() { _ = output.Close() }()

	cmd := exec.Command(opts.Binary, append([]string{
		"controller", "--cache-dir", p.CacheDir,
		"--metrics-bind-address", metrics, "--health-probe-bind-address", probe, "--webhook-bind-address", webhook,
	}, opts.Args...)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = p.dir, output, output
	cmd.Env = []string{"PATH=", "KUBECONFIG=" + p.kubeconfig(), "TMPDIR=" + filepath.Join(p.dir, "absent")}
	if err := p.confine(cmd, opts.Unprivileged); err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	p.process, p.PID, p.ended = cmd.Process, cmd.Process.Pid, make(chan struct{})
	go func() {
		p.exit = cmd.Wait()
		close(p.ended)
	}()
	return p.awaitReady(ctx)
}

func (p *Controller) awaitReady(ctx context.Context) error {
	var early error
	err := Poll(ctx, func() error {
		select {
		case <-p.ended:
			early = errors.Join(errors.New("it ended before it was ready"), p.exit)
			return nil
		default:
			_, err := get(ctx, p.probeURL+"/readyz")
			return err
		}
	})
	return errors.Join(early, err)
}

var errKilled = errors.New("killed")

// Stop sends SIGTERM, and returns an error unless the controller exits with status 0 or was ended by Kill.
func (p *Controller) Stop() error {
	_ = p.process.Signal(syscall.SIGTERM)
	select {
	case <-p.ended:
	case <-time.After(patience):
		p.Kill()
		return errors.New("SIGTERM did not end the controller")
	}
	if errors.Is(p.exit, errKilled) {
		return nil
	}
	return p.exit
}

// Kill ends the controller as a crash would.
func (p *Controller) Kill() {
	if p.process.Kill() == nil {
		<-p.ended
		p.exit = errKilled
	}
	<-p.ended
}

// Close kills the controller if it still runs, and removes its log and its own cache directory.
func (p *Controller) Close() error {
	if p.process != nil {
		p.Kill()
	}
	return os.RemoveAll(p.dir)
}

// Log returns what the controller has printed.
func (p *Controller) Log() string {
	text, _ := os.ReadFile(filepath.Join(p.dir, "log"))
	return string(text)
}

// Metrics returns each series' value under its name as Prometheus' text format has it, labels included.
func (p *Controller) Metrics(t testing.TB) map[string]float64 {
	t.Helper()
	text, err := get(t.Context(), p.metricsURL+"/metrics")
	must(t, err)
	series := map[string]float64{}
	for line := range strings.Lines(text) {
		if i := strings.LastIndexByte(line, ' '); i > 0 && line[0] != '#' {
			series[line[:i]], err = strconv.ParseFloat(strings.TrimSpace(line[i:]), 64)
			must(t, err)
		}
	}
	return series
}

func get(ctx context.Context, url string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return "", err
	}
	defer func() { _ = resp.Body.Close() }()
	body, err := io.ReadAll(resp.Body)
	if resp.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s: %s: %s", url, resp.Status, body)
	}
	return string(body), err
}
