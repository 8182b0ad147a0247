// Package credentials reads the keys of a Secret. The keys are Flux's, so that existing Secrets work.
package credentials

import (
	"bytes"
	"strings"
)

// A Secret is the data of a Kubernetes Secret. A key that is absent reads as empty.
type Secret map[string][]byte

// Line reads a one-line key, without the final newline that `kubectl create secret --from-file` keeps.
func (s Secret) Line(key string) string { return strings.TrimRight(string(s[key]), "\r\n") }

// File reads a key that holds a file, without the byte order mark that some editors add.
func (s Secret) File(key string) []byte { return bytes.TrimPrefix(s[key], []byte("\ufeff")) }

// Username is the user for HTTP.
func (s Secret) Username() string { return s.Line("username") }

// Password is the password for HTTP, or the passphrase of the Identity.
func (s Secret) Password() string { return s.Line("password") }

// BearerToken is a token for HTTP.
func (s Secret) BearerToken() string { return s.Line("bearerToken") }

// Identity is a private key for SSH.
func (s Secret) Identity() []byte { return s.File("identity") }

// KnownHosts are the public keys of SSH servers.
func (s Secret) KnownHosts() []byte { return s.File("known_hosts") }

// CA holds the certificates to trust beside the system's.
func (s Secret) CA() []byte {
	if ca := s["ca.crt"]; len(ca) > 0 {
		return ca
	}
	return s["caFile"]
}

// ClientCertificate is a certificate for TLS and its private key.
func (s Secret) ClientCertificate() (certificate, key []byte) { return s["tls.crt"], s["tls.key"] }

// HasTLS reports whether there is a CA or a client certificate.
func (s Secret) HasTLS() bool {
	certificate, _ := s.ClientCertificate()
	return len(s.CA()) > 0 || len(certificate) > 0
}

// A GitHubApp is what it takes to get an installation's tokens. Without an ID there is no App.
type GitHubApp struct {
	ID, InstallationID, InstallationOwner, BaseURL, PrivateKey string
}

// GitHubApp reads the keys that begin with githubApp.
func (s Secret) GitHubApp() GitHubApp {
	return GitHubApp{
		ID: s.Line("githubAppID"), InstallationID: s.Line("githubAppInstallationID"), InstallationOwner: s.Line("githubAppInstallationOwner"),
		BaseURL: s.Line("githubAppBaseURL"), PrivateKey: string(s["githubAppPrivateKey"]),
	}
}
