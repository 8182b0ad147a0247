package gitrepo

import (
	"bytes"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"
	pgperrors "github.com/ProtonMail/go-crypto/openpgp/errors"
	"github.com/hiddeco/sshsig"
	"golang.org/x/crypto/ssh"

	"renderplan.dev/renderplan/internal/base/credentials"
	"renderplan.dev/renderplan/internal/base/fault"
)

// Verify accepts a commit that one of the keys signed: `*.asc` for PGP and `*.sshpub` for SSH.
// Only the commit's own signature counts, not that of a tag.
func (c *Commit) Verify(keys map[string][]byte) error {
	pgpKeys, sshKeys, err := parseSigners(keys)
	if err != nil {
		return err
	}
	signed, err := encoded(c.decoded.EncodeWithoutSignature)
	switch signature := c.decoded.PGPSignature; {
	case err != nil:
	case signature == "":
		err = errors.New("is not signed, and source.verify accepts only a commit that a listed key signed (a signed tag is not enough)")
	case strings.HasPrefix(signature, "-----BEGIN SSH SIGNATURE-----"):
		err = verifySSH(signed, signature, sshKeys)
	case strings.HasPrefix(signature, "-----BEGIN PGP SIGNATURE-----"):
		err = verifyPGP(signed, signature, pgpKeys)
	default:
		err = errors.New("has a signature that is neither PGP nor SSH")
	}
	if err != nil {
		return fault.New(fault.SourceUnverified, "the commit %s %w", c.Hash, err)
	}
	return nil
}

func verifySSH(signed []byte, armoured string, keys []ssh.PublicKey) error {
	signature, err := sshsig.Unarmor([]byte(armoured))
	if err != nil {
		return errors.New("has a malformed SSH signature")
	}
	if !containsKey(keys, signature.PublicKey) {
		return errors.New("is signed by the SSH key " + ssh.FingerprintSHA256(signature.PublicKey) + ", which source.verify does not list")
	}
	if sshsig.Verify(bytes.NewReader(signed), signature, signature.PublicKey, signature.HashAlgorithm, sshNamespace) != nil {
		return errors.New("does not match its SSH signature")
	}
	return nil
}

func verifyPGP(signed []byte, signature string, keys openpgp.EntityList) error {
	_, err := openpgp.CheckArmoredDetachedSignature(keys, bytes.NewReader(signed), strings.NewReader(signature), nil)
	switch {
	case errors.Is(err, pgperrors.ErrUnknownIssuer):
		return errors.New("is signed by a PGP key that source.verify does not list")
	case err != nil:
		return errors.New("has a PGP signature that is not valid: " + err.Error())
	}
	return nil
}

func parseSigners(keys map[string][]byte) (pgpKeys openpgp.EntityList, sshKeys []ssh.PublicKey, err error) {
	for _, name := range slices.Sorted(maps.Keys(keys)) {
		text, ok := credentials.Secret(keys).File(name), true
		switch {
		case strings.HasSuffix(name, ".asc"):
			pgpKeys, ok = appendPGPKeys(pgpKeys, text)
		case strings.HasSuffix(name, ".sshpub"):
			sshKeys, ok = appendSSHKeys(sshKeys, text)
		}
		if !ok {
			return nil, nil, fault.New(fault.InvalidReference, "the key %s of source.verify's Secret holds something that is not a public key", name)
		}
	}
	if len(pgpKeys)+len(sshKeys) == 0 {
		return nil, nil, fault.New(fault.InvalidReference, "source.verify's Secret has no public key under a name that ends in .asc (PGP) or .sshpub (SSH)")
	}
	return pgpKeys, sshKeys, nil
}

// appendPGPKeys reads every armoured block, where the library would stop after the first.
func appendPGPKeys(keys openpgp.EntityList, text []byte) (openpgp.EntityList, bool) {
	const begin = "-----BEGIN PGP "
	blocks := strings.Split(string(text), begin)[1:]
	for _, block := range blocks {
		ring, err := openpgp.ReadArmoredKeyRing(strings.NewReader(begin + block))
		if err != nil {
			return nil, false
		}
		keys = append(keys, ring...)
	}
	return keys, len(blocks) > 0
}

func appendSSHKeys(keys []ssh.PublicKey, text []byte) ([]ssh.PublicKey, bool) {
	for line := range bytes.Lines(text) {
		if line = bytes.TrimSpace(line); len(line) == 0 || line[0] == '#' {
			continue
		}
		key, _, _, _, err := ssh.ParseAuthorizedKey(line)
		if err != nil {
			return nil, false
		}
		keys = append(keys, key)
	}
	return keys, true
}
