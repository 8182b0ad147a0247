package gitrepo_test

import (
	"context"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/limit"
	"renderplan.dev/renderplan/internal/git/gitrepo"
	"renderplan.dev/renderplan/test/gittest"
)

// noise does not compress below half of its size.
func noise(seed byte, size int) string {
	data := make([]byte, size/2)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return hex.EncodeToString(data)
}

func cacheFiles(dir string) []string { return must(filepath.Glob(filepath.Join(dir, "git", "*"))) }

func TestFetchIsIncrementalAndShared(t *testing.T) {
	inBothVersions(t, testFetchIsIncrementalAndShared)
}

func testFetchIsIncrementalAndShared(t *testing.T, server *gittest.Server) {
	repo, options := server.Repo(t, "r"), gitrepo.Options{CacheDir: t.TempDir()}
	want := files{"big": noise(1, 200_000), "edited": noise(2, 200_000)}
	repo.Commit(t, "main", "one", want)
	must(fetch(t, newClient(t, options), remote(repo.URL), gitrepo.Ref{}))
	if info := must(os.Stat(filepath.Join(options.CacheDir, "git"))); runtime.GOOS != "windows" && info.Mode().Perm() != 0o700 {
		t.Errorf("the cache has the mode %s", info.Mode())
	}

	repo.Commit(t, "main", "never seen", files{"passing": noise(3, 200_000)})
	want["edited"] += "more"
	repo.Commit(t, "main", "three", want, "passing")
	server.ResetCounts()
	client := newClient(t, options)
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() { wantFiles(t, must(fetch(t, client, remote(repo.URL), gitrepo.Ref{})), want) })
	}
	group.Wait()
	if counts := server.Counts(); counts.Lists != 8 || counts.Fetches != 1 || client.Fetches() != 1 || counts.FetchedBytes > 2000 {
		t.Errorf("%+v", counts)
	}
}

func TestCacheServesOnlyWhatTheRemoteWould(t *testing.T) {
	server, other := gittest.NewServer(t), gittest.NewServer(t)
	server.RequireAuth("owner", "s3cret")
	repo, namesake := server.Repo(t, "r"), other.Repo(t, "r")
	namesake.Commit(t, "main", "other", nil)
	pin := gitrepo.Ref{Commit: repo.Commit(t, "main", "private", files{"f": "private"})}
	repo.Commit(t, "main", "later", nil)
	client := newClient(t, gitrepo.Options{CacheDir: t.TempDir()})
	for range 2 {
		must(fetch(t, client, remote(repo.URL, "username", "owner", "password", "s3cret"), pin))
	}
	if client.Fetches() != 1 {
		t.Errorf("%d fetches", client.Fetches())
	}

	_, err := fetch(t, client, remote(repo.URL), pin)
	wantFault(t, err, fault.AuthenticationFailed, "wants credentials")
	_, err = fetch(t, client, remote(namesake.URL), pin)
	wantFault(t, err, fault.RefNotFound, "has no commit")

	// The same URL shows another user no ref that leads to the commit.
	server.RequireAuth("guest", "guest")
	server.SpeakV0() // In version 2, Git serves every object that it has to everyone.
	repo.Commit(t, "public", "public", nil)
	repo.Git(t, "update-ref", "-d", "refs/heads/main")
	_, err = fetch(t, client, remote(repo.URL, "username", "guest", "password", "guest"), pin)
	wantFault(t, err, fault.RefNotFound, "has no commit")
}

func TestDamagedCacheCostsOnlyTime(t *testing.T) {
	repo := gittest.NewServer(t).Repo(t, "r")
	want := files{"d/f": noise(1, 9000)}
	repo.Commit(t, "main", "one", want)
	for name, damage := range map[string]func([]byte) []byte{
		"emptied":   func([]byte) []byte { return nil },
		"truncated": func(b []byte) []byte { return b[:len(b)/2] },
		"data":      func(b []byte) []byte { b[len(b)/2]++; return b },
		"size":      func(b []byte) []byte { copy(b[min(12, len(b)):], "\x9f\xff\xff\xff\x7f"); return b }, // of the first object, now past every limit
		"index":     func(b []byte) []byte { b[max(0, len(b)-80)]++; return b },
		"footer":    func(b []byte) []byte { b[max(0, len(b)-12)]--; return b },
	} {
		t.Run(name, func(t *testing.T) {
			options := gitrepo.Options{CacheDir: t.TempDir()}
			for _, fetches := range []int{1, 1, 0} {
				client := newClient(t, options)
				wantFiles(t, must(fetch(t, client, remote(repo.URL), gitrepo.Ref{})), want)
				if client.Fetches() != fetches {
					t.Errorf("%d fetches, want %d", client.Fetches(), fetches)
				}
				if damage != nil {
					rewriteCache(t, options.CacheDir, damage)
				}
				damage = nil
			}
		})
	}
	t.Run("unwritable", func(t *testing.T) {
		wantFiles(t, must(fetch(t, newClient(t, gitrepo.Options{CacheDir: filepath.Join(repo.Dir, "HEAD")}), remote(repo.URL), gitrepo.Ref{})), want)
	})
}

func rewriteCache(t *testing.T, dir string, damage func([]byte) []byte) {
	t.Helper()
	for _, name := range cacheFiles(dir) {
		if err := os.WriteFile(name, damage(must(os.ReadFile(name))), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

// A pack this large is read from its file as needed, so damage can come after it was opened.
func TestLargePackIsRepairedInUse(t *testing.T) {
	repo := gittest.NewServer(t).Repo(t, "r")
	repo.Git(t, "config", "core.compression", "0")
	want := files{"large": strings.Repeat(noise(1, 1000), 17_000)}
	repo.Commit(t, "main", "one", want)
	options := gitrepo.Options{CacheDir: t.TempDir()}
	flip := func(b []byte) []byte {
		if len(b) > 1<<20 {
			b[len(b)/2]++
		}
		return b
	}
	wantFiles(t, must(fetch(t, newClient(t, options), remote(repo.URL), gitrepo.Ref{})), want)
	open := must(fetch(t, newClient(t, options), remote(repo.URL), gitrepo.Ref{}))
	rewriteCache(t, options.CacheDir, flip)
	wantFiles(t, open, want)

	rewriteCache(t, options.CacheDir, flip)
	want["large"] += "a delta on the damaged file"
	repo.Commit(t, "main", "two", want)
	wantFiles(t, must(fetch(t, newClient(t, options), remote(repo.URL), gitrepo.Ref{})), want)
}

func TestCacheStaysWithinItsBound(t *testing.T) {
	repo := gittest.NewServer(t).Repo(t, "r")
	options := gitrepo.Options{CacheDir: t.TempDir(), CacheBytes: 200_000}
	for i := range byte(10) {
		want := files{"f": noise(i, 50_000)}
		repo.Commit(t, "main", "change", want)
		wantFiles(t, must(fetch(t, newClient(t, options), remote(repo.URL), gitrepo.Ref{})), want)
		var size int64
		for _, name := range cacheFiles(options.CacheDir) {
			size += must(os.Stat(name)).Size()
		}
		if size > options.CacheBytes || size < 25_000 {
			t.Fatalf("the cache has %d bytes", size)
		}
	}
}

func TestLimits(t *testing.T) { inBothVersions(t, testLimits) }

func testLimits(t *testing.T, server *gittest.Server) {
	repo := server.Repo(t, "r")
	repo.Commit(t, "noise", "large on the wire", files{"f": noise(1, 400_000)})
	repo.Commit(t, "zeros", "large when inflated", files{"f": strings.Repeat("0", 400_000)})
	similar := files{}
	for i := range 20 {
		similar[fmt.Sprint(i)] = noise(2, 20_000) + fmt.Sprint(i)
	}
	repo.Commit(t, "deltas", "large when deltas are applied", similar)
	for _, url := range []string{repo.URL, "file://" + repo.Dir} {
		client := newClient(t, gitrepo.Options{AllowFile: true, Limits: limit.Limits{FetchBytes: 100_000}})
		for _, name := range []string{"noise", "zeros", "deltas"} {
			c, err := fetch(t, client, remote(url), gitrepo.Ref{Branch: name})
			if err == nil && url != repo.URL { // A local repository leaves out large files until they are read.
				_, err = c.ReadBlob(must(c.ReadTree(c.Root()))[0])
			}
			wantFault(t, err, fault.LimitExceeded, "--max-fetch-size")
		}
	}
	c := must(fetch(t, newClient(t, gitrepo.Options{Limits: limit.Limits{FileBytes: 1000}}), remote(repo.URL), gitrepo.Ref{Branch: "deltas"}))
	entry := must(c.ReadTree(c.Root()))[0]
	_, err := c.ReadBlob(entry)
	wantFault(t, err, fault.LimitExceeded, "--max-file-size")
	if got := string(must(c.ReadOutput(entry))); got != similar[entry.Name] {
		t.Error("ReadOutput gave another content")
	}
}

func TestBrokenConnections(t *testing.T) { inBothVersions(t, testBrokenConnections) }

func testBrokenConnections(t *testing.T, server *gittest.Server) {
	repo, want := server.Repo(t, "r"), files{"f": noise(1, 200_000)}
	repo.Commit(t, "main", "one", want)
	for _, kind := range []gittest.Kind{gittest.List, gittest.Fetch} {
		client := newClient(t, gitrepo.Options{CacheDir: t.TempDir()})
		for _, broken := range []gittest.Fault{gittest.Refuse, gittest.Lose, gittest.Cut, gittest.Truncate} {
			server.Break(kind, broken, 9)
			_, err := fetch(t, client, remote(repo.URL), gitrepo.Ref{})
			wantFault(t, err, fault.GitOperationFailed, repo.URL)
		}
		server.Break(kind, gittest.Stall, 9)
		ctx, cancel := context.WithTimeout(t.Context(), 400*time.Millisecond)
		listing, err := client.List(ctx, remote(repo.URL))
		if err == nil {
			_, err = listing.Fetch(ctx, listing.Tip("refs/heads/main"))
		}
		cancel()
		wantFault(t, err, fault.Timeout, "deadline")
		server.Intercept(nil)
		wantFiles(t, must(fetch(t, client, remote(repo.URL), gitrepo.Ref{})), want)
	}
}

func TestCancelledFetchDoesNotFailThoseWhoWait(t *testing.T) {
	server := gittest.NewServer(t)
	repo := server.Repo(t, "r")
	repo.Commit(t, "main", "one", files{"f": "1"})
	listing := must(newClient(t, gitrepo.Options{}).List(t.Context(), remote(repo.URL)))
	ctx, cancel := context.WithCancel(t.Context())
	var group sync.WaitGroup
	server.Intercept(func(_ gittest.Kind, _ http.ResponseWriter, r *http.Request, _ http.Handler) {
		server.Intercept(nil)
		group.Go(func() { wantFiles(t, must(listing.Fetch(t.Context(), listing.Tip("HEAD"))), files{"f": "1"}) })
		cancel()
		<-r.Context().Done()
	})
	_, err := listing.Fetch(ctx, listing.Tip("HEAD"))
	wantFault(t, err, fault.GitOperationFailed, "canceled")
	group.Wait()
}
