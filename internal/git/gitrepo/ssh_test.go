package gitrepo_test

import (
	"bytes"
	"cmp"
	"context"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/crypto/ssh/knownhosts"

	"renderplan.dev/renderplan/internal/base/egress"
	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/git/gitrepo"
	"renderplan.dev/renderplan/test/gittest"
)

type sshKey struct {
	private ed25519.PrivateKey
	ssh.Signer
}

func newSSHKey() sshKey {
	_, private, _ := ed25519.GenerateKey(nil)
	return sshKey{private, must(ssh.NewSignerFromKey(private))}
}

func (k sshKey) identity() string {
	return string(pem.EncodeToMemory(must(ssh.MarshalPrivateKey(k.private, ""))))
}

func public(key ssh.Signer) string { return string(ssh.MarshalAuthorizedKey(key.PublicKey())) }

func listen(t *testing.T, network, address string, serve func(net.Conn)) string {
	t.Helper()
	listener := must((&net.ListenConfig{}).Listen(t.Context(), network, address))
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				serve(conn)
				_ = conn.Close()
			}()
		}
	}()
	return listener.Addr().String()
}

// startSSH serves stock Git as sshd would, and returns its address.
func startSSH(t *testing.T, user sshKey, hostKeys ...ssh.Signer) string {
	t.Helper()
	return sshd{}.start(t, user, hostKeys...)
}

type sshd struct {
	ssh.Config
	user      string // git if empty
	acceptEnv bool   // which version 2 of Git's protocol needs
}

func (d sshd) start(t *testing.T, user sshKey, hostKeys ...ssh.Signer) string {
	t.Helper()
	config := &ssh.ServerConfig{Config: d.Config, PublicKeyCallback: func(meta ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
		if meta.User() != cmp.Or(d.user, "git") || !bytes.Equal(key.Marshal(), user.PublicKey().Marshal()) {
			return nil, errors.New("unknown key")
		}
		return &ssh.Permissions{}, nil
	}}
	for _, key := range hostKeys {
		config.AddHostKey(key)
	}
	return listen(t, "tcp", "127.0.0.1:0", func(conn net.Conn) {
		_, channels, requests, err := ssh.NewServerConn(conn, config)
		if err != nil {
			return
		}
		go ssh.DiscardRequests(requests)
		for offered := range channels {
			if channel, requests, err := offered.Accept(); err == nil {
				d.runSession(t.Context(), channel, requests)
			}
		}
	})
}

func (d sshd) runSession(ctx context.Context, channel ssh.Channel, requests <-chan *ssh.Request) {
	defer func() { _ = channel.Close() }()
	request, env := <-requests, os.Environ()
	for ; request != nil && request.Type == "env"; request = <-requests {
		var variable struct{ Name, Value string }
		if d.acceptEnv && ssh.Unmarshal(request.Payload, &variable) == nil {
			env = append(env, variable.Name+"="+variable.Value)
		}
	}
	var payload struct{ Command string }
	if request == nil || ssh.Unmarshal(request.Payload, &payload) != nil || request.Reply(true, nil) != nil {
		return
	}
	cmd := exec.CommandContext(ctx, "sh", "-c", strings.Replace(payload.Command, "git-", "git ", 1))
	cmd.Env, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = env, channel, channel.Stderr(), time.Second
	stdin := must(cmd.StdinPipe())
	go func() {
		_, _ = io.Copy(stdin, channel)
		_ = stdin.Close()
	}()
	if cmd.Run() == nil {
		_, _ = channel.SendRequest("exit-status", false, make([]byte, 4))
	}
}

func TestSSHAgainstStockGit(t *testing.T) {
	t.Run("v0", func(t *testing.T) { testSSH(t, sshd{}) })
	t.Run("v2", func(t *testing.T) { testSSH(t, sshd{acceptEnv: true}) })
}

func TestEverySupportedKeyExchangeIsOffered(t *testing.T) {
	user, host, repo := newSSHKey(), newSSHKey(), gittest.NewServer(t).Repo(t, "r")
	for _, exchange := range ssh.SupportedAlgorithms().KeyExchanges {
		address := sshd{Config: ssh.Config{KeyExchanges: []string{exchange}}}.start(t, user, host)
		r := remote("ssh://"+address+repo.Dir, "identity", user.identity(), "known_hosts", "* "+public(host))
		if _, err := newClient(t, gitrepo.Options{}).List(t.Context(), r); err != nil {
			t.Errorf("%s: %v", exchange, err)
		}
	}
}

func testSSH(t *testing.T, server sshd) {
	user, host := newSSHKey(), newSSHKey()
	address, repo := server.start(t, user, host), gittest.NewServer(t).Repo(t, "it's here")
	r := remote("ssh://"+address+repo.Dir, "identity", user.identity(), "password", "ignored", "known_hosts", knownhosts.Line([]string{address}, host.PublicKey()))
	client := newClient(t, gitrepo.Options{})
	first := must(push(t, must(client.List(t.Context(), r)), "main", nil, write("f", "1"))).Hash

	// In version 0, the server gives by name only what a ref points to.
	repo.Commit(t, "main", "two", files{"f": "2"})
	listing := must(client.List(t.Context(), r))
	repo.Commit(t, "main", "three", files{"f": "3"})
	overtaken := must(listing.Fetch(t.Context(), listing.Tip("refs/heads/main")))
	wantFiles(t, overtaken, files{"f": "2"})
	wantFiles(t, must(must(overtaken.History(t.Context(), 2)).Commit(first)), files{"f": "1"})
	wantFiles(t, must(fetch(t, newClient(t, gitrepo.Options{}), r, gitrepo.Ref{Commit: first})), files{"f": "1"})
	_, err := fetch(t, client, r, gitrepo.Ref{Commit: strings.Repeat("1", 40)})
	wantFault(t, err, fault.RefNotFound, "has no commit")

	if _, err = push(t, listing, "main", nil, write("f", "late")); !errors.Is(err, gitrepo.ErrLostRace) {
		t.Errorf("a late push: %v", err)
	}
	repo.Git(t, "tag", "-a", "-m", "annotated", "v1", first)
	wantFiles(t, must(fetch(t, newClient(t, gitrepo.Options{}), r, gitrepo.Ref{Tag: "v1"})), files{"f": "1"})

	r.URL.Path += "-missing"
	_, err = client.List(t.Context(), r)
	wantFault(t, err, fault.GitOperationFailed, "does not appear to be a git repository")
}

func TestKnownHosts(t *testing.T) {
	user, host, authority, stranger := newSSHKey(), newSSHKey(), newSSHKey(), newSSHKey()
	second := must(ssh.NewSignerFromKey(must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))))
	unused := must(ssh.NewSignerFromKey(must(ecdsa.GenerateKey(elliptic.P384(), rand.Reader))))
	cert := &ssh.Certificate{Key: host.PublicKey(), CertType: ssh.HostCert, ValidPrincipals: []string{"127.0.0.1"}, ValidBefore: ssh.CertTimeInfinity}
	if err := cert.SignCert(rand.Reader, authority); err != nil {
		t.Fatal(err)
	}
	address := startSSH(t, user, host, second, must(ssh.NewCertSigner(cert, host)))
	url, name := "ssh://git@"+address+gittest.NewServer(t).Repo(t, "r").Dir, knownhosts.Normalize(address)
	client := newClient(t, gitrepo.Options{})
	for hosts, refusal := range map[string]string{
		"\uFEFF" + name + " " + strings.TrimSpace(public(host)) + " a long comment\r\n": "",
		"# comment\nnot a line\nother," + name + " " + public(second):                   "",
		knownhosts.HashHostname(name) + " " + public(host):                              "",
		"[127.0.0.?]:* " + public(host):                                                 "",
		"@cert-authority " + name + " " + public(authority):                             "",
		"@cert-authority " + name + " " + public(stranger):                              "is not the one in known_hosts",
		name + " " + public(stranger):                                                   "is not the one in known_hosts",
		name + " " + public(authority):                                                  "is not the one in known_hosts",
		name + " " + public(unused):                                                     "no host key of a type",
		"127.0.0.1 " + public(host):                                                     "unknown host key",
		"*,!" + name + " " + public(host):                                               "unknown host key",
		name + " " + public(host) + "@revoked * " + public(host):                        "revokes",
	} {
		_, err := client.List(t.Context(), remote(url, "identity", user.identity(), "known_hosts", hosts))
		if refusal != "" {
			wantFault(t, err, fault.AuthenticationFailed, refusal)
		} else if err != nil {
			t.Errorf("%q: %v", hosts, err)
		}
	}

	hosts := name + " " + public(host)
	_, err := client.List(t.Context(), remote(url, "identity", stranger.identity(), "known_hosts", hosts))
	wantFault(t, err, fault.AuthenticationFailed, "rejected the SSH key")
	_, err = client.List(t.Context(), remote(url, "identity", user.identity()))
	wantFault(t, err, fault.InvalidReference, "known_hosts")
	confined := newClient(t, gitrepo.Options{Policy: egress.Policy{AllowedHosts: []string{"git.example.com"}}})
	_, err = confined.List(t.Context(), remote(url, "identity", user.identity(), "known_hosts", hosts))
	wantFault(t, err, fault.HostNotAllowed, "--allowed-hosts")
}

func TestSSHAgent(t *testing.T) {
	user, host, keyring := newSSHKey(), newSSHKey(), agent.NewKeyring()
	address, home := startSSH(t, user, host), t.TempDir()
	if err := errors.Join(
		keyring.Add(agent.AddedKey{PrivateKey: user.private}), os.Mkdir(filepath.Join(home, ".ssh"), 0o700),
		os.WriteFile(filepath.Join(home, ".ssh", "known_hosts"), []byte(knownhosts.Line([]string{address}, host.PublicKey())), 0o600),
	); err != nil {
		t.Fatal(err)
	}
	t.Setenv("HOME", home)
	t.Setenv("SSH_AUTH_SOCK", listen(t, "unix", filepath.Join(home, "a"), func(conn net.Conn) { _ = agent.ServeAgent(keyring, conn) }))
	r := remote("ssh://git@" + address + gittest.NewServer(t).Repo(t, "r").Dir)
	must(newClient(t, gitrepo.Options{UserCredentials: true}).List(t.Context(), r))
	_, err := newClient(t, gitrepo.Options{}).List(t.Context(), r)
	wantFault(t, err, fault.InvalidReference, "identity and known_hosts")
}

func TestStalledProcessesObeyTheContext(t *testing.T) {
	user, host := newSSHKey(), newSSHKey()
	silent := listen(t, "tcp", "127.0.0.1:0", func(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) })
	address, repo := startSSH(t, user, host), gittest.NewServer(t).Repo(t, "r")
	repo.Hook(t, "pre-receive", "while [ -d '"+repo.Dir+"' ]; do sleep 1; done")
	client := newClient(t, gitrepo.Options{AllowFile: true})
	for _, url := range []string{"ssh://" + silent + "/r", "ssh://" + address + repo.Dir, "file://" + repo.Dir} {
		ctx, cancel := context.WithTimeout(t.Context(), 400*time.Millisecond)
		listing, err := client.List(ctx, remote(url, "identity", user.identity(), "known_hosts", "* "+public(host)))
		if err == nil {
			err = listing.Push(ctx, "refs/heads/main", must(listing.NewCommit(gitrepo.Draft{Author: gitrepo.Signature{Name: "r"}})))
		}
		cancel()
		wantFault(t, err, fault.Timeout, "deadline")
	}
}
