package gitrepo_test

import (
	"fmt"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"testing"

	"renderplan.dev/renderplan/internal/base/egress"
	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/git/gitrepo"
	"renderplan.dev/renderplan/test/gittest"
)

func save(t *testing.T, name, content string) string {
	t.Helper()
	_ = os.MkdirAll(filepath.Dir(name), 0o700)
	if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return name
}

var loopback = egress.Policy{AllowedHosts: []string{"127.0.0.1"}}

func TestInsteadOf(t *testing.T) {
	server := gittest.NewServer(t)
	server.RequireAuth("user", "s3cret")
	server.Repo(t, "mirror/r").Commit(t, "main", "one", files{"f": "mirror"})
	server.Repo(t, "local/r").Commit(t, "main", "one", files{"f": "local"})
	t.Setenv("GIT_CONFIG_GLOBAL", save(t, filepath.Join(t.TempDir(), "config"), fmt.Sprintf(
		"[url %q]\ninsteadOf = https://git.example.com/\ninsteadOf = git@git.example.com:\n[url %q]\ninsteadOf = https://git.example.com/team/\n",
		strings.Replace(server.URL, "://", "://user:s3cret@", 1)+"/mirror/", server.Root+"/local/")))
	user := newClient(t, gitrepo.Options{UserCredentials: true, AllowFile: true, Policy: loopback})
	for url, want := range map[string]string{"https://git.example.com/r.git": "mirror", "git@git.example.com:r.git": "mirror", "https://git.example.com/team/r.git": "local"} {
		wantFiles(t, must(fetch(t, user, remote(url), gitrepo.Ref{})), files{"f": want})
	}
	must(push(t, must(user.List(t.Context(), remote("https://git.example.com/r.git"))), "main", nil, write("g", "")))

	_, err := user.List(t.Context(), remote("https://git.example.com/r.git", "bearerToken", "for that host"))
	wantFault(t, err, fault.HostNotAllowed, "git.example.com:443")
	_, err = newClient(t, gitrepo.Options{Policy: loopback}).List(t.Context(), remote("https://git.example.com/r.git"))
	wantFault(t, err, fault.HostNotAllowed, "git.example.com:443")
}

func TestSSHConfig(t *testing.T) {
	need(t, "ssh")
	user, host, home := newSSHKey(), newSSHKey(), t.TempDir()
	_, port, _ := net.SplitHostPort(sshd{acceptEnv: true}.start(t, user, host))
	repo := gittest.NewServer(t).Repo(t, "r")
	t.Setenv("HOME", home)
	t.Setenv("SSH_AUTH_SOCK", "")
	save(t, filepath.Join(home, ".ssh", "config"), fmt.Sprintf(
		"Host stranger\n UserKnownHostsFile none\nHost nobody\n User nobody\nHost *\n HostName 127.0.0.1\n Port %s\n IdentityFile %q\n UserKnownHostsFile %q\n",
		port, save(t, filepath.Join(home, "key"), user.identity()), save(t, filepath.Join(home, "hosts"), "* "+public(host))))

	options := gitrepo.Options{UserCredentials: true, Policy: loopback}
	must(push(t, must(newClient(t, options).List(t.Context(), remote("work:"+repo.Dir))), "main", nil, write("f", "1")))
	wantFiles(t, must(fetch(t, newClient(t, options), remote("git@work:"+repo.Dir), gitrepo.Ref{})), files{"f": "1"})
	for url, want := range map[string]string{"stranger:": "Host key verification failed", "nobody:": "Permission denied"} {
		_, err := newClient(t, options).List(t.Context(), remote(url+repo.Dir))
		wantFault(t, err, fault.AuthenticationFailed, want)
	}
	_, err := newClient(t, options).List(t.Context(), remote("a;b@work:"+repo.Dir))
	wantFault(t, err, fault.InvalidPlan, "the user of an SSH URL")
	options.Policy.AllowedHosts = []string{"work"}
	_, err = newClient(t, options).List(t.Context(), remote("work:"+repo.Dir))
	wantFault(t, err, fault.HostNotAllowed, "127.0.0.1:"+port)
}

func TestInsteadOfLeadsWhereItLeadsGit(t *testing.T) {
	server := gittest.NewServer(t)
	server.Repo(t, "a/r").Commit(t, "main", "one", files{"f": "a"})
	server.Repo(t, "b/r").Commit(t, "main", "one", files{"f": "b"})
	for _, c := range []struct{ url, toA, toB string }{
		{"work:r.git", "work:", "wor"},
		{"https://Git.Example.com/r.git", "https://Git.Example.com/", "https://"},
		{"ssh://git@git.example.com:22/r.git", "ssh://git@git.example.com:22/", "ssh://git@"},
		{"git+ssh://git@git.example.com/r.git", "git+ssh://git@git.example.com/", "git@"},
		{"https://git.example.com/r.git", "https://git.example.com/", "https://git.example.com/"},
		{"https://git.example.com/a/r.git", "https://token@git.example.com/a/", "https://git.example.com/a/"},
		{"git@git.example.com:r.git", "ssh://git@git.example.com:", "git@git.example.com:"},
		{"https://git.example.com/grün/r.git", "https://git.example.com/grün/", "https://git.example.com/"},
	} {
		t.Setenv("GIT_CONFIG_GLOBAL", save(t, filepath.Join(t.TempDir(), "config"), fmt.Sprintf(
			"[url %q]\ninsteadOf = %s\n[url %q]\ninsteadOf = %s\n", server.URL+"/a/", c.toA, server.URL+"/b/", c.toB)))
		to := strings.TrimSpace(run(t, "git", "ls-remote", "--get-url", c.url))
		if !strings.HasPrefix(to, server.URL) {
			t.Fatalf("Git takes %s to %s", c.url, to)
		}
		want := must(fetch(t, newClient(t, gitrepo.Options{}), remote(to), gitrepo.Ref{}))
		got, err := fetch(t, newClient(t, gitrepo.Options{UserCredentials: true, Policy: loopback}), remote(c.url), gitrepo.Ref{})
		if err != nil || got.Hash != want.Hash {
			t.Errorf("%s does not lead to %s: %v", c.url, to, err)
		}
	}
}

func TestTheSSHUserIsThatOfGit(t *testing.T) {
	key, host, home, account := newSSHKey(), newSSHKey(), t.TempDir(), must(user.Current()).Username
	repo := gittest.NewServer(t).Repo(t, "r")
	t.Setenv("HOME", home)
	t.Setenv("SSH_AUTH_SOCK", "")
	for _, c := range []struct{ url, settings, user string }{
		{"work:", "User deploy", "deploy"},
		{"work:", "User " + account, account},
		{"ssh://work", "Match originalhost work\nUser " + account, account},
		{"other@work:", "User deploy", "other"},
	} {
		_, port, _ := net.SplitHostPort(sshd{user: c.user}.start(t, key, host))
		config := save(t, filepath.Join(home, ".ssh", "config"), fmt.Sprintf("HostName 127.0.0.1\nPort %s\nIdentityFile %q\nUserKnownHostsFile %q\nHost work\n%s\n",
			port, save(t, filepath.Join(home, "key"), key.identity()), save(t, filepath.Join(home, "hosts"), "* "+public(host)), c.settings))
		run(t, "git", "-c", "core.sshCommand=ssh -F "+config, "ls-remote", c.url+repo.Dir)
		if _, err := newClient(t, gitrepo.Options{UserCredentials: true, Policy: loopback}).List(t.Context(), remote(c.url+repo.Dir)); err != nil {
			t.Errorf("%s with %q: %v", c.url, c.settings, err)
		}
	}
}
