package branch_test

import (
	"fmt"
	"strings"
	"testing"

	"renderplan.dev/renderplan/internal/base/giturl"
	"renderplan.dev/renderplan/internal/git/gitrepo"
	"renderplan.dev/renderplan/internal/publish"
	"renderplan.dev/renderplan/internal/publish/branch"
	"renderplan.dev/renderplan/test/gittest"
)

func fleet(perDir int) files {
	content := files{}
	for i := range 600 * perDir {
		content[fmt.Sprintf("apps/a%d/overlays/e%d/f%d.yaml", i%200, i/200%3, i/600)] = strings.Repeat(fmt.Sprintf("key%d: value\n", i), 40)
	}
	return content
}

// newProcess returns all the Git work of a new process that reads a source of 2,400 files, and publishes 3,000.
func newProcess(b *testing.B, source *gittest.Repo) func(output *gittest.Repo, cache string, render publish.Proposal) {
	source.Commit(b, "main", "fleet", fleet(4))
	return func(output *gittest.Repo, cache string, render publish.Proposal) {
		client := gitrepo.NewClient(gitrepo.Options{CacheDir: cache})
		defer func() { _ = client.Close() }()
		listing := must(client.List(b.Context(), gitrepo.Remote{URL: must(giturl.Parse(source.URL))}))
		commit := must(listing.Fetch(b.Context(), listing.Tip("refs/heads/main")))
		for dirs := []gitrepo.Entry{commit.Root()}; len(dirs) > 0; dirs = dirs[1:] {
			if dirs[0].Mode == gitrepo.Dir {
				dirs = append(dirs, must(commit.ReadTree(dirs[0]))...)
			}
		}
		destination := branch.New(client, branch.Config{Remote: gitrepo.Remote{URL: must(giturl.Parse(output.URL))}, Branch: "out", Namespace: "ns", Name: "a"})
		must(destination.Head(b.Context()))
		must(destination.Publish(b.Context(), propose(render)))
	}
}

// BenchmarkOneFile finds one new source commit, and changes one published file.
func BenchmarkOneFile(b *testing.B) {
	server, cache := gittest.NewServer(b), b.TempDir()
	source, output := server.Repo(b, "source"), server.Repo(b, "output")
	run, render := newProcess(b, source), proposal(fleet(5))
	run(output, cache, render)
	for i := 0; b.Loop(); i++ {
		b.StopTimer()
		source.Commit(b, "main", "change", files{"apps/a0/overlays/e0/f0.yaml": fmt.Sprint(i)})
		render.Files[0].Data = fmt.Append(nil, i)
		b.StartTimer()
		run(output, cache, render)
	}
}

// BenchmarkAllFiles starts without a cache, and publishes to an empty repository.
func BenchmarkAllFiles(b *testing.B) {
	server := gittest.NewServer(b)
	run, render := newProcess(b, server.Repo(b, "source")), proposal(fleet(5))
	for i := 0; b.Loop(); i++ {
		b.StopTimer()
		output := server.Repo(b, fmt.Sprint("output", i))
		b.StartTimer()
		run(output, b.TempDir(), render)
	}
}
