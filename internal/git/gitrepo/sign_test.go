package gitrepo_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/git/gitrepo"
	"renderplan.dev/renderplan/test/gittest"
)

// need skips the test without the program, or fails it if CI is set.
func need(t *testing.T, program string) {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil {
		if os.Getenv("CI") != "" {
			t.Fatal(err)
		}
		t.Skipf("SKIPPED: %s is not installed", program)
	}
}

func run(t *testing.T, program string, args ...string) string {
	t.Helper()
	need(t, program)
	out, err := exec.CommandContext(t.Context(), program, args...).Output()
	if err != nil {
		t.Fatalf("%s %q: %v", program, args, err)
	}
	return string(out)
}

// A keyPair is a key that the real programs made, and Git's settings for it.
type keyPair struct {
	secret, public map[string][]byte
	settings       []string
}

func sshPair(t *testing.T, name string) keyPair {
	t.Helper()
	file := filepath.Join(t.TempDir(), "key")
	run(t, "ssh-keygen", "-q", "-t", map[string]string{"first": "ed25519", "second": "ecdsa"}[name], "-N", "", "-f", file)
	public := string(must(os.ReadFile(file + ".pub")))
	for suffix, content := range map[string]string{".allowed": "* " + public, ".locked": string(must(os.ReadFile(file)))} {
		if err := os.WriteFile(file+suffix, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	run(t, "ssh-keygen", "-q", "-p", "-a", "1", "-N", "phrase", "-f", file+".locked")
	return keyPair{
		secretOf("identity", string(must(os.ReadFile(file+".locked"))), "password", "phrase\n"), secretOf("k.sshpub", public),
		[]string{"-c", "gpg.format=ssh", "-c", "gpg.ssh.allowedSignersFile=" + file + ".allowed", "-c", "user.signingKey=" + file},
	}
}

func gpgPair(t *testing.T, name string) keyPair {
	t.Helper()
	gpg := func(args ...string) string { return run(t, "gpg", append([]string{"--batch", "--armor"}, args...)...) }
	gpg("--quick-generate-key", name+"@example.com", "ed25519", "sign")
	return keyPair{
		secretOf("git.asc", gpg("--export-secret-keys", name), "passphrase", "phrase"), secretOf("k.asc", gpg("--export", name)),
		[]string{"-c", "user.signingKey=" + name},
	}
}

func gpgHome(t *testing.T) {
	t.Helper()
	home := t.TempDir()
	t.Setenv("GNUPGHOME", home)
	for name, content := range map[string]string{"gpg.conf": "pinentry-mode loopback\npassphrase phrase\n", "gpg-agent.conf": "s2k-count 65536\n"} {
		if err := os.WriteFile(filepath.Join(home, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	t.Cleanup(func() { _ = exec.Command("gpgconf", "--homedir", home, "--kill", "gpg-agent").Run() })
}

func TestSignatures(t *testing.T) {
	for kind, generate := range map[string]func(*testing.T, string) keyPair{"ssh": sshPair, "gpg": gpgPair} {
		t.Run(kind, func(t *testing.T) {
			gpgHome(t)
			repo, client := gittest.NewServer(t).Repo(t, "r"), newClient(t, gitrepo.Options{})
			key, other := generate(t, "first"), generate(t, "second")
			git := func(args ...string) string { return repo.Git(t, append(key.settings, args...)...) }
			verify := func(ref gitrepo.Ref, keys map[string][]byte) error {
				return must(fetch(t, client, remote(repo.URL), ref)).Verify(keys)
			}
			must(push(t, must(client.List(t.Context(), remote(repo.URL))), "main", must(gitrepo.NewSigner(kind, key.secret)), write("f", "")))
			git("verify-commit", "main")
			git("fsck", "--strict")

			git("update-ref", "refs/heads/main", git("commit-tree", "-S", "-p", "main", "-m", "Signed by Git", "-m", "gpgsig in the body", "main^{tree}"))
			both := map[string][]byte{}
			for name, text := range key.public {
				both[name] = []byte(strings.ReplaceAll("\uFEFF"+string(other.public[name])+string(text), "\n", "\r\n"))
			}
			if err := verify(gitrepo.Ref{}, both); err != nil {
				t.Error(err)
			}
			wantFault(t, verify(gitrepo.Ref{}, other.public), fault.SourceUnverified, "does not list")
			wantFault(t, verify(gitrepo.Ref{}, secretOf("key.pub", "")), fault.InvalidReference, "no public key")
			wantFault(t, verify(gitrepo.Ref{}, secretOf("k.asc", "text")), fault.InvalidReference, "k.asc")

			altered := strings.Replace(git("cat-file", "commit", "main"), "Signed by Git", "Altered", 1) + "\n"
			git("update-ref", "refs/heads/main", strings.TrimSpace(must(repo.Run(altered, "hash-object", "-w", "-t", "commit", "--stdin"))))
			wantFault(t, verify(gitrepo.Ref{}, key.public), fault.SourceUnverified, "signature")

			git("tag", "-s", "-m", "Signed", "v1", repo.Commit(t, "main", "unsigned", nil))
			wantFault(t, verify(gitrepo.Ref{Tag: "v1"}, key.public), fault.SourceUnverified, "is not signed")

			key.secret["password"], key.secret["passphrase"] = nil, nil
			_, err := gitrepo.NewSigner(kind, key.secret)
			wantFault(t, err, fault.InvalidReference, "encrypted")
		})
	}
}
