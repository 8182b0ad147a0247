package gitrepo_test

import (
	"errors"
	"testing"

	sdk "code.gitea.io/sdk/gitea"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/git/gitrepo"
	"renderplan.dev/renderplan/test/gitea"
)

func TestAgainstGitea(t *testing.T) {
	server := gitea.Start(t)
	for _, scheme := range []string{"http", "ssh"} {
		t.Run(scheme, func(t *testing.T) {
			repo, client := server.CreateRepo(t, scheme), newClient(t, gitrepo.Options{})
			r, wrong := remote(repo.URL), remote(repo.URL, "username", server.User, "password", "wrong")
			if r.Secret = server.HTTPSecret(); scheme == "ssh" {
				r, wrong = remote(repo.SSHURL), remote(repo.SSHURL, "identity", newSSHKey().identity(), "known_hosts", string(server.KnownHosts))
				r.Secret = server.SSHSecret()
			}
			_, err := client.List(t.Context(), wrong)
			wantFault(t, err, fault.AuthenticationFailed, "rejected")

			first := must(push(t, must(client.List(t.Context(), r)), "main", nil, write("d/f", "1"))).Hash
			stale := must(client.List(t.Context(), r))
			repo.Commit(t, "main", "two", files{"g": "2"})
			if _, err := push(t, stale, "main", nil, write("h", "")); !errors.Is(err, gitrepo.ErrLostRace) {
				t.Errorf("a late push: %v", err)
			}
			wantFiles(t, must(fetch(t, client, r, gitrepo.Ref{})), files{"d/f": "1", "g": "2"})
			wantFiles(t, must(fetch(t, newClient(t, gitrepo.Options{}), r, gitrepo.Ref{Commit: first})), files{"d/f": "1"})

			large := files{"d/f": "1", "g": "2", "large": noise(1, 300_000)}
			repo.Commit(t, "main", "three", large)
			filtered := must(fetch(t, client, r, gitrepo.Ref{}))
			if entry, _, _ := filtered.Find("large"); filtered.IsFetched(entry) {
				t.Error("the large file came with the commit")
			}
			wantFiles(t, filtered, large)

			if _, _, err := server.API.CreateBranchProtection(repo.Owner, repo.Name, sdk.CreateBranchProtectionOption{RuleName: "main"}); err != nil {
				t.Fatal(err)
			}
			_, err = push(t, must(client.List(t.Context(), r)), "main", nil, write("h", ""))
			wantFault(t, err, fault.PushRejected, "protected branch")
		})
	}
}
