package pullrequest

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/publish/forge"
	"renderplan.dev/renderplan/internal/publish/forge/forgetest"
	"renderplan.dev/renderplan/test/gittest"
)

// A hosted is a real Git repository behind an imitation of a forge's API, with a plan that proposes to it.
type hosted struct {
	*plan
	git  *gittest.Server
	api  *forgetest.Server
	repo *gittest.Repo
}

func newHosted(t *testing.T, provider string) hosted {
	serve, name := forgetest.GitHub, "shop/config"
	if provider == "gitlab" {
		serve, name = forgetest.GitLab, "shop/subgroup/config"
	}
	h := hosted{git: gittest.NewServer(t)}
	h.repo, h.api = h.git.Repo(t, name), serve(t, name, h.git)
	h.repo.Git(t, "config", "receive.denyNonFastForwards", "true")
	h.git.RequireAuth("bot", h.api.Token)
	h.plan = newPlan(t, provider, h.api.URL+"/"+name+".git", map[string][]byte{"username": []byte("bot"), "password": []byte(h.api.Token)})
	return h
}

// squash merges the newest pull request as one commit.
func (h hosted) squash(t *testing.T) {
	commit := h.repo.Git(t, "-c", "user.name=Forge", "-c", "user.email=forge@example.com", "commit-tree", h.headBranch()+"^{tree}", "-p", base, "-m", "Squashed")
	h.repo.Git(t, "update-ref", "refs/heads/"+base, commit)
	h.api.Change(len(h.api.Pulls()), func(p *forgetest.Pull) { p.Closed, p.Merged = time.Now(), true })
}

func (h hosted) wantOpen(t *testing.T, titles ...string) {
	t.Helper()
	var open []string
	for _, p := range h.api.Pulls() {
		if p.Closed.IsZero() {
			open = append(open, strings.TrimPrefix(p.Title, "Draft: "))
		}
	}
	if diff := cmp.Diff(titles, open); diff != "" {
		t.Fatal(diff)
	}
}

func TestLifeOnGitHubAndGitLab(t *testing.T) {
	for _, provider := range []string{"github", "gitlab"} {
		t.Run(provider, func(t *testing.T) {
			h := newHosted(t, provider)
			h.config.Labels, h.config.Reviewers, h.config.Draft = []string{"rendered"}, forgetest.Users, true
			h.publish(t, "First", files{"a.yaml": "1"})
			h.publish(t, "Second", files{"a.yaml": "2"})
			h.wantOpen(t, "Second")
			if p := h.api.Pulls()[0]; !p.Draft && p.Title != "Draft: Second" || !cmp.Equal(p.Labels, h.config.Labels) || !cmp.Equal(p.Reviewers, forgetest.Users) {
				t.Errorf("got %+v", p)
			}

			h.api.Requests()
			h.git.ResetCounts()
			h.publish(t, "Elsewhere in the source", files{"a.yaml": "2"})
			if methods := slices.Compact(h.api.Requests()); !cmp.Equal(methods, []string{http.MethodGet}) || h.git.Counts().Pushes != 0 {
				t.Errorf("no change made the requests %v and %+v", methods, h.git.Counts())
			}

			h.squash(t)
			h.publish(t, "Third", files{"a.yaml": "3"})
			h.wantOpen(t, "Third")
			h.publish(t, "Revert", files{"a.yaml": "2"})
			h.wantOpen(t)
			h.publish(t, "Again", files{"a.yaml": "3"})
			h.wantOpen(t, "Again")
			h.api.Change(3, func(p *forgetest.Pull) { p.Closed = time.Now() })
			h.publish(t, "Again", files{"a.yaml": "3"})
			h.wantOpen(t)
			h.publish(t, "Fourth", files{"a.yaml": "4"})
			h.wantOpen(t, "Fourth")
		})
	}
}

func TestAHeadBranchThatCannotBeDeletedIsMergedInto(t *testing.T) {
	h := newHosted(t, "github")
	h.repo.Git(t, "config", "receive.denyDeletes", "true")
	h.publish(t, "First", files{"a.yaml": "1", "b.yaml": "1"})
	h.squash(t)
	h.publish(t, "First", files{"a.yaml": "1", "b.yaml": "1"})
	h.publish(t, "Second", files{"a.yaml": "2"})
	h.wantOpen(t, "Second")
	h.repo.Git(t, "merge-base", "--is-ancestor", base, h.headBranch())
	wantFiles(t, h.repo.Files(t, h.headBranch()), files{"a.yaml": "2"})
}

func TestOthersCommitsOnTheHeadBranch(t *testing.T) {
	h := newHosted(t, "github")
	first := h.publish(t, "First", files{"a.yaml": "1"})
	theirs := h.repo.Commit(t, h.headBranch(), "By hand", files{"a.yaml": "edited", "b.yaml": "in the way", "extra": "x"})
	h.wantNoticed(t, first, "a commit on the head branch")
	render := files{"a.yaml": "1", "b.yaml": "2"}
	undone := h.publish(t, "Second", render)
	wantFiles(t, h.repo.Files(t, h.headBranch()), render)
	if len(undone.Warnings) != 1 || !strings.Contains(undone.Warnings[0], theirs[:12]) {
		t.Errorf("warnings: %q", undone.Warnings)
	}

	h.squash(t)
	late := h.repo.Commit(t, h.headBranch(), "After the merge", files{"extra": "x"})
	h.publish(t, "Second", render)
	if h.repo.Tip(h.headBranch()) != late {
		t.Error("a commit that was in no pull request is gone")
	}
}

func TestRewoundAndDeletedBase(t *testing.T) {
	h := newHosted(t, "github")
	start := h.repo.Commit(t, base, "Start", files{"README": "1"})
	h.repo.Commit(t, base, "A mistake", files{"mistake": "x"})
	h.publish(t, "First", files{"a.yaml": "1"})
	h.repo.Git(t, "update-ref", "refs/heads/"+base, start)
	h.publish(t, "First", files{"a.yaml": "1"})
	wantFiles(t, h.repo.Files(t, h.headBranch()), files{"a.yaml": "1", "README": "1"})

	h.repo.Git(t, "update-ref", "-d", "refs/heads/"+base)
	h.api.Change(1, func(p *forgetest.Pull) { p.Closed = time.Now() })
	h.publish(t, "Anew", files{"a.yaml": "1"})
	h.wantOpen(t, "Anew")
	h.repo.Git(t, "merge-base", "--is-ancestor", base, h.headBranch())
	wantFiles(t, h.repo.Files(t, h.headBranch()), files{"a.yaml": "1"})
}

func TestAMergeDuringTheRenderOpensNothing(t *testing.T) {
	h := newHosted(t, "github")
	h.publish(t, "First", files{"a.yaml": "1"})
	h.during = func() { h.during = nil; h.squash(t) }
	if outcome := h.publish(t, "First", files{"a.yaml": "1"}); outcome.Retries != 1 || outcome.PullRequest != "" {
		t.Errorf("got %+v", outcome)
	}
	h.wantOpen(t)
}

func TestASlowRunDoesNotCloseALaterRunsPullRequest(t *testing.T) {
	h := newHosted(t, "github")
	h.repo.Commit(t, base, "Start", files{"README": "1"})
	later, render := *h.plan, files{}
	h.during = func() {
		h.during = func() { render["a.yaml"] = "1" }
		later.publish(t, "Later", files{"a.yaml": "1"})
	}
	h.publish(t, "Slow", render)
	if pulls := h.api.Pulls(); len(pulls) != 1 || !pulls[0].Closed.IsZero() {
		t.Errorf("got %+v", pulls)
	}
}

func TestTheNextRunFinishesWhereTheForgeFailed(t *testing.T) {
	for served := 0; ; served++ {
		h := newHosted(t, "github")
		h.config.Labels, h.config.Reviewers = []string{"rendered"}, forgetest.Users[:1]
		h.api.FailAfter(served)
		_, failure := h.try(t, "First", files{"a.yaml": "1"})
		h.api.Intercept(0, nil)
		h.publish(t, "First", files{"a.yaml": "1"})
		h.wantOpen(t, "First")
		if p := h.api.Pulls()[0]; len(p.Labels) == 0 || len(p.Reviewers) == 0 || h.repo.Git(t, "rev-list", "--count", base+".."+h.headBranch()) != "1" {
			t.Fatalf("failing after %d requests: %+v", served, p)
		}
		if failure == nil {
			return
		}
		wantFault(t, failure, fault.PullRequestFailed, "502 Bad Gateway")
	}
}

func TestTheTextFollowsTheDifference(t *testing.T) {
	h := newHosted(t, "github")
	h.publish(t, "First", files{"a.yaml": "1", "b.yaml": "1"})
	h.squash(t)
	render := files{"a.yaml": "2", "b.yaml": "1"}
	h.publish(t, "Second", render)
	h.api.Change(2, func(p *forgetest.Pull) { p.Title, p.Body = "Theirs", p.Body+"\r\nA bot's summary" })
	h.repo.Commit(t, base, "Unrelated", files{"README": "1"})
	kept := h.publish(t, "Second", render)
	h.wantOpen(t, "Theirs")

	h.api.Change(2, func(p *forgetest.Pull) { p.Body = "" })
	h.wantNoticed(t, kept, "the loss of the note")
	h.publish(t, "Second", render)
	h.wantOpen(t, "Second")

	h.repo.Commit(t, base, "By hand", files{"b.yaml": "edited"})
	h.publish(t, "Second, and an edit undone", render)
	h.wantOpen(t, "Second, and an edit undone")
}

func TestAFileOfAnotherIsNotProposedOver(t *testing.T) {
	h := newHosted(t, "github")
	h.repo.Commit(t, base, "Theirs", files{"a.yaml": "theirs"})
	_, err := h.try(t, "First", files{"a.yaml": "1"})
	wantFault(t, err, fault.OwnershipConflict, "a.yaml")
	h.wantOpen(t)
}

func TestGitLabLearnsOfTheBranchLate(t *testing.T) {
	h := newHosted(t, "gitlab")
	h.api.Intercept(2, func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"message":{"source_branch":["does not exist"]}}`, http.StatusBadRequest)
	})
	h.publish(t, "First", files{"a.yaml": "1"})
	h.wantOpen(t, "First")
}

func TestOnlyTheNewestPullRequestStaysOpen(t *testing.T) {
	for _, provider := range []string{"github", "gitlab"} {
		h := newHosted(t, provider)
		h.publish(t, "First", files{"a.yaml": "1"})
		h.api.Change(1, func(p *forgetest.Pull) { p.Closed = time.Now() })
		second := h.publish(t, "Second", files{"a.yaml": "2"})
		h.api.Change(1, func(p *forgetest.Pull) { p.Closed = time.Time{} })
		h.wantNoticed(t, second, "the reopening of the older one")
		h.publish(t, "Second", files{"a.yaml": "2"})
		h.wantOpen(t, "Second")
		if body := h.api.Pulls()[0].Body; !strings.Contains(body, second.PullRequest+" proposes the same branch") {
			t.Error(body)
		}
	}
}

// racing is a forge that lets rivals open a pull request just before and just after each of ours.
type racing struct {
	forge.Client
	rival func()
}

func (r racing) Create(ctx context.Context, text forge.Text, draft bool) (*forge.PullRequest, error) {
	r.rival()
	defer r.rival()
	return r.Client.Create(ctx, text, draft)
}

func TestRacingPublishersLeaveOnePullRequest(t *testing.T) {
	h := newHosted(t, "github")
	h.wrapForge = func(client forge.Client) forge.Client {
		return racing{client, func() {
			// The imitation refuses a second open one, so the earlier rival's shows only afterwards.
			h.api.Add(forgetest.Pull{Head: h.headBranch(), Base: base, Title: "Rival", Closed: time.Now()})
			if n := len(h.api.Pulls()); n == 3 {
				h.api.Change(1, func(p *forgetest.Pull) { p.Closed = time.Time{} })
				h.api.Change(3, func(p *forgetest.Pull) { p.Closed = time.Time{} })
			}
		}}
	}
	if outcome := h.publish(t, "First", files{"a.yaml": "1"}); !strings.HasSuffix(outcome.PullRequest, "/3") {
		t.Errorf("got %+v", outcome)
	}
	h.wantOpen(t, "First")
}

func TestDeletingTheNoteOfAClosedPullRequestOpensANewOne(t *testing.T) {
	h := newHosted(t, "github")
	h.publish(t, "First", files{"a.yaml": "1"})
	h.api.Change(1, func(p *forgetest.Pull) { p.Closed = time.Now() })
	declined := h.publish(t, "First", files{"a.yaml": "1"})
	h.wantOpen(t)
	h.api.Change(1, func(p *forgetest.Pull) { p.Body = "" })
	h.wantNoticed(t, declined, "the loss of the note")
	h.publish(t, "First", files{"a.yaml": "1"})
	h.wantOpen(t, "First")
}
