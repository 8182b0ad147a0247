package engine_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"renderplan.dev/renderplan/internal/base/limit"
	"renderplan.dev/renderplan/internal/engine"
	"renderplan.dev/renderplan/internal/plan"
	"renderplan.dev/renderplan/test/gittest"
)

var choicePattern = regexp.MustCompile(`«([^»]*)»`)

// A walk is one state of testdata/walk.txtar, and the repositories that hold it.
type walk struct {
	t            *testing.T
	template     string
	alternatives [][]string
	chosen       []int
	// inSource are the choices within the text of a file of the source.
	inSource []int

	repos     map[string]*gittest.Repo
	committed map[string]map[string]string
}

func newWalk(t *testing.T) *walk {
	text, err := os.ReadFile("testdata/walk.txtar")
	if err != nil {
		t.Fatal(err)
	}
	server := gittest.NewServer(t)
	w := &walk{t: t, repos: map[string]*gittest.Repo{}, committed: map[string]map[string]string{}}
	w.template = string(txtar.Format(&txtar.Archive{Files: txtar.Parse(text).Files}))
	for _, name := range []string{"source", "library", "output"} {
		w.repos[name] = server.Repo(t, name)
		w.template = strings.ReplaceAll(w.template, strings.ToUpper(name), w.repos[name].URL)
	}
	for _, f := range txtar.Parse([]byte(w.template)).Files {
		for i, text := range []string{f.Name, string(f.Data)} {
			for _, match := range choicePattern.FindAllStringSubmatch(text, -1) {
				if i == 1 && strings.Contains(f.Name, "source/") {
					w.inSource = append(w.inSource, len(w.alternatives))
				}
				w.alternatives = append(w.alternatives, strings.Split(match[1], "¦"))
			}
		}
	}
	w.chosen = make([]int, len(w.alternatives))
	return w
}

// edit takes another alternative of one choice, and describes that.
func (w *walk) edit(choice int, random *rand.Rand) string {
	all, old := w.alternatives[choice], w.chosen[choice]
	w.chosen[choice] = (old + 1 + random.IntN(len(all)-1)) % len(all)
	return fmt.Sprintf("choice %d: %q to %q", choice, all[old], all[w.chosen[choice]])
}

// commit brings the repositories to the chosen state, and returns its plan.
func (w *walk) commit() (p *plan.Plan) {
	choice := -1
	text := choicePattern.ReplaceAllStringFunc(w.template, func(string) string {
		choice++
		return w.alternatives[choice][w.chosen[choice]]
	})
	trees := map[string]map[string]string{"source": {}, "library": {}}
	for _, f := range txtar.Parse([]byte(strings.ReplaceAll(text, "--  --", "-- absent --"))).Files {
		if repo, name, inRepo := strings.Cut(f.Name, "/"); inRepo {
			trees[repo][name] = string(f.Data)
		} else if f.Name == "plan" {
			p = loadPlan(w.t, string(f.Data))
		}
	}
	for repo, tree := range trees {
		if !maps.Equal(tree, w.committed[repo]) {
			w.repos[repo].Commit(w.t, "main", "Edit", tree, slices.Collect(maps.Keys(w.committed[repo]))...)
			w.committed[repo] = tree
		}
	}
	return p
}

// compare publishes with the cache and then, on new workers, without it. The second run must only repeat the first.
// The plan skips admission, whose warnings are about a change and so come only once.
func (w *walk) compare(cached *engine.Engine, edits []string) (engine.Report, error) {
	p := w.commit()
	got, gotErr := cached.Publish(w.t.Context(), p, engine.Run{})
	fresh := engine.New(engine.Options{Workers: 2, Limits: limit.Default()})
	defer fresh.Close()
	want, wantErr := fresh.Publish(w.t.Context(), p, engine.Run{NoCache: true})
	if want.Changed {
		w.t.Fatalf("after %q the cached render was stale (%v):\n%s", edits, gotErr, w.repos["output"].Git(w.t, "show", "rendered"))
	}
	summary := func(r engine.Report, err error) string {
		return fmt.Sprintf("%d objects of %d targets, %d unfollowed, error %v, warnings:\n%s", r.Objects, r.Targets, r.Unfollowed, err, strings.Join(r.Warnings, "\n"))
	}
	if summary(got, gotErr) != summary(want, wantErr) {
		w.t.Fatalf("after %q the cached run reports %s\nand the other %s", edits, summary(got, gotErr), summary(want, wantErr))
	}
	return got, gotErr
}

func TestRandomWalk(t *testing.T) {
	const editsPerStep = 4
	random, steps := seeded(t, 32, 500)
	w, cacheDir := newWalk(t), t.TempDir()
	cached := newEngine(t, cacheDir)
	if _, err := w.compare(cached, nil); err != nil {
		t.Fatal(err)
	}

	var due []int // Every choice has its turn before any has another.
	var changed, failed, reused, partial int
	for step := range steps {
		if random.IntN(10) == 0 {
			cached.Close()
			cached = newEngine(t, cacheDir)
		}
		before := slices.Clone(w.chosen)
		var edits []string
		if step%2 == 0 { // Only such a step is likely to be a partial run.
			edits = []string{w.edit(w.inSource[random.IntN(len(w.inSource))], random)}
		} else {
			for range 1 + random.IntN(editsPerStep) {
				if len(due) == 0 {
					due = random.Perm(len(w.chosen))
				}
				edits, due = append(edits, w.edit(due[0], random)), due[1:]
			}
		}
		report, err := w.compare(cached, edits)
		if report.Changed {
			changed++
		}
		if report.Changed && report.Partial {
			partial++
		}
		if reused += report.Targets - report.Built; err != nil {
			// A broken state would hide the edits that follow.
			t.Logf("%q: %.200v", edits, err)
			w.chosen, failed = before, failed+1
		}
	}
	t.Logf("%d steps over %d choices: %d published, %d of those by a partial run, %d failed, %d builds reused", steps, len(w.chosen), changed, partial, failed, reused)
	if changed < steps/4 || reused < steps || partial == 0 {
		t.Error("the walk publishes or reuses too little to show anything")
	}
}
