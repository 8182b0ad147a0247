package gitrepo

import (
	"bytes"
	"slices"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/hiddeco/sshsig"
	"golang.org/x/crypto/ssh"

	"renderplan.dev/renderplan/internal/base/credentials"
	"renderplan.dev/renderplan/internal/base/fault"
)

// sshNamespace is what Git signs under, so that a signature made for another purpose does not count.
const sshNamespace = "git"

// A Signer makes the armoured signature of a commit.
type Signer interface {
	Sign(commit []byte) ([]byte, error)
}

// NewSigner reads a key of the kind "ssh" (`identity`, `password`) or "gpg" (`git.asc`, `passphrase`).
func NewSigner(kind string, secret map[string][]byte) (Signer, error) {
	switch kind {
	case "ssh":
		key, err := parseIdentity(secret)
		if err != nil {
			return nil, err
		}
		return sshSigner{key}, nil
	case "gpg":
		return newGPGSigner(secret)
	default:
		return nil, fault.New(fault.InvalidPlan, "the type of a signing key is ssh or gpg, not %q", kind)
	}
}

type sshSigner struct{ key ssh.Signer }

func (s sshSigner) Sign(commit []byte) ([]byte, error) {
	signature, err := sshsig.Sign(bytes.NewReader(commit), s.key, sshsig.HashSHA512, sshNamespace)
	if err != nil {
		return nil, fault.New(fault.InvalidReference, "signing with the key identity: %w", err)
	}
	return sshsig.Armor(signature), nil
}

type gpgSigner struct{ key *openpgp.Entity }

func newGPGSigner(secret credentials.Secret) (Signer, error) {
	keys, err := openpgp.ReadArmoredKeyRing(bytes.NewReader(secret.File("git.asc")))
	keys = slices.DeleteFunc(keys, func(key *openpgp.Entity) bool { return key.PrivateKey == nil })
	if err != nil || len(keys) != 1 {
		return nil, fault.New(fault.InvalidReference, "the key git.asc must hold one private key, as `gpg --export-secret-keys --armor` writes it; for an SSH key, set type: ssh")
	}
	if err := keys[0].DecryptPrivateKeys([]byte(secret.Line("passphrase"))); err != nil {
		return nil, fault.New(fault.InvalidReference, "the key in git.asc is encrypted, and the key passphrase does not open it")
	}
	return gpgSigner{keys[0]}, nil
}

func (s gpgSigner) Sign(commit []byte) ([]byte, error) {
	var signature bytes.Buffer
	if err := openpgp.ArmoredDetachSign(&signature, s.key, bytes.NewReader(commit), nil); err != nil {
		return nil, fault.New(fault.InvalidReference, "signing with the key git.asc, which may have expired: %w", err)
	}
	return signature.Bytes(), nil
}
