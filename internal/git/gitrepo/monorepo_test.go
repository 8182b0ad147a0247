package gitrepo_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/limit"
	"renderplan.dev/renderplan/internal/git/gitrepo"
	"renderplan.dev/renderplan/test/gittest"
)

func TestAListingCostsOnlyItsOwnRefs(t *testing.T) {
	server := gittest.NewServer(t)
	repo := server.Repo(t, "r")
	tip := repo.Commit(t, "main", "one", nil)
	var packed strings.Builder
	for i := range 500 {
		fmt.Fprintf(&packed, "%s refs/pull/%d/head\n%[1]s refs/heads/topic/%[2]d\n", tip, i)
	}
	if err := os.WriteFile(filepath.Join(repo.Dir, "packed-refs"), []byte(packed.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	var requests, sent atomic.Int64
	server.Intercept(func(_ gittest.Kind, w http.ResponseWriter, r *http.Request, git http.Handler) {
		answer := httptest.NewRecorder()
		git.ServeHTTP(answer, r)
		requests.Add(1)
		sent.Add(int64(answer.Body.Len()))
		w.Header().Set("Content-Type", answer.Header().Get("Content-Type"))
		_, _ = answer.Body.WriteTo(w)
	})
	client, main := newClient(t, gitrepo.Options{}), remote(repo.URL).WithRefs("refs/heads/main")
	want := func(n int64, listing *gitrepo.Listing, err error) {
		t.Helper()
		if got := requests.Swap(0); err != nil || listing.Tip("refs/heads/main").Commit != tip || got != n || sent.Swap(0) > 500 {
			t.Errorf("%d requests, want %d small ones: %v", got, n, err)
		}
	}
	start := time.Now()
	listing, err := client.List(t.Context(), main)
	want(2, listing, err)
	listing, err = client.ListSince(t.Context(), main, start)
	want(0, listing, err)
	listing, err = client.ListSince(t.Context(), main.WithRefs("refs/heads/other"), start)
	want(1, listing, err)
	listing, err = client.ListSince(t.Context(), main, time.Now())
	want(1, listing, err)
	listing, err = client.ListSince(t.Context(), remote(repo.URL, "username", "other").WithRefs("refs/heads/main"), start)
	want(1, listing, err)

	wantFault(t, listing.Push(t.Context(), "refs/heads/topic/1", nil), fault.InternalError, "not listed")
	defer func() {
		if recover() == nil {
			t.Error("a ref that was not listed passed for an absent one")
		}
	}()
	listing.Tip("refs/heads/topic/1")
}

func filtering(t *testing.T, server *gittest.Server, content files) *gittest.Repo {
	t.Helper()
	repo := server.Repo(t, "r")
	if err := repo.AllowFilters(); err != nil {
		t.Fatal(err)
	}
	repo.Commit(t, "main", "one", content)
	return repo
}

func read(c *gitrepo.Commit, name string) (string, error) {
	entry, _, _ := c.Find(name)
	content, err := c.ReadBlob(entry)
	return string(content), err
}

func TestLargeFilesAreFetchedOnlyIfRead(t *testing.T) {
	server := gittest.NewServer(t)
	content := files{"small": "1", "crd": noise(1, 300_000), "other": noise(2, 300_000), "video": noise(3, 2_000_000)}
	repo := filtering(t, server, content)
	options := gitrepo.Options{CacheDir: t.TempDir(), Limits: limit.Limits{FetchBytes: 500_000, FileBytes: 400_000}}
	for i, most := range []int{200_000, 2000} {
		server.ResetCounts()
		c := must(fetch(t, newClient(t, options), remote(repo.URL), gitrepo.Ref{}))
		if must(read(c, "crd")) != content["crd"] || must(read(c, "small")) != fmt.Sprint(i+1) || server.Counts().FetchedBytes > most {
			t.Errorf("commit %d: %+v", i, server.Counts())
		}
		repo.Commit(t, "main", "two", files{"small": "2", "video": noise(4, 2_000_000)})
	}

	options.CacheDir = ""
	c := must(fetch(t, newClient(t, options), remote(repo.URL), gitrepo.Ref{}))
	_, err := read(c, "video")
	wantFault(t, err, fault.LimitExceeded, "video has 2000000 bytes, more than the limit of 400000 (--max-file-size)")
	server.Break(gittest.Fetch, gittest.Cut, 1)
	_, err = read(c, "crd")
	wantFault(t, err, fault.GitOperationFailed, "cut short")
	must(read(c, "crd"))
	_, err = read(c, "other")
	wantFault(t, err, fault.LimitExceeded, "--max-fetch-size")
}

// The server may send the small file as a delta on the large one, which the cache lacks.
func TestAFileThatShrinksPastTheFilter(t *testing.T) {
	large := noise(1, 300_000)
	repo, client := filtering(t, gittest.NewServer(t), files{"f": large}), newClient(t, gitrepo.Options{})
	must(fetch(t, client, remote(repo.URL), gitrepo.Ref{}))
	repo.Commit(t, "main", "two", files{"f": large[:200_000]})
	wantFiles(t, must(fetch(t, client, remote(repo.URL), gitrepo.Ref{})), files{"f": large[:200_000]})
}

// bodyOf leaves the request's body to be read again.
func bodyOf(r *http.Request) string {
	body := must(io.ReadAll(r.Body))
	r.Body = io.NopCloser(bytes.NewReader(body))
	return string(body)
}

func TestServersThatFilterOnlyInPart(t *testing.T) {
	want := files{"large": noise(1, 300_000)}
	for name, restrict := range map[string]func(*gittest.Server, *gittest.Repo){
		"only in version 0": func(server *gittest.Server, _ *gittest.Repo) { server.SpeakV0() },
		"not by size": func(_ *gittest.Server, repo *gittest.Repo) {
			repo.Git(t, "config", "uploadpackfilter.blob:limit.allow", "false")
		},
		"and serves no file by its name": func(server *gittest.Server, repo *gittest.Repo) {
			blob := repo.Git(t, "rev-parse", "main:large")
			server.Intercept(func(_ gittest.Kind, w http.ResponseWriter, r *http.Request, git http.Handler) {
				if strings.Contains(bodyOf(r), blob) {
					_, _ = io.WriteString(w, "0011ERR not valid")
					return
				}
				git.ServeHTTP(w, r)
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			server := gittest.NewServer(t)
			repo := filtering(t, server, want)
			restrict(server, repo)
			wantFiles(t, must(fetch(t, newClient(t, gitrepo.Options{}), remote(repo.URL), gitrepo.Ref{})), want)
		})
	}
}

func TestAnUnadvertisedCommitIsWantedOnlyWithTheCapability(t *testing.T) {
	server := gittest.NewServer(t)
	server.SpeakV0()
	repo := server.Repo(t, "r")
	pin := gitrepo.Ref{Commit: repo.Commit(t, "main", "one", files{"f": "1"})}
	repo.Commit(t, "main", "two", files{"f": "2"})
	var wanted atomic.Bool
	server.Intercept(func(_ gittest.Kind, w http.ResponseWriter, r *http.Request, git http.Handler) {
		wanted.CompareAndSwap(false, strings.Contains(bodyOf(r), "want "+pin.Commit))
		git.ServeHTTP(w, r)
	})
	for _, capable := range []bool{false, true} {
		repo.Git(t, "config", "uploadpack.allowReachableSHA1InWant", fmt.Sprint(capable))
		wantFiles(t, must(fetch(t, newClient(t, gitrepo.Options{}), remote(repo.URL), pin)), files{"f": "1"})
		if wanted.Load() != capable {
			t.Errorf("with the capability %t, the commit was wanted: %t", capable, wanted.Load())
		}
	}
}

func TestARepositoryThatMovesBetweenListings(t *testing.T) {
	server := gittest.NewServer(t)
	repo, moved, client := server.Repo(t, "old"), server.Repo(t, "new"), newClient(t, gitrepo.Options{})
	moved.Commit(t, "main", "one", files{"f": "1"})
	must(client.List(t.Context(), remote(repo.URL)))
	server.Intercept(func(_ gittest.Kind, w http.ResponseWriter, r *http.Request, git http.Handler) {
		if rest, old := strings.CutPrefix(r.URL.RequestURI(), "/old"); old {
			http.Redirect(w, r, "/new"+rest, http.StatusMovedPermanently)
			return
		}
		git.ServeHTTP(w, r)
	})
	wantFiles(t, must(fetch(t, client, remote(repo.URL), gitrepo.Ref{})), files{"f": "1"})
}

func TestANewProcessRecallsWhatTheServerCanDo(t *testing.T) {
	server, options := gittest.NewServer(t), gitrepo.Options{CacheDir: t.TempDir()}
	repo := filtering(t, server, nil)
	var requests atomic.Int64
	server.Intercept(func(_ gittest.Kind, w http.ResponseWriter, r *http.Request, git http.Handler) {
		requests.Add(1)
		git.ServeHTTP(w, r)
	})
	for _, step := range []struct {
		name     string
		change   func()
		requests int64
	}{
		{"at first", func() {}, 3},
		{"again", func() {}, 2},
		{"without filters", func() { repo.Git(t, "config", "uploadpack.allowFilter", "false") }, 4},
		{"still without", func() {}, 2},
		{"in version 0", server.SpeakV0, 3},
		{"still in version 0", func() {}, 2},
	} {
		step.change()
		repo.Commit(t, "main", "change", files{"f": step.name})
		wantFiles(t, must(fetch(t, newClient(t, options), remote(repo.URL), gitrepo.Ref{})), files{"f": step.name})
		if got := requests.Swap(0); got != step.requests {
			t.Errorf("%s: %d requests, want %d", step.name, got, step.requests)
		}
	}
}
