package engine_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/engine"
	"renderplan.dev/renderplan/test/gittest"
)

// An environment has the same objects as every other. Only a label says whose they
// are, and the number of replicas, which is 1000 times the id plus a version.
type environment struct {
	id, version  int
	source, into string
	hasClaim     bool
	inPlan       bool
}

// shared is the directory that several entries render, each with its own setters.
const shared = "shared"

func (e environment) manifests() string {
	object := func(apiVersion, kind string) string {
		return fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata:\n  name: shop\n  labels:\n    owner: env%d # kpt-set: ${owner}\n", apiVersion, kind, e.id)
	}
	text := object("v1", "Namespace") + object("apps/v1", "Deployment") + fmt.Sprintf("spec:\n  replicas: %d # kpt-set: ${replicas}\n", e.id*1000+e.version)
	if e.hasClaim {
		text += object("v1", "PersistentVolumeClaim")
	}
	return text
}

// A world is a source and a plan that random steps change.
type world struct {
	*rand.Rand
	all, published []environment
	lastID         int
}

func (w *world) step() {
	before := slices.Clone(w.all)
	w.lastID++
	into, i := []string{"a", "b", "c", "d", "e", "f"}[w.IntN(6)], w.IntN(len(w.all))
	switch e := &w.all[i]; w.IntN(12) {
	case 0, 1:
		w.all = append(w.all, environment{id: w.lastID, source: fmt.Sprint("envs/", w.lastID), into: into, hasClaim: true, inPlan: true})
	case 2:
		w.all = append(w.all, environment{id: w.lastID, source: shared, into: into, hasClaim: true, inPlan: true})
	case 3, 4:
		e.into = into
	case 5:
		other := &w.all[w.IntN(len(w.all))]
		e.into, other.into = other.into, e.into
	case 6:
		e.inPlan = !e.inPlan
	case 7:
		w.all = slices.Delete(w.all, i, i+1)
	case 8:
		e.hasClaim = !e.hasClaim || e.source == shared
	case 9:
		if e.source != shared {
			e.source = fmt.Sprint("envs/", w.lastID)
		}
	default:
		e.version++
	}
	if !w.valid() {
		w.all = before
		w.step()
	}
}

// valid refuses an empty plan, two targets in one directory, and one environment in the place of
// another where no record could tell that from new setters or from a renamed source directory.
func (w *world) valid() bool {
	intos := map[string]bool{}
	for _, e := range w.planned() {
		for _, p := range w.published {
			remains := p.source == shared || slices.ContainsFunc(w.all, func(o environment) bool { return o.source == p.source })
			if p.into == e.into && p.id != e.id && (p.source == e.source && !w.swapped(p, e) || !remains) {
				return false
			}
		}
		intos[e.into] = true
	}
	return len(intos) > 0 && len(intos) == len(w.planned())
}

// swapped reports whether the published p and the planned e have exchanged their directories, with the same setters as before.
func (w *world) swapped(p, e environment) bool {
	i := slices.IndexFunc(w.published, func(o environment) bool { return o.id == e.id && o.version == e.version })
	return i >= 0 && slices.ContainsFunc(w.planned(), func(o environment) bool {
		return o.id == p.id && o.version == p.version && o.into == w.published[i].into
	})
}

func (w *world) planned() []environment {
	return slices.DeleteFunc(slices.Clone(w.all), func(e environment) bool { return !e.inPlan })
}

func (w *world) files() map[string]string {
	files := map[string]string{shared + "/all.yaml": environment{hasClaim: true}.manifests()}
	for _, e := range w.all {
		if e.source != shared {
			files[e.source+"/all.yaml"] = e.manifests()
		}
	}
	return files
}

func (w *world) spec() string {
	spec := "  checks: {schemas: Skip}\n  changeFilters: [{select: {kind: Deployment}, exclude: [spec.replicas]}]\n  targets:\n"
	for _, e := range w.planned() {
		spec += fmt.Sprintf("  - {path: %s, into: %s, plain: true", e.source, e.into)
		if e.source == shared {
			spec += fmt.Sprintf(`, setters: [{name: owner, value: env%d}, {name: replicas, value: "%d"}]`, e.id, e.id*1000+e.version)
		}
		spec += "}\n"
	}
	return spec
}

var (
	ownerLabel   = regexp.MustCompile(`owner: env(\d+)`)
	replicaCount = regexp.MustCompile(`replicas: (\d+)`)
	approval     = regexp.MustCompile(`--approve (\w+)`)
)

// An owned is one environment's object, wherever it lies.
type owned struct {
	id   int
	file string
}

// objectsOn gives each object on the branch its number of replicas, if it has one.
func objectsOn(t *testing.T, repo *gittest.Repo, branch string) map[owned]int {
	objects := map[owned]int{}
	for name, text := range repo.Files(t, branch) {
		if owner := ownerLabel.FindStringSubmatch(text); owner != nil {
			id, _ := strconv.Atoi(owner[1])
			var replicas int
			if found := replicaCount.FindStringSubmatch(text); found != nil {
				replicas, _ = strconv.Atoi(found[1])
			}
			objects[owned{id, path.Base(name)}] = replicas
		}
	}
	return objects
}

func TestEnvironmentsAreNeverConfused(t *testing.T) {
	var approved, movedWithHeldValue int
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			repo, e := gittest.NewServer(t).Repo(t, "fleet"), newEngine(t, t.TempDir())
			w := &world{Rand: rand.New(rand.NewPCG(seed, 12)), lastID: 2, all: []environment{
				{id: 1, source: "envs/1", into: "a", hasClaim: true, inPlan: true}, {id: 2, source: shared, into: "b", hasClaim: true, inPlan: true},
			}}
			var before map[owned]int
			var committed map[string]string
			for step := range 30 {
				if files := w.files(); !maps.Equal(files, committed) {
					committed = files
					repo.Commit(t, "main", "Step", files, "envs")
				}
				p := newPlan(t, "out", repo, repo, w.spec())
				_, err := e.Publish(t.Context(), p, engine.Run{})
				held := fault.ReasonOf(err) == fault.DeletionsHeld
				if held && w.IntN(2) == 0 {
					w.step()
					continue
				}
				if held {
					approved++
					_, err = e.Publish(t.Context(), p, engine.Run{Approve: approval.FindStringSubmatch(err.Error())[1]})
				}
				if err != nil {
					t.Fatalf("step %d: %v", step, err)
				}
				after := objectsOn(t, repo, "out")
				for o, replicas := range after {
					if strings.HasPrefix(o.file, "deployment") && replicas/1000 != o.id {
						t.Fatalf("step %d: env%d has another's value, %d\nfrom %+v\nto %+v", step, o.id, replicas, w.published, w.all)
					}
				}
				for o, replicas := range before {
					if now, kept := after[o]; !held && (!kept || now != replicas) {
						t.Fatalf("step %d: %+v was lost, or its held value was, with no approval\nfrom %+v\nto %+v", step, o, w.published, w.all)
					}
				}
				for _, now := range w.planned() {
					if !held && slices.ContainsFunc(w.published, func(p environment) bool { return p.into == now.into && p.id != now.id }) {
						t.Fatalf("step %d: env%d took another's directory with no approval\nfrom %+v\nto %+v", step, now.id, w.published, w.all)
					}
					moved := slices.ContainsFunc(w.published, func(p environment) bool { return p.id == now.id && p.into != now.into })
					if moved && after[owned{now.id, "deployment.apps_shop.yaml"}]%1000 != now.version {
						movedWithHeldValue++
					}
				}
				before, w.published = after, w.planned()
				for range 1 + w.IntN(3) {
					w.step()
				}
			}
		})
	}
	if approved < 10 || movedWithHeldValue < 3 {
		t.Errorf("the histories prove little: %d approvals, %d moves with a held value", approved, movedWithHeldValue)
	}
}
