// Package gittest serves real Git repositories on loopback, through `git http-backend`.
// It counts requests and can break connections. The demo and the benchmark use it too.
package gittest

import (
	"bytes"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"
)

// Kind is what a request asks of the server.
type Kind int

// The kinds of request.
const (
	List         Kind = iota // the refs, for reading
	Fetch                    // objects
	PushList                 // the refs, for writing
	Push                     // a ref update
	Capabilities             // what the server can do in version 2 of the protocol; not counted
)

// Counts are the authenticated requests that a server has had.
type Counts struct {
	Lists, Fetches, PushLists, Pushes int
	// FetchedBytes and PushedBytes are the sizes of the fetches' answers and of the pushes.
	FetchedBytes, PushedBytes int
}

// An Interceptor answers a request in the server's place. It may call git for the real answer.
type Interceptor func(kind Kind, w http.ResponseWriter, r *http.Request, git http.Handler)

// A Server serves the bare repositories under one directory. It is an
// http.Handler too, so that a test can put it behind TLS or another path.
type Server struct {
	URL  string // such as http://127.0.0.1:4711
	Root string

	backend *cgi.Handler
	server  *http.Server

	mu             sync.Mutex
	user, password string
	counts         Counts
	intercept      Interceptor
	v0             bool
}

// Start serves the repositories under root until Close.
func Start(root string) (*Server, error) {
	git, err := exec.LookPath("git")
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(root, 0o750); err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s := &Server{URL: "http://" + listener.Addr().String(), Root: root}
	s.backend = &cgi.Handler{
		Path: git, Args: []string{"http-backend"}, Dir: root,
		Env:    append(isolation(), "GIT_PROJECT_ROOT="+root, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=gittest"),
		Stderr: io.Discard, Logger: log.New(io.Discard, "", 0),
	}
	s.server = &http.Server{Handler: s, ReadHeaderTimeout: time.Minute}
	go func() { _ = s.server.Serve(listener) }()
	return s, nil
}

// NewServer starts a server that ends with the test.
func NewServer(t testing.TB) *Server {
	t.Helper()
	s, err := Start(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}

// Close stops the server and leaves its directory.
func (s *Server) Close() error { return s.server.Close() }

// RequireAuth makes every request need these basic credentials. An empty user lifts that.
func (s *Server) RequireAuth(user, password string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.user, s.password = user, password
}

// SpeakV0 makes the server ignore a request for version 2 of the protocol, as an old one does.
func (s *Server) SpeakV0() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.v0 = true
}

// Intercept hands every authenticated request to f. Nil restores the server.
func (s *Server) Intercept(f Interceptor) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.intercept = f
}

// Counts returns the requests since the start or since ResetCounts.
func (s *Server) Counts() Counts {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.counts
}

// ResetCounts sets the counts to zero.
func (s *Server) ResetCounts() { s.count(func(c *Counts) { *c = Counts{} }) }

func (s *Server) count(update func(*Counts)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	update(&s.counts)
}

// ServeHTTP implements http.Handler.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	wantUser, wantPassword, intercept := s.user, s.password, s.intercept
	if s.v0 {
		r.Header.Del("Git-Protocol")
	}
	s.mu.Unlock()
	if user, password, _ := r.BasicAuth(); wantUser != "" && (user != wantUser || password != wantPassword) {
		w.Header().Set("WWW-Authenticate", `Basic realm="gittest"`)
		http.Error(w, "wrong credentials", http.StatusUnauthorized)
		return
	}
	// CGI cannot pass on a chunked body.
	body, err := io.ReadAll(r.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil

	kind := kindOf(r, body)
	s.count(func(c *Counts) {
		switch kind {
		case List:
			c.Lists++
		case Fetch:
			c.Fetches++
		case PushList:
			c.PushLists++
		case Push:
			c.Pushes++
			c.PushedBytes += len(body)
		}
	})
	if kind == Fetch {
		w = fetchMeter{w, s}
	}
	if intercept == nil {
		s.backend.ServeHTTP(w, r)
		return
	}
	intercept(kind, w, r, s.backend)
}

func kindOf(r *http.Request, body []byte) Kind {
	switch {
	case strings.HasSuffix(r.URL.Path, "/git-upload-pack") && bytes.Contains(body, []byte("command=ls-refs")):
		return List
	case strings.HasSuffix(r.URL.Path, "/git-upload-pack"):
		return Fetch
	case strings.HasSuffix(r.URL.Path, "/git-receive-pack"):
		return Push
	case r.URL.Query().Get("service") == "git-receive-pack":
		return PushList
	case r.Header.Get("Git-Protocol") == "version=2":
		return Capabilities
	default:
		return List
	}
}

type fetchMeter struct {
	http.ResponseWriter
	server *Server
}

func (m fetchMeter) Write(p []byte) (int, error) {
	m.server.count(func(c *Counts) { c.FetchedBytes += len(p) })
	return m.ResponseWriter.Write(p)
}

func (m fetchMeter) Unwrap() http.ResponseWriter { return m.ResponseWriter }

// isolation keeps the user's Git configuration out.
func isolation() []string {
	return []string{"GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull}
}
