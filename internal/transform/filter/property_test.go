package filter_test

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/manifesttest"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
	"renderplan.dev/renderplan/internal/transform/filter"
)

func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "1000", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// drawRules returns one entry twice, with its paths in two orders.
func drawRules(t *rapid.T, indexes bool) (rules, shuffled filter.Rules) {
	mode := rapid.SampledFrom([]string{"include", "exclude"}).Draw(t, "mode")
	paths := rapid.SliceOfN(manifesttest.Path(indexes), 1, 4).Draw(t, "paths")
	entry := func(paths []string) filter.Rules {
		return mustCompile(t, fmt.Sprintf("- %s: ['%s']", mode, strings.Join(paths, "', '")))
	}
	return entry(paths), entry(rapid.Permutation(paths).Draw(t, "order"))
}

func filtered(rules filter.Rules, o *manifest.Object) *manifest.Object {
	o = &manifest.Object{Root: o.Root.Clone()}
	rules.Apply([]*manifest.Object{o})
	return o
}

func holding(rules filter.Rules, published, next *manifest.Object) (*manifest.Object, []filter.Held) {
	next = &manifest.Object{Root: next.Root.Clone()}
	return next, rules.Hold(published.Root, next)
}

func sameText(t *rapid.T, got, want *manifest.Object) {
	t.Helper()
	if got, want := manifesttest.Text(t, got), manifesttest.Text(t, want); got != want {
		t.Fatalf("got\n%s\nwant\n%s", got, want)
	}
}

func TestTheOrderOfPathsDoesNotMatter(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rules, shuffled := drawRules(t, true)
		published, next := manifesttest.Object(t), manifesttest.Object(t)
		sameText(t, filtered(shuffled, next), filtered(rules, next))
		got, _ := holding(shuffled, published, next)
		want, _ := holding(rules, published, next)
		sameText(t, got, want)
	})
}

func TestFieldFiltersAreIdempotentWithoutIndexes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rules, _ := drawRules(t, false)
		once := filtered(rules, manifesttest.Object(t))
		sameText(t, filtered(rules, once), once)
	})
}

// Otherwise each run would commit again, with no change in the source.
func TestPublishingAHeldObjectSettlesIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rules, _ := drawRules(t, false)
		published, next := manifesttest.Object(t), manifesttest.Object(t)
		t.Logf("published %s\nnext %s", published.Root.JSON(), next.Root.JSON())
		once, held := holding(rules, published, next)
		if yamltext.Equal(once.Root, next.Root) != (len(held) == 0) {
			t.Fatalf("%s holds %v", once.Root.JSON(), held)
		}
		twice, _ := holding(rules, once, next)
		sameText(t, twice, once)
	})
}

func TestAPathThatNamesNothingHoldsAllOrNone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		published, next := manifesttest.Object(t), manifesttest.Object(t)
		path := manifesttest.Path(true).Draw(t, "path") + ".none"
		frozen, _ := holding(mustCompile(t, "- include: ['"+path+"']"), published, next)
		sameText(t, frozen, published)
		free, _ := holding(mustCompile(t, "- exclude: ['"+path+"']"), published, next)
		sameText(t, free, next)
	})
}

func BenchmarkFilters(b *testing.B) {
	rules := mustCompile(b, `
- {select: {kind: Deployment}, exclude: [metadata.labels.version, spec.replicas]}
- {select: {name: app-.*}, include: ["spec.template.spec.containers.*.image", metadata.labels]}`)
	for _, stage := range []struct {
		name string
		run  func(published, next []*manifest.Object) int
	}{
		{"field", func(_, next []*manifest.Object) int { return len(rules.Apply(next)) }},
		{"change", func(published, next []*manifest.Object) (held int) {
			for i, o := range next {
				held += len(rules.Hold(published[i].Root, o))
			}
			return held
		}},
	} {
		for _, n := range []int{100, 1_000, 10_000} {
			b.Run(fmt.Sprint(stage.name, "/", n), func(b *testing.B) {
				b.ReportAllocs()
				published := manifesttest.Deployments(b, n, "v1")
				for b.Loop() {
					b.StopTimer()
					next := manifesttest.Deployments(b, n, "v2")
					b.StartTimer()
					if count := stage.run(published, next); count < n {
						b.Fatalf("only %d fields were affected", count)
					}
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/object")
			})
		}
	}
}
