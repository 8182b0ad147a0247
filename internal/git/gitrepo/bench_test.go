package gitrepo_test

import (
	"fmt"
	"testing"

	"renderplan.dev/renderplan/internal/git/gitrepo"
	"renderplan.dev/renderplan/test/gittest"
)

// BenchmarkWarmRun is a new client on a filled cache, which fetches one commit, reads one file and pushes it.
// The time includes the server's, which grows with the tree. The allocations should not.
func BenchmarkWarmRun(b *testing.B) {
	name := func(i int) string { return fmt.Sprintf("apps/t%d/a%d/f.yaml", i/100, i%100) }
	for _, dirs := range []int{300, 3000, 30_000} {
		b.Run(fmt.Sprint(dirs), func(b *testing.B) {
			server, options, content := gittest.NewServer(b), gitrepo.Options{CacheDir: b.TempDir()}, files{}
			for i := range dirs {
				content[name(i)] = noise(0, 200) + name(i)
			}
			source, output := server.Repo(b, "source"), server.Repo(b, "output")
			source.Commit(b, "main", "fleet", content)
			output.Commit(b, "main", "fleet", content)
			run := func(path string) {
				client := gitrepo.NewClient(options)
				defer func() { _ = client.Close() }()
				text := must(read(must(fetch(b, client, remote(source.URL), gitrepo.Ref{})), path))
				must(push(b, must(client.List(b.Context(), remote(output.URL))), "main", nil, write(path, text)))
			}
			run(name(0))
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				b.StopTimer()
				path := name(i * 101 % dirs)
				source.Commit(b, "main", "change", files{path: fmt.Sprint(i)})
				b.StartTimer()
				run(path)
			}
		})
	}
}
