//go:build linux

package faults

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/google/go-cmp/cmp"

	"renderplan.dev/renderplan/internal/base/giturl"
)

// audit checks each push that the output branch has taken since the last audit.
// Git's reflog has them all, also those that a rewind has undone.
func (s *scene) audit() {
	s.t.Helper()
	reflog, err := os.ReadFile(filepath.Join(s.output.Dir, "logs", "refs", "heads", s.branch))
	if !errors.Is(err, fs.ErrNotExist) {
		must(s.t, err)
	}
	entries := slices.Collect(strings.Lines(string(reflog)))
	for _, entry := range entries[s.audited:] {
		// The tests' own changes are made on the server's disk.
		if fields := strings.Fields(entry); strings.HasSuffix(entry, "\tpush\n") {
			s.auditPush(fields[0], fields[1])
		}
	}
	s.audited = len(entries)
}

// auditPush audits each commit of a push, which several plans may have shared.
func (s *scene) auditPush(old, tip string) {
	s.t.Helper()
	args := []string{"rev-list", "--reverse", tip}
	if strings.Trim(old, "0") != "" {
		args = append(args, "^"+old)
	}
	commits := strings.Fields(s.output.Git(s.t, args...))
	if len(commits) == 0 {
		s.t.Errorf("a push took the branch back from %s to %s", old, tip)
	}
	for _, commit := range commits {
		s.auditCommit(old, commit)
		old = commit
	}
}

// auditCommit wants a commit on top of the old tip, which holds the whole render
// of the source commit that it names, and all other files as they were.
func (s *scene) auditCommit(old, commit string) {
	s.t.Helper()
	const format = "--format=%P|%(trailers:key=RenderPlan,valueonly,separator=)|%(trailers:key=Source-Revision,valueonly,separator=)"
	about := strings.Split(s.output.Git(s.t, "show", "--no-patch", format, commit), "|")
	parents, plan, version := about[0], path.Base(about[1]), s.versionOf(about[2])
	s.history[plan] = append(s.history[plan], version)

	before := map[string]string{}
	if strings.Trim(old, "0") == "" {
		old = ""
	} else {
		before = s.output.Files(s.t, old)
	}
	if parents != old {
		s.t.Errorf("%s replaced the tip %q, but its parents are %q", commit, old, parents)
	}
	after := s.output.Files(s.t, commit)
	delete(before, s.unaudited)
	delete(after, s.unaudited)
	want := s.withRender(before, plan, version)
	if maps.Equal(want, before) {
		s.t.Errorf("%s publishes version %d of %s, which was there already", commit, version, plan)
	}
	if diff := cmp.Diff(want, after); diff != "" {
		s.t.Errorf("%s is not version %d of %s among untouched files (-want +got):\n%s", commit, version, plan, diff)
	}
}

// withRender returns a branch's files with those of one plan at a version.
func (s *scene) withRender(files map[string]string, plan string, version int) map[string]string {
	dir, rendered := outputDir(plan)+"/", s.render(version)
	files = maps.Clone(files)
	maps.DeleteFunc(files, func(name, _ string) bool {
		return strings.HasPrefix(name, dir) && strings.HasPrefix(path.Base(name), renderedPrefix)
	})
	lock := "renderplan-lock v2\nrepository " + giturl.Identity(s.source.URL) + "\n" + s.directories
	for _, name := range slices.Sorted(maps.Keys(rendered)) {
		files[dir+name] = rendered[name]
		lock += "file " + name + "\n"
	}
	files[dir+".renderplan/"+s.namespace+"."+plan+".lock"] = lock
	return files
}

// versionOf takes `<ref>@sha1:<commit>`.
func (s *scene) versionOf(revision string) int {
	s.t.Helper()
	_, commit, _ := strings.Cut(revision, ":")
	if version, ok := s.versions[commit]; ok {
		return version
	}
	version, err := strconv.Atoi(s.source.Git(s.t, "show", commit+":VERSION"))
	must(s.t, err)
	return version
}

// auditRegistry checks every artifact that `latest` has named, and returns their versions.
func (s *scene) auditRegistry() (versions []int) {
	s.t.Helper()
	for _, manifest := range s.registry.tagged() {
		version := s.versionOf(revisionOf(manifest))
		if diff := cmp.Diff(render(version), s.registry.files(s.t, manifest)); diff != "" {
			s.t.Errorf("an artifact is not version %d (-want +got):\n%s", version, diff)
		}
		versions = append(versions, version)
	}
	// A client may repeat a request whose answer was lost.
	return slices.Compact(versions)
}

// published returns the versions that a plan has pushed, in order.
func (s *scene) published(plan string) []int {
	s.t.Helper()
	s.audit()
	return s.history[plan]
}

func (s *scene) wantHistory(plan string, want ...int) {
	s.t.Helper()
	if got := s.published(plan); !slices.Equal(got, want) {
		s.t.Fatalf("%s has pushed the versions %v, want %v", plan, got, want)
	}
}

func (s *scene) wantArtifacts(want ...int) {
	s.t.Helper()
	if got := s.auditRegistry(); !slices.Equal(got, want) {
		s.t.Fatalf("the registry has had the versions %v, want %v", got, want)
	}
}

// holds reports whether the output's tip has a version of a plan.
func (s *scene) holds(plan string, version int) bool {
	tip := s.output.Tip(s.branch)
	if tip == "" {
		return false
	}
	files := s.output.Files(s.t, tip)
	return maps.Equal(files, s.withRender(files, plan, version))
}

// upTo returns the versions from 1 to last.
func upTo(last int) (versions []int) {
	for version := range last {
		versions = append(versions, version+1)
	}
	return versions
}
