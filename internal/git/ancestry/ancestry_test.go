package ancestry_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/giturl"
	"renderplan.dev/renderplan/internal/git/ancestry"
	"renderplan.dev/renderplan/internal/git/gitrepo"
	"renderplan.dev/renderplan/test/gittest"
)

// history writes a line of commits on b0, and then commits and merges at random on it and four more branches.
func history(random *rand.Rand, commits int) string {
	var script strings.Builder
	tips := make([]int, 5)
	for mark := 1; mark <= commits; mark++ {
		branch := 0
		if mark > commits/2 {
			branch = random.IntN(len(tips))
		}
		fmt.Fprintf(&script, "commit refs/heads/b%d\nmark :%d\ncommitter T <t@example.com> %d +0000\ndata 0\n", branch, mark, 1_700_000_000+mark)
		if tips[branch] == 0 && branch > 0 {
			fmt.Fprintf(&script, "from :%d\n", 1+random.IntN(mark-1))
		} else if other := tips[random.IntN(len(tips))]; other != 0 && other != tips[branch] && random.IntN(8) == 0 {
			fmt.Fprintf(&script, "merge :%d\n", other)
		}
		tips[branch] = mark
	}
	return script.String()
}

func TestMergeBaseIsGits(t *testing.T) {
	server := gittest.NewServer(t)
	client := gitrepo.NewClient(gitrepo.Options{})
	for seed := range uint64(3) {
		repo := server.Repo(t, fmt.Sprint("repo", seed))
		if _, err := repo.Run(history(rand.New(rand.NewPCG(seed, 0)), 200), "fast-import", "--quiet"); err != nil {
			t.Fatal(err)
		}
		repo.Commit(t, "unrelated", "Start again", map[string]string{"a": "1"})
		url, err := giturl.Parse(repo.URL)
		if err != nil {
			t.Fatal(err)
		}
		listing, err := client.List(t.Context(), gitrepo.Remote{URL: url})
		if err != nil {
			t.Fatal(err)
		}
		graph := ancestry.Graph{}
		mergeBase := func(branch string) (string, error) {
			return graph.MergeBase(t.Context(), listing, listing.Tip("refs/heads/b0"), listing.Tip("refs/heads/"+branch))
		}
		for _, branch := range []string{"b0", "b1", "b2", "b3", "b4"} {
			want := strings.Fields(repo.Git(t, "merge-base", "--all", "b0", branch))
			if got, err := mergeBase(branch); err != nil || !slices.Contains(want, got) {
				t.Errorf("seed %d, %s: got %s, %v; Git has %s", seed, branch, got, err, want)
			}
		}
		before := client.Fetches()
		if _, err := mergeBase("b1"); err != nil || client.Fetches() != before {
			t.Errorf("asking again took %d fetches: %v", client.Fetches()-before, err)
		}
		if _, err := mergeBase("unrelated"); fault.ReasonOf(err) != fault.RefNotFound {
			t.Errorf("unrelated histories: %v", err)
		}
	}
}
