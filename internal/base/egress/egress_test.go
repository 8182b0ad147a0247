package egress

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"renderplan.dev/renderplan/internal/base/fault"
)

func TestCheck(t *testing.T) {
	policy := Policy{AllowedHosts: []string{"Git.example.com", "*.corp.example", "registry.example.com:5000", "[::1]"}}
	for _, c := range []struct {
		host, port string
		allowed    bool
	}{
		{"git.example.com", "22", true},
		{"git.example.com.other.example", "443", false},
		{"a.corp.example", "443", true},
		{"acorp.example", "443", false},
		{"registry.example.com", "5000", true},
		{"registry.example.com", "443", false},
		{"::1", "80", true},
	} {
		if err := policy.Check(c.host, c.port); (err == nil) != c.allowed {
			t.Errorf("Check(%s, %s) = %v", c.host, c.port, err)
		}
	}
}

func TestRedirectsAndSizesAreConfined(t *testing.T) {
	var reached atomic.Bool
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) }))
	defer other.Close()
	allowed := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/away" {
			http.Redirect(w, r, other.URL, http.StatusFound)
		} else {
			_, _ = io.WriteString(w, strings.Repeat("x", 1001))
		}
	}))
	defer allowed.Close()
	transport, err := Policy{AllowedHosts: []string{allowed.Listener.Addr().String()}, MaxBytes: 1000}.Transport(nil)
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]fault.Reason{"/away": fault.HostNotAllowed, "/large": fault.LimitExceeded} {
		resp, err := (&http.Client{Transport: transport}).Get(allowed.URL + path)
		if err == nil {
			_, err = io.ReadAll(resp.Body)
			_ = resp.Body.Close()
		}
		if fault.ReasonOf(err) != want || reached.Load() {
			t.Errorf("%s: %v, want %s; the other server was reached: %v", path, err, want, reached.Load())
		}
	}
}

func TestAStalledConnectionFails(t *testing.T) {
	ours, theirs := net.Pipe()
	defer func() { _ = theirs.Close() }()
	conn := watchedConn{Conn: ours, patience: 10 * time.Millisecond}
	_, readErr := conn.Read(make([]byte, 1))
	_, writeErr := conn.Write([]byte("x"))
	for _, err := range []error{readErr, writeErr} {
		if err == nil || !strings.Contains(err.Error(), "carried nothing") {
			t.Errorf("got %v", err)
		}
	}
}
