package gitrepo

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha1"
	"encoding/base64"
	"net"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"renderplan.dev/renderplan/internal/base/fault"
)

// hostKeys are the lines of known_hosts that concern one host. The knownhosts package, on which go-git builds,
// reads only files, which the controller may have nowhere to write, and matches no port with a wildcard.
type hostKeys struct {
	host                       string
	keys, authorities, revoked []ssh.PublicKey
}

// parseKnownHosts passes over lines that it cannot read, as OpenSSH does.
func parseKnownHosts(text []byte, address string) hostKeys {
	h := hostKeys{host: knownhosts.Normalize(address)}
	for line := range bytes.Lines(text) {
		// The parser takes no comment of several words.
		fields, needed := bytes.Fields(line), 3
		if len(fields) > 0 && fields[0][0] == '@' {
			needed++
		}
		marker, patterns, key, _, _, err := ssh.ParseKnownHosts(bytes.Join(fields[:min(needed, len(fields))], []byte(" ")))
		switch {
		case err != nil:
		case marker == "revoked":
			h.revoked = append(h.revoked, key)
		case !matchesHost(patterns, h.host):
		case marker == "cert-authority":
			h.authorities = append(h.authorities, key)
		case marker == "":
			h.keys = append(h.keys, key)
		}
	}
	return h
}

func matchesHost(patterns []string, host string) (matched bool) {
	for _, pattern := range patterns {
		pattern, negated := strings.CutPrefix(pattern, "!")
		if matchesPattern(pattern, host) {
			if negated {
				return false
			}
			matched = true
		}
	}
	return matched
}

func matchesPattern(pattern, host string) bool {
	if hashed, ok := strings.CutPrefix(pattern, "|1|"); ok {
		encodedSalt, want, _ := strings.Cut(hashed, "|")
		salt, err := base64.StdEncoding.DecodeString(encodedSalt)
		mac := hmac.New(sha1.New, salt)
		mac.Write([]byte(host))
		return err == nil && base64.StdEncoding.EncodeToString(mac.Sum(nil)) == want
	}
	pattern = strings.ToLower(knownhosts.Normalize(pattern))
	matched, _ := path.Match(strings.NewReplacer("[", `\[`, "]", `\]`).Replace(pattern), host)
	return matched
}

// algorithms makes a server with several keys show one that is listed.
func (h hostKeys) algorithms() (algorithms []string) {
	if len(h.authorities) > 0 {
		algorithms = []string{
			ssh.CertAlgoED25519v01, ssh.CertAlgoECDSA256v01, ssh.CertAlgoECDSA384v01, ssh.CertAlgoECDSA521v01,
			ssh.CertAlgoRSASHA512v01, ssh.CertAlgoRSASHA256v01,
		}
	}
	for _, key := range h.keys {
		if key.Type() == ssh.KeyAlgoRSA {
			algorithms = append(algorithms, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256)
		}
		algorithms = append(algorithms, key.Type())
	}
	return algorithms
}

func containsKey(keys []ssh.PublicKey, key ssh.PublicKey) bool {
	return slices.ContainsFunc(keys, func(k ssh.PublicKey) bool { return bytes.Equal(k.Marshal(), key.Marshal()) })
}

func (h hostKeys) check(address string, remote net.Addr, key ssh.PublicKey) error {
	cert, certified := key.(*ssh.Certificate)
	if certified {
		key = cert.Key
	}
	checker := ssh.CertChecker{IsHostAuthority: func(authority ssh.PublicKey, _ string) bool {
		return containsKey(h.authorities, authority) && !containsKey(h.revoked, authority)
	}}
	shown := key.Type() + " " + ssh.FingerprintSHA256(key)
	switch {
	case containsKey(h.revoked, key):
		return fault.New(fault.AuthenticationFailed, "known_hosts revokes the host key of %s (%s)", h.host, shown)
	case containsKey(h.keys, key), certified && checker.CheckHostKey(address, remote, cert) == nil:
		return nil
	case len(h.keys)+len(h.authorities) == 0:
		return fault.New(fault.AuthenticationFailed, "unknown host key: known_hosts has no line for %s, which shows %s", h.host, shown)
	default:
		return fault.New(fault.AuthenticationFailed, "the host key of %s (%s) is not the one in known_hosts", h.host, shown)
	}
}

func userKnownHosts() (text []byte) {
	files := []string{"/etc/ssh/ssh_known_hosts"}
	if home, err := os.UserHomeDir(); err == nil {
		files = append(files, filepath.Join(home, ".ssh", "known_hosts"))
	}
	for _, file := range files {
		content, _ := os.ReadFile(file)
		text = append(append(text, bytes.TrimPrefix(content, []byte("\uFEFF"))...), '\n')
	}
	return text
}
