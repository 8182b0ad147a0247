//go:build linux

package faults

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/test/cluster"
)

// cacheFiles returns the content of every file under dir, by path.
func cacheFiles(t *testing.T, dir string) map[string][]byte {
	t.Helper()
	files := map[string][]byte{}
	must(t, filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			files[name], err = os.ReadFile(name)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil // A run may be replacing it.
		}
		return err
	}))
	return files
}

// A damage returns a file's new content, given its own and another file's. Nil removes it.
type damage struct {
	name string
	do   func(own, other []byte) []byte
}

func zeroed(own, _ []byte) []byte { return make([]byte, len(own)) }

func damages(random *rand.Rand) []damage {
	return []damage{
		{"flipped bits", func(own, _ []byte) []byte {
			own = slices.Clone(own)
			for i := 0; i < len(own); i += 1 + random.IntN(64) {
				own[i] ^= 1 << random.IntN(8)
			}
			return own
		}},
		// The entry stays well-formed, so only a checksum can tell.
		{"another namespace", func(own, _ []byte) []byte {
			return bytes.ReplaceAll(own, []byte(`"shop"`), []byte(`"ship"`))
		}},
		{"cut short", func(own, _ []byte) []byte { return own[:min(len(own)/2, 200)] }},
		{"zeroed", zeroed},
		{"mixed up", func(_, other []byte) []byte { return other }},
		{"removed", func(_, _ []byte) []byte { return nil }},
	}
}

func (d damage) apply(t *testing.T, dir string) {
	t.Helper()
	t.Log(d.name)
	files := cacheFiles(t, dir)
	names := slices.Sorted(maps.Keys(files))
	for i, name := range names {
		if content := d.do(files[name], files[names[(i+1)%len(names)]]); content != nil {
			must(t, os.WriteFile(name, content, 0o600))
		} else {
			must(t, os.RemoveAll(filepath.Dir(name)))
		}
	}
}

// wantBuilt tells by the unchanged target whether the cache served a run.
func wantBuilt(t *testing.T, got, want int) {
	t.Helper()
	if got != want {
		t.Errorf("the run built %d targets, want %d", got, want)
	}
}

func TestADamagedCacheCostsACommandOnlyTime(t *testing.T) {
	t.Parallel()
	s, home := newScene(t), t.TempDir()
	rp := s.plan(shop)
	s.advance()
	s.intrude(shop)
	s.publish(rp, home)
	for _, d := range damages(seeded(t)) {
		s.advance()
		wantBuilt(t, s.publish(rp, home).Built, changedTargets)
		d.apply(t, cacheIn(home))
		s.advance()
		wantBuilt(t, s.publish(rp, home).Built, allTargets)
	}

	must(t, os.RemoveAll(cacheIn(home)))
	must(t, os.WriteFile(cacheIn(home), []byte("not a directory"), 0o600))
	s.advance()
	wantBuilt(t, s.publish(rp, home).Built, allTargets)
	s.wantHistory(shop, upTo(s.version)...)
}

// A large commit is read from the cache's files as the run goes on, not loaded first.
func TestALargeCacheDamagedUnderACommand(t *testing.T) {
	t.Parallel()
	s, home := newScene(t), t.TempDir()
	rp := s.plan(shop)
	ballast := make([]byte, 17<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(ballast)
	s.source.Commit(t, "main", "Add ballast", map[string]string{"ballast": string(ballast)})
	s.advance()
	s.publish(rp, home)

	held := s.hold(fetched)
	s.advance()
	s.git.ResetCounts()
	p := s.startPublisher(rp, home)
	held.await(t)
	damage{"zeroed", zeroed}.apply(t, cacheIn(home))
	held.open()
	p.succeed()
	if counts := s.git.Counts(); counts.FetchedBytes < len(ballast) {
		t.Errorf("the run did not fetch the damaged commit again: %+v", counts)
	}
	s.wantHistory(shop, 1, 2)
}

// built has the controller publish a new version, calls midRun between its fetch and its builds, and counts those.
func (s *scene) built(c *cluster.Controller, rp *v1alpha1.RenderPlan, midRun func()) int {
	s.t.Helper()
	const series = `renderplan_targets_total{result="built"}`
	before, held, commit := c.Metrics(s.t)[series], s.hold(fetched), s.advance()
	s.announce(rp)
	held.await(s.t)
	midRun()
	held.open()
	s.wantRendered(rp, commit)
	if n := runs(s.t, c, "failed"); n > 0 {
		s.t.Errorf("%d runs have failed", n)
	}
	return int(c.Metrics(s.t)[series] - before)
}

func TestACacheDamagedMidRunCostsOnlyTime(t *testing.T) {
	t.Parallel()
	sh, s := newShard(t), newScene(t)
	controller := sh.start(t)
	rp := s.settle(sh)
	for _, d := range damages(seeded(t)) {
		wantBuilt(t, s.built(controller, rp, func() { d.apply(t, controller.CacheDir) }), allTargets)
		wantBuilt(t, s.built(controller, rp, func() {}), changedTargets)
	}
	s.wantHistory(shop, upTo(s.version)...)
}

func TestACacheThatTakesNoWritesCostsOnlyTime(t *testing.T) {
	t.Parallel()
	t.Run("full", func(t *testing.T) {
		sh := newShard(t)
		controller := sh.start(t)
		var limit unix.Rlimit
		must(t, unix.Prlimit(controller.PID, unix.RLIMIT_FSIZE, nil, &limit))
		// As on a full disk, a file can be made, and a write fails part of the way. This takes no privilege.
		allow := func(bytes uint64) {
			must(t, unix.Prlimit(controller.PID, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: limit.Max}, nil))
		}
		withoutWrites(t, sh, controller, func() { allow(10) }, func() { allow(limit.Cur) })
	})
	t.Run("read-only", func(t *testing.T) {
		sh := newShard(t)
		options := sh.options()
		options.Unprivileged = true
		controller := shared.Controller(t, options)
		permit := func(mode fs.FileMode) {
			must(t, filepath.WalkDir(controller.CacheDir, func(name string, entry fs.DirEntry, err error) error {
				if err == nil && entry.IsDir() {
					err = os.Chmod(name, mode)
				}
				return err
			}))
		}
		defer permit(0o700)
		withoutWrites(t, sh, controller, func() { permit(0o500) }, func() { permit(0o700) })
	})
}

func withoutWrites(t *testing.T, sh shard, controller *cluster.Controller, block, unblock func()) {
	s := newScene(t)
	rp := s.settle(sh)
	before := cacheFiles(t, controller.CacheDir)
	written := func() (names []string) {
		for name, content := range cacheFiles(t, controller.CacheDir) {
			if !bytes.Equal(content, before[name]) && len(content) > 0 {
				names = append(names, name)
			}
		}
		return names
	}
	s.built(controller, rp, block)
	s.built(controller, rp, func() {})
	if names := written(); len(names) > 0 {
		t.Errorf("the cache took writes, or kept parts of them: %v", names)
	}
	s.built(controller, rp, unblock)
	if len(written()) == 0 {
		t.Error("the cache is not used again")
	}
	s.wantHistory(shop, 1, 2, 3, 4)
}
