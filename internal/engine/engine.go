// Package engine sequences the stages, for the CLI and the controller alike:
//
//	plan -> source -> build -> change filters -> gates -> publish
package engine

import (
	"cmp"
	"runtime"
	"time"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/internal/base/cache"
	"renderplan.dev/renderplan/internal/base/egress"
	"renderplan.dev/renderplan/internal/base/glob"
	"renderplan.dev/renderplan/internal/base/limit"
	"renderplan.dev/renderplan/internal/base/memory"
	"renderplan.dev/renderplan/internal/fleet"
	"renderplan.dev/renderplan/internal/git/gitrepo"
	"renderplan.dev/renderplan/internal/git/local"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/source/remote"
	"renderplan.dev/renderplan/internal/worker/pool"
)

// Options configure an Engine.
type Options struct {
	// CacheDir holds results, Git objects and charts. If it is empty, nothing is kept.
	CacheDir string
	// CacheBytes bounds them together: half is for Git, and a quarter for each of the others.
	CacheBytes int64
	Workers    int // the default is one for each core
	Limits     limit.Limits
	// MemoryBytes is the budget of this process and its workers together. Zero means none.
	MemoryBytes  int64
	AllowedHosts []string
	// User lets runs use the user's own credentials and file:// URLs, as the CLI does.
	User bool
}

// An Engine runs plans, any number at once. Its program calls render.ServeIfWorker first thing.
type Engine struct {
	options      Options
	policy       egress.Policy
	git          *gitrepo.Client
	fetcher      *remote.Fetcher
	builder      *fleet.Builder
	workerMemory *pool.Budget
	runMemory    *memory.Runs
	lastRuns     cache.Table[lastRun]
	shards       cache.Table[shard]
	admissions   cache.Table[admission]
}

// New returns an engine, which the caller closes.
func New(o Options) *Engine {
	workers := cmp.Or(o.Workers, runtime.GOMAXPROCS(0))
	e := &Engine{
		options:      o,
		policy:       egress.Policy{AllowedHosts: o.AllowedHosts, MaxBytes: o.Limits.FetchBytes},
		workerMemory: pool.NewBudget(memory.Total(o.MemoryBytes).Workers(), o.Limits.WorkerMemory, workers),
		runMemory:    memory.NewRuns(memory.Total(o.MemoryBytes)),
	}
	e.git = gitrepo.NewClient(gitrepo.Options{
		CacheDir: o.CacheDir, CacheBytes: o.CacheBytes / 2,
		Policy: e.policy, Limits: o.Limits, UserCredentials: o.User, AllowFile: o.User,
	})
	e.fetcher = remote.NewFetcher(remote.Options{
		Git: e.git, Policy: e.policy, Limits: o.Limits, CacheDir: o.CacheDir, CacheBytes: o.CacheBytes / 4, UserCredentials: o.User,
	})
	results := cache.Under(o.CacheDir, "results", o.CacheBytes/4)
	// A few results for each target serve a source that goes back and forth, as between branches in CI.
	e.builder = &fleet.Builder{Pool: pool.New(workers, e.workerMemory), Cache: cache.Table[fleet.Build]{Dir: results, Keep: 3}, Limits: o.Limits}
	e.lastRuns = cache.Table[lastRun]{Dir: results, Keep: 1}
	e.shards = cache.Table[shard]{Dir: results, Keep: 1}
	e.admissions = cache.Table[admission]{Dir: results, Keep: 1}
	return e
}

// Close stops the workers.
func (e *Engine) Close() {
	e.builder.Pool.Close()
	_ = e.git.Close() // It only frees idle connections.
}

// Prepare starts a worker ahead of the first build.
func (e *Engine) Prepare() { e.builder.Pool.Prestart() }

// MemoryBytes is the budget of this process and its workers together.
func (e *Engine) MemoryBytes() int64 { return e.options.MemoryBytes }

// Offline returns the engine's builder, and a session that permits no remote. The caller closes that.
func (e *Engine) Offline() (*fleet.Builder, *remote.Session, error) {
	session, err := e.fetcher.Session(remote.Access{})
	return e.builder, session, err
}

// WorkerRestarts counts the workers that had to be replaced.
func (e *Engine) WorkerRestarts() int { return e.builder.Pool.Restarts() }

// Run holds the choices for one run. The zero value is an ordinary one.
type Run struct {
	NoCache bool
	// Approve lists the digests of the held changes that may be published.
	Approve string
	// PublishedTo is the plan's Location when it last published, or else its artifact's digest, if the caller knows that.
	PublishedTo string
	// SourceDir is a working tree to use in the place of spec.source, for Render and Diff.
	SourceDir string
	// Branches are those of that working tree.
	Branches local.Branches
	// Edited are the files in which that working tree differs from the source, as far as that is known.
	Edited []string
	// Anywhere permits every remote, for a plan that was drafted. Memory, if set, has the builds that were made for that.
	Anywhere bool
	Memory   *fleet.Memory
	// OutputDir is a directory on disk that Render writes the files to.
	OutputDir string
	// Targets narrow a command that publishes nothing to the targets that they match.
	Targets []glob.Pattern
	// Whole makes a diff of two commits build the charts whose inputs are the same on both sides too.
	Whole bool
	// Secrets gives a check's objects the Secrets that are left out or hidden, with a digest for each value.
	Secrets bool
	// Origins, if set, makes a diff trace the objects that it changes.
	Origins *Origins
	// Explain makes Render report what each setter, replacement and filter matched.
	Explain bool
	// Progress is called after each target, by one goroutine at a time.
	Progress func(done, total int)
	// Started is called once, if the run has more to do than list refs.
	Started func()
	// DueAt, if set, is a time after whatever the run must see. Runs that were due together then share their first listings.
	DueAt time.Time
	// MakeWay, if set, is called when the run waits for others that write to its branch. It
	// reports whether another run may start meanwhile.
	MakeWay func() bool
}

// A Stage is a part of a run that is timed.
type Stage string

// The stages.
const (
	StageList    Stage = "list"
	StageFetch   Stage = "fetch"
	StageBuild   Stage = "build"
	StageCheck   Stage = "check"
	StagePublish Stage = "publish"
)

// A Report tells what a run did, as far as it came.
type Report struct {
	SourceRevision string
	// Commit and OCIDigest hold the render, whether or not this run made them.
	Commit, OCIDigest string
	PullRequest       string
	Changed           bool
	// Idle means that nothing had moved, so the rest repeats the last run's result.
	Idle bool
	// Partial means that the run looked only at the targets whose files were edited. The counts are still the whole plan's.
	Partial bool

	Targets, Built, Objects int
	Held                    int               // field changes that change filters hold back
	Unfollowed              int               // objects that could not be followed
	Retries                 int               // lost races
	Kept                    []string          // directories that stay as they are published, because a target failed
	Unfetched               []manifest.UnitID `json:"-"` // followed objects whose charts or sources could not be fetched
	Warnings                []string
	Moves                   []v1alpha1.Move         // make the clusters under repoint sync the output
	Stages                  map[Stage]time.Duration `json:"-"`
}
