package gitrepo_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"renderplan.dev/renderplan/internal/git/gitrepo"
	"renderplan.dev/renderplan/test/gittest"
)

// Each step is a new process on one cache, and the history is long enough to be rewritten in it.
func TestRandomHistoryReadsAsGitDoes(t *testing.T) {
	for _, scheme := range []string{"http", "v0", "file"} {
		t.Run(scheme, func(t *testing.T) {
			server := gittest.NewServer(t)
			if scheme == "v0" {
				server.SpeakV0()
			}
			repo := server.Repo(t, "r")
			r := remote(map[string]string{"http": repo.URL, "v0": repo.URL, "file": "file://" + repo.Dir}[scheme])
			options := gitrepo.Options{CacheDir: t.TempDir(), AllowFile: true}
			random := rand.New(rand.NewPCG(1, 2))
			want := files{"keep": ""}
			tips, states := []string{repo.Commit(t, "main", "first", want)}, []files{maps.Clone(want)}
			for step := range 24 {
				client := newClient(t, options)
				name, gone := fmt.Sprintf("d%d/e.%d/f", random.IntN(3), random.IntN(2)), fmt.Sprintf("d%d/e.0/f", random.IntN(3))
				content := strings.Repeat("a line that deltas can share\n", 200) + fmt.Sprint(random.IntN(4))
				delete(want, gone)
				want[name] = content
				var tip string
				switch {
				case step%11 == 10:
					back := random.IntN(len(tips))
					tip, want = tips[back], maps.Clone(states[back])
					repo.Git(t, "update-ref", "refs/heads/main", tip)
				case step%3 == 0:
					listing := must(client.List(t.Context(), r))
					tip = must(push(t, listing, "main", nil, gitrepo.Edit{Path: gone, Remove: true}, write(name, content))).Hash
				default:
					tip = repo.Commit(t, "main", "change", files{name: content}, gone)
				}
				tips, states = append(tips, tip), append(states, maps.Clone(want))
				wantFiles(t, must(fetch(t, client, r, gitrepo.Ref{})), want)
				if client.Fetches() > 1 || step%3 == 0 && step > 0 && step%11 != 10 && client.Fetches() > 0 {
					t.Errorf("step %d took %d fetches", step, client.Fetches())
				}
			}
			repo.Git(t, "fsck", "--strict")
			wantFiles(t, must(fetch(t, newClient(t, options), r, gitrepo.Ref{Commit: tips[0]})), states[0])
		})
	}
}
