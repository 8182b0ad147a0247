package pullrequest

import (
	"context"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/giturl"
	"renderplan.dev/renderplan/internal/base/limit"
	"renderplan.dev/renderplan/internal/change/review"
	"renderplan.dev/renderplan/internal/git/gitrepo"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/publish"
	"renderplan.dev/renderplan/internal/publish/branch"
	"renderplan.dev/renderplan/internal/publish/forge"
)

const (
	base     = "rendered/prod"
	lockFile = ".renderplan/team-a.shop.lock"
)

type files = map[string]string

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantFault(t *testing.T, err error, reason fault.Reason, text string) {
	t.Helper()
	if err == nil || fault.ReasonOf(err) != reason || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %s: %v\nwant %s with %q", fault.ReasonOf(err), err, reason, text)
	}
}

// wantFiles leaves the lock file out.
func wantFiles(t *testing.T, got, want files) {
	t.Helper()
	delete(got, lockFile)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatal(diff)
	}
}

// A plan makes each run with a new client and no cache, so nothing is carried from one to the next.
// Only Head uses the last run's client, as it does in an engine that remembers that run.
type plan struct {
	branch          branch.Config
	config          Config
	userCredentials bool
	client          *gitrepo.Client
	// during, if set, is called in the middle of each attempt.
	during    func()
	wrapForge func(forge.Client) forge.Client // may be nil
}

func newPlan(t *testing.T, provider, url string, secret map[string][]byte) *plan {
	t.Helper()
	parsed, err := giturl.Parse(url)
	check(t, err)
	return &plan{
		branch: branch.Config{Remote: gitrepo.Remote{URL: parsed, Secret: secret}, Branch: base, Namespace: "team-a", Name: "shop"},
		config: Config{Provider: provider},
	}
}

func (p *plan) headBranch() string { return headBranch(p.branch) }

func (p *plan) destination(t *testing.T) (publish.Destination, error) {
	client := gitrepo.NewClient(gitrepo.Options{Limits: limit.Default(), UserCredentials: p.userCredentials})
	p.client = client
	t.Cleanup(func() { _ = client.Close() })
	return New(client, p.branch, p.config)
}

func (p *plan) head(t *testing.T) string {
	t.Helper()
	if p.client == nil {
		p.client = gitrepo.NewClient(gitrepo.Options{})
	}
	d, err := New(p.client, p.branch, p.config)
	check(t, err)
	token, err := d.Head(t.Context())
	check(t, err)
	return token
}

func (p *plan) try(t *testing.T, subject string, render files) (publish.Outcome, error) {
	d, err := p.destination(t)
	if err != nil {
		return publish.Outcome{}, err
	}
	if own := d.(*destination); p.wrapForge != nil {
		own.forge = p.wrapForge(own.forge)
	}
	return d.Publish(t.Context(), func(context.Context, *publish.State) (publish.Proposal, error) {
		if p.during != nil {
			p.during()
		}
		proposal := publish.Proposal{
			Provenance: publish.Provenance{Plan: "team-a/shop", SourceRevision: "main@sha1:" + digest(subject)},
			Describe: func() (review.Description, error) {
				return review.Description{Message: subject, Title: subject, Body: "About " + subject}, nil
			},
		}
		for _, path := range slices.Sorted(maps.Keys(render)) {
			proposal.Files = append(proposal.Files, manifest.File{Path: path, Data: []byte(render[path])})
		}
		return proposal, nil
	})
}

// publish also checks that the next run would be idle.
func (p *plan) publish(t *testing.T, subject string, render files) publish.Outcome {
	t.Helper()
	outcome, err := p.try(t, subject, render)
	check(t, err)
	if now := p.head(t); now != outcome.Head {
		t.Fatalf("%s: Head is %q, but the outcome said %q", subject, now, outcome.Head)
	}
	return outcome
}

func (p *plan) wantNoticed(t *testing.T, since publish.Outcome, what string) {
	t.Helper()
	if p.head(t) == since.Head {
		t.Fatalf("Head missed %s", what)
	}
}
