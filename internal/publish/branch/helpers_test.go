package branch_test

import (
	"context"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/giturl"
	"renderplan.dev/renderplan/internal/change/review"
	"renderplan.dev/renderplan/internal/git/gitrepo"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/publish"
	"renderplan.dev/renderplan/internal/publish/branch"
	"renderplan.dev/renderplan/test/gittest"
)

type files = map[string]string

func lock(paths ...string) string {
	return strings.Join(append([]string{"renderplan-lock v2"}, paths...), "\nfile ") + "\n"
}

// A site is a repository and one process that publishes to its branch "out".
type site struct {
	*testing.T
	server *gittest.Server
	repo   *gittest.Repo
	client *gitrepo.Client
}

func newSite(t *testing.T) *site {
	t.Helper()
	server := gittest.NewServer(t)
	s := &site{T: t, server: server, repo: server.Repo(t, "r")}
	return s.process("")
}

// process is another publisher of the same repository.
func (s *site) process(cacheDir string) *site {
	other := *s
	other.client = gitrepo.NewClient(gitrepo.Options{CacheDir: cacheDir})
	s.Cleanup(func() { _ = other.client.Close() })
	return &other
}

func (s *site) config(name, path string) branch.Config {
	url, err := giturl.Parse(s.repo.URL)
	if err != nil {
		s.Fatal(err)
	}
	return branch.Config{Remote: gitrepo.Remote{URL: url}, Branch: "out", Path: path, Namespace: "ns", Name: name}
}

func proposal(content files) publish.Proposal {
	p := publish.Proposal{
		Provenance: publish.Provenance{SourceURL: "https://example.com/src", SourceRevision: "main@sha1:abc", PlanDigest: "sha256:1", RendererVersion: "v1"},
		Describe:   func() (review.Description, error) { return review.Description{Message: "Render"}, nil },
	}
	for _, name := range slices.Sorted(maps.Keys(content)) {
		p.Files = append(p.Files, manifest.File{Path: name, Data: []byte(content[name])})
	}
	return p
}

func propose(p publish.Proposal) publish.Prepare {
	return func(context.Context, *publish.State) (publish.Proposal, error) { return p, nil }
}

func (s *site) try(config branch.Config, content files) (publish.Outcome, error) {
	return branch.New(s.client, config).Publish(s.Context(), propose(proposal(content)))
}

func (s *site) publish(config branch.Config, content files) publish.Outcome {
	s.Helper()
	outcome, err := s.try(config, content)
	if err != nil {
		s.Fatal(err)
	}
	return outcome
}

func (s *site) refused(config branch.Config, content files, reason fault.Reason, text string) {
	s.Helper()
	before := s.repo.Tip("out")
	if _, err := s.try(config, content); err == nil || fault.ReasonOf(err) != reason || !strings.Contains(err.Error(), text) {
		s.Errorf("got %s %v, want %s with %q", fault.ReasonOf(err), err, reason, text)
	}
	if s.repo.Tip("out") != before {
		s.Error("the branch moved")
	}
}

func (s *site) byHand(content files, remove ...string) string {
	s.Helper()
	return s.repo.Commit(s.T, "out", "By hand", content, remove...)
}

func (s *site) wantFiles(want files) {
	s.Helper()
	s.equal(want, s.repo.Files(s.T, "out"))
}

func (s *site) equal(want, got any) {
	s.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		s.Error(diff)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
