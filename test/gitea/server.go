// Package gitea runs a real Gitea on loopback for the length of a test: Git over
// HTTP and SSH, pull requests, webhooks and an OCI registry, all behind a login.
// It takes a few seconds to start, so let subtests share one.
package gitea

import (
	"crypto/ed25519"
	"crypto/rand"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"testing"

	sdk "code.gitea.io/sdk/gitea"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"renderplan.dev/renderplan/test/services"
)

// A Server is a running Gitea with one user, who is its administrator.
type Server struct {
	URL        string // http://127.0.0.1:port
	Host       string // 127.0.0.1:port, which is also the registry, over plain HTTP
	SSHAddress string // 127.0.0.1:port

	User, Password, Token string
	Identity, KnownHosts  []byte // the user's private SSH key, and the server's public one

	API *sdk.Client // acts as User
}

// Start runs a server until the test ends.
func Start(t testing.TB) *Server {
	t.Helper()
	hostKey, hostPublic := newKey(t)
	identity, userPublic := newKey(t)
	p := newProcess(t, services.Path(t, services.Gitea), hostKey)
	p.serve(t)

	s := &Server{
		Host:       fmt.Sprintf("127.0.0.1:%d", p.HTTPPort),
		SSHAddress: fmt.Sprintf("127.0.0.1:%d", p.SSHPort),
		User:       "tester", Password: rand.Text(), Identity: identity,
	}
	s.URL = "http://" + s.Host
	s.KnownHosts = []byte(knownhosts.Line([]string{s.SSHAddress}, hostPublic) + "\n")
	p.run(t, "admin", "user", "create", "--admin", "--must-change-password=false",
		"--username", s.User, "--password", s.Password, "--email", s.User+"@example.com")
	s.Token = s.newToken(t, s.User)

	var err error
	s.API, err = sdk.NewClient(s.URL, sdk.SetToken(s.Token))
	must(t, err)
	_, _, err = s.API.CreatePublicKey(sdk.CreateKeyOption{Title: "test", Key: string(ssh.MarshalAuthorizedKey(userPublic))})
	must(t, err)
	return s
}

// CreateUser adds a user with the same password and no rights, and returns a token of theirs.
func (s *Server) CreateUser(t testing.TB, name string) (token string) {
	t.Helper()
	_, _, err := s.API.AdminCreateUser(sdk.CreateUserOption{
		Username: name, Email: name + "@example.com", Password: s.Password, MustChangePassword: new(false),
	})
	must(t, err)
	return s.newToken(t, name)
}

func (s *Server) newToken(t testing.TB, user string) string {
	t.Helper()
	client, err := sdk.NewClient(s.URL, sdk.SetBasicAuth(user, s.Password))
	must(t, err)
	token, _, err := client.CreateAccessToken(sdk.CreateAccessTokenOption{
		Name: "test", Scopes: []sdk.AccessTokenScope{sdk.AccessTokenScopeAll},
	})
	must(t, err)
	return token.Token
}

// HTTPSecret is the data of a Secret for Git over HTTP and for the API.
func (s *Server) HTTPSecret() map[string][]byte {
	return map[string][]byte{"username": []byte(s.User), "password": []byte(s.Token)}
}

// SSHSecret is the data of a Secret for Git over SSH.
func (s *Server) SSHSecret() map[string][]byte {
	return map[string][]byte{"identity": s.Identity, "known_hosts": s.KnownHosts}
}

// RegistrySecret is the data of a Docker config Secret for the registry.
func (s *Server) RegistrySecret() map[string][]byte {
	auth := base64.StdEncoding.EncodeToString([]byte(s.User + ":" + s.Token))
	return map[string][]byte{".dockerconfigjson": fmt.Appendf(nil, `{"auths":{%q:{"auth":%q}}}`, s.Host, auth)}
}

// ArtifactURL is the oci:// URL of a repository in the registry that User may push to.
func (s *Server) ArtifactURL(name string) string {
	return "oci://" + s.Host + "/" + s.User + "/" + name
}

func newKey(t testing.TB) (privatePEM []byte, public ssh.PublicKey) {
	t.Helper()
	pub, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	block, err := ssh.MarshalPrivateKey(private, "")
	must(t, err)
	public, err = ssh.NewPublicKey(pub)
	must(t, err)
	return pem.EncodeToMemory(block), public
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("gitea: %v", err)
	}
}
