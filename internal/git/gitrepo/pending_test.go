package gitrepo_test

import (
	"net/http"
	"sync"
	"testing"
	"time"

	"renderplan.dev/renderplan/internal/git/gitrepo"
	"renderplan.dev/renderplan/test/gittest"
)

func TestAListingUnderWayServesOnlyThoseWhoMayUseIt(t *testing.T) {
	server := gittest.NewServer(t)
	repo, client := server.Repo(t, "r"), gitrepo.NewClient(gitrepo.Options{})
	repo.Commit(t, "main", "One", map[string]string{"a": "1"})
	r, early := remote(repo.URL).WithRefs("refs/heads/main"), time.Now()
	held, release := make(chan struct{}), make(chan struct{})
	server.Intercept(func(kind gittest.Kind, w http.ResponseWriter, req *http.Request, git http.Handler) {
		if git.ServeHTTP(w, req); kind == gittest.List {
			server.Intercept(nil)
			close(held)
			<-release
		}
	})
	var group sync.WaitGroup
	for range 5 {
		group.Go(func() { must(client.ListSince(t.Context(), r, early)) })
	}
	<-held
	newer := repo.Commit(t, "main", "Two", map[string]string{"a": "2"})
	if got := must(client.ListSince(t.Context(), r, time.Now())).Tip("refs/heads/main").Commit; got != newer {
		t.Errorf("a later listing has %s, want %s", got, newer)
	}
	close(release)
	if group.Wait(); server.Counts().Lists != 2 {
		t.Errorf("the server had %d listings, want 2", server.Counts().Lists)
	}
}
