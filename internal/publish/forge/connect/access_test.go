package connect

import (
	"crypto/ed25519"
	"encoding/pem"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"renderplan.dev/renderplan/internal/base/fault"
)

func TestAPassphraseIsNoToken(t *testing.T) {
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		t.Fatal(err)
	}
	block, err := ssh.MarshalPrivateKeyWithPassphrase(key, "", []byte("passphrase"))
	if err != nil {
		t.Fatal(err)
	}
	secret := map[string][]byte{"identity": pem.EncodeToMemory(block), "password": []byte("passphrase")}
	if _, err = (Config{}).fromSecret(secret); fault.ReasonOf(err) != fault.InvalidReference || !strings.Contains(err.Error(), "add the key bearerToken") {
		t.Errorf("got %v", err)
	}
	secret["bearerToken"] = []byte("token\r\n")
	if got, err := (Config{}).fromSecret(secret); err != nil || got.Token != "token" {
		t.Errorf("got %+v, %v", got, err)
	}
}
