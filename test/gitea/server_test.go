package gitea_test

import (
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"renderplan.dev/renderplan/test/gitea"
)

func TestServer(t *testing.T) {
	var s *gitea.Server
	if !t.Run("serves", func(t *testing.T) {
		s = gitea.Start(t)
		checkPushAndWebhook(t, s)
		checkSSH(t, s)
	}) || s == nil {
		return
	}
	for _, address := range []string{s.Host, s.SSHAddress} {
		if conn, err := net.Dial("tcp", address); err == nil {
			_ = conn.Close()
			t.Errorf("%s is still served after the test", address)
		}
	}
}

func checkPushAndWebhook(t *testing.T, s *gitea.Server) {
	events := make(chan string, 8)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		events <- r.Header.Get("X-Gitea-Event")
	}))
	defer receiver.Close()
	repo := s.CreateRepo(t, "config")
	repo.AddWebhook(t, receiver.URL, "token")
	repo.Commit(t, "main", "First", map[string]string{"a": "1\n", "dir/b": "2"})
	repo.Commit(t, "other", "Apart", map[string]string{"d": "4"})
	repo.Commit(t, "main", "Second", map[string]string{"c": "3"}, "dir/b")
	for branch, want := range map[string]map[string]string{"main": {"a": "1\n", "c": "3"}, "other": {"d": "4"}} {
		if diff := cmp.Diff(want, repo.Files(t, branch)); diff != "" {
			t.Errorf("%s: %s", branch, diff)
		}
	}
	select {
	case event := <-events:
		if event != "push" {
			t.Errorf("event %q", event)
		}
	case <-time.After(time.Minute):
		t.Error("no webhook arrived")
	}
}

func checkSSH(t *testing.T, s *gitea.Server) {
	file := filepath.Join(t.TempDir(), "known_hosts")
	if err := os.WriteFile(file, s.KnownHosts, 0o600); err != nil {
		t.Fatal(err)
	}
	known, err := knownhosts.New(file)
	if err != nil {
		t.Fatal(err)
	}
	key, err := ssh.ParsePrivateKey(s.Identity)
	if err != nil {
		t.Fatal(err)
	}
	client, err := ssh.Dial("tcp", s.SSHAddress, &ssh.ClientConfig{User: "git", Auth: []ssh.AuthMethod{ssh.PublicKeys(key)}, HostKeyCallback: known})
	if err != nil {
		t.Fatal(err)
	}
	_ = client.Close()
}
