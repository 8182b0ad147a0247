package gitrepo_test

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/transport"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"
	"golang.org/x/crypto/ssh/knownhosts"

	"renderplan.dev/renderplan/test/gittest"
)

// Opening a session takes no context, so an SSH dial cannot be cancelled. This stops compiling when it does.
var _ func(transport.Transport, *transport.Endpoint, transport.AuthMethod) (transport.UploadPackSession, error) = transport.Transport.NewUploadPackSession

// When this test fails, go-git has learnt something, and code of ours can go.
func TestWhatGoGitsSessionsCannotDo(t *testing.T) {
	server := gittest.NewServer(t)
	repo := server.Repo(t, "r")
	tip := repo.Commit(t, "main", "one", nil)
	endpoint, client := must(transport.NewEndpoint(repo.URL)), githttp.NewClient(&http.Client{})
	advertise := func(ctx context.Context) (*packp.AdvRefs, error) {
		return must(client.NewUploadPackSession(endpoint, nil)).AdvertisedReferencesContext(ctx)
	}
	if has := must(advertise(t.Context())).Capabilities; has.Supports(capability.ThinPack) || has.Supports(capability.MultiACKDetailed) {
		t.Errorf("it keeps the capabilities %s", has)
	}

	server.Intercept(func(kind gittest.Kind, w http.ResponseWriter, r *http.Request, git http.Handler) {
		if r.Header.Set("Git-Protocol", "version=2"); kind != gittest.Push {
			git.ServeHTTP(w, r)
		}
	})
	if _, err := advertise(t.Context()); err == nil {
		t.Error("it reads an advertisement of version 2")
	}
	if packets := pktline.NewScanner(strings.NewReader("0001")); packets.Scan() || !errors.Is(packets.Err(), pktline.ErrInvalidPktLen) {
		t.Error("it reads a delimiter packet")
	}

	update := packp.NewReferenceUpdateRequest()
	update.Commands, update.Packfile = []*packp.Command{{Name: "refs/heads/new", New: plumbing.NewHash(tip)}}, io.NopCloser(strings.NewReader(""))
	if _, err := must(client.NewReceivePackSession(endpoint, nil)).ReceivePack(t.Context(), update); err != nil {
		t.Errorf("it takes an empty answer to a push for a failure: %v", err)
	}
}

// go-git leaves known_hosts to this package.
func TestTheKnownHostsPackageDiffersFromOpenSSH(t *testing.T) {
	host := newSSHKey()
	file := save(t, filepath.Join(t.TempDir(), "known_hosts"), "[127.0.0.1]:* "+public(host))
	run(t, "ssh-keygen", "-F", "[127.0.0.1]:2222", "-f", file) // which fails unless it finds the line
	if must(knownhosts.New(file))("127.0.0.1:2222", &net.TCPAddr{}, host.PublicKey()) == nil {
		t.Error("it takes a wildcard for a port")
	}
}
