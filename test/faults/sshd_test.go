//go:build linux

package faults

import (
	"crypto/ed25519"
	"encoding/pem"
	"io"
	"net"
	"os/exec"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"

	"renderplan.dev/renderplan/test/gittest"
)

// serveSSH serves the output repository through stock Git, and returns its URL and the data of a Secret for it.
// Each connection is one request to the saboteur.
func (s *scene) serveSSH(b *saboteur) (url string, secret map[string]string) {
	_, key, err := ed25519.GenerateKey(nil)
	must(s.t, err)
	signer, err := ssh.NewSignerFromKey(key)
	must(s.t, err)
	identity, err := ssh.MarshalPrivateKey(key, "")
	must(s.t, err)
	config := &ssh.ServerConfig{PublicKeyCallback: func(ssh.ConnMetadata, ssh.PublicKey) (*ssh.Permissions, error) { return &ssh.Permissions{}, nil }}
	config.AddHostKey(signer)

	listener, err := (&net.ListenConfig{}).Listen(s.t.Context(), "tcp", "127.0.0.1:0")
	must(s.t, err)
	s.t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go s.serveSession(conn, config, b)
		}
	}()
	return "ssh://git@" + listener.Addr().String() + s.output.Dir,
		map[string]string{"identity": string(pem.EncodeToMemory(identity)), "known_hosts": "* " + string(ssh.MarshalAuthorizedKey(signer.PublicKey()))}
}

func (s *scene) serveSession(conn net.Conn, config *ssh.ServerConfig, b *saboteur) {
	defer func() { _ = conn.Close() }()
	fault, due := b.next()
	if due && fault == gittest.Refuse {
		return
	}
	_, channels, global, err := ssh.NewServerConn(conn, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(global)
	for offered := range channels {
		channel, requests, err := offered.Accept()
		if err != nil {
			return
		}
		for request := range requests {
			var payload struct{ Command string }
			if request.Type != "exec" || ssh.Unmarshal(request.Payload, &payload) != nil || request.Reply(true, nil) != nil {
				continue
			}
			stream := &brokenStream{Channel: channel, fault: fault, due: due}
			s.runGit(strings.Contains(payload.Command, "receive-pack"), stream)
			if due && fault != gittest.Truncate {
				return
			}
			_ = channel.Close()
		}
	}
}

func (s *scene) runGit(push bool, stream *brokenStream) {
	cmd := exec.CommandContext(s.t.Context(), "git", "upload-pack", s.output.Dir)
	if push {
		cmd.Args[1] = "receive-pack"
	}
	cmd.Env, cmd.Stdout, cmd.WaitDelay = []string{"GIT_CONFIG_NOSYSTEM=1", "GIT_PROTOCOL=version=2"}, stream, time.Second
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(stdin, stream)
		_ = stdin.Close()
	}()
	_ = cmd.Run()
}

// A brokenStream lets Git advertise and carry out the request, and then loses all or the end of its answer.
type brokenStream struct {
	ssh.Channel
	fault     gittest.Fault
	due, done bool
	asked     atomic.Bool
}

func (b *brokenStream) Read(p []byte) (int, error) {
	n, err := b.Channel.Read(p)
	b.asked.Store(true)
	return n, err
}

func (b *brokenStream) Write(p []byte) (int, error) {
	if !b.due || !b.asked.Load() {
		return b.Channel.Write(p)
	}
	if !b.done && b.fault != gittest.Lose {
		_, _ = b.Channel.Write(p[:len(p)/2])
	}
	b.done = true
	return len(p), nil
}
