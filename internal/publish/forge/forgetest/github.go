package forgetest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

type githubPull struct {
	Number   int          `json:"number"`
	URL      string       `json:"html_url"`
	State    string       `json:"state"`
	Title    string       `json:"title"`
	Body     string       `json:"body"`
	Draft    bool         `json:"draft"`
	ClosedAt *time.Time   `json:"closed_at"`
	MergedAt *time.Time   `json:"merged_at"`
	Head     githubBranch `json:"head"`
	Base     githubBranch `json:"base"`
}

type githubBranch struct {
	Ref  string `json:"ref"`
	SHA  string `json:"sha"`
	Repo struct {
		ID int `json:"id"`
	} `json:"repo"`
}

type githubEvent struct {
	Event   string    `json:"event"`
	Created time.Time `json:"created_at"`
}

type github struct {
	*Server
	repo string
}

// GitHub serves the API of a GitHub Enterprise Server, under /api/v3, for the repository "owner/name".
// Other paths go to rest, which may be nil.
func GitHub(t testing.TB, repo string, rest http.Handler) *Server {
	g := github{start(t, rest), repo}
	for route, handle := range map[string]http.HandlerFunc{
		"GET /pulls":            g.list,
		"POST /pulls":           g.create,
		"PATCH /pulls/{number}": g.numbered(g.update),
		"POST /pulls/{number}/requested_reviewers": g.numbered(g.addReviewers),
		"POST /issues/{number}/labels":             g.numbered(g.addLabels),
		"GET /issues/{number}/events":              g.numbered(g.events),
		"GET /issues/{number}/comments":            g.numbered(g.comments),
		"POST /issues/{number}/comments":           g.numbered(addComment(githubCommentRunes, g.showComment)),
		"PATCH /issues/comments/{comment}":         editComment(g.Server, githubCommentRunes, g.showComment),
		"POST /statuses/{commit}":                  g.addStatus,
	} {
		g.route(strings.Replace(route, " ", " /api/v3/repos/"+repo, 1), g.authorized, handle)
	}
	g.route("GET /api/v3/user", g.authorized, g.user)
	return g.Server
}

func (g github) authorized(r *http.Request) bool {
	return r.Header.Get("Authorization") == "Bearer "+g.Token
}

func (g github) show(p *Pull) githubPull {
	shown := githubPull{
		Number: p.Number, URL: fmt.Sprintf("%s/%s/pull/%d", g.URL, g.repo, p.Number), State: "open",
		Title: p.Title, Body: p.Body, Draft: p.Draft, Head: githubBranch{Ref: p.Head, SHA: p.Commit}, Base: githubBranch{Ref: p.Base},
	}
	shown.Base.Repo.ID, shown.Head.Repo.ID = 1, 1
	if p.Fork {
		shown.Head.Repo.ID = 2
	}
	if !p.open() {
		shown.State, shown.ClosedAt = "closed", &p.Closed
	}
	if p.Merged {
		shown.MergedAt = &p.Closed
	}
	return shown
}

// list takes every fork to belong to the same owner, so that the head filter lets it through.
func (g github) list(w http.ResponseWriter, r *http.Request) {
	state, base := cmp.Or(r.FormValue("state"), "open"), r.FormValue("base")
	_, head, _ := strings.Cut(r.FormValue("head"), ":")
	items, next := page(g.Server, r, func(p *Pull) bool {
		return (state == "all" || state == g.show(p).State) && cmp.Or(head, p.Head) == p.Head && cmp.Or(base, p.Base) == p.Base
	}, g.show)
	replyGitHubPage(g, w, r, items, next)
}

func replyGitHubPage[T any](g github, w http.ResponseWriter, r *http.Request, items []T, next int) {
	if next != 0 {
		query := r.URL.Query()
		query.Set("page", strconv.Itoa(next))
		w.Header().Set("Link", fmt.Sprintf(`<%s%s?%s>; rel="next"`, g.URL, r.URL.Path, query.Encode()))
	}
	reply(w, http.StatusOK, items)
}

func invalid(w http.ResponseWriter, why string) {
	reply(w, http.StatusUnprocessableEntity, struct {
		problem
		Errors []problem `json:"errors"`
	}{problem{"Validation Failed"}, []problem{{why}}})
}

func (g github) create(w http.ResponseWriter, r *http.Request) {
	var p struct {
		Head, Base, Title, Body string
		Draft                   bool
	}
	switch {
	case !decode(w, r, &p):
	case p.Title == "" || utf8.RuneCountInString(p.Title) > 256 || utf8.RuneCountInString(p.Body) > 65536:
		invalid(w, "the title or the body has the wrong length")
	case g.hasOpen(p.Head, p.Base):
		invalid(w, "A pull request already exists for "+p.Head)
	default:
		reply(w, http.StatusCreated, g.show(g.add(Pull{Head: p.Head, Base: p.Base, Title: p.Title, Body: p.Body, Draft: p.Draft})))
	}
}

func (g github) update(w http.ResponseWriter, r *http.Request, p *Pull) {
	var change struct {
		Title, Body *string
		State       string
	}
	if !decode(w, r, &change) {
		return
	}
	assign(&p.Title, change.Title)
	assign(&p.Body, change.Body)
	if change.State == "closed" {
		p.Closed = time.Now()
	}
	reply(w, http.StatusOK, g.show(p))
}

func (g github) addReviewers(w http.ResponseWriter, r *http.Request, p *Pull) {
	var request struct {
		Reviewers []string `json:"reviewers"`
		Teams     []string `json:"team_reviewers"`
	}
	if !decode(w, r, &request) {
		return
	}
	if slices.ContainsFunc(request.Reviewers, func(name string) bool { return !slices.Contains(Users, name) }) {
		reply(w, http.StatusUnprocessableEntity, problem{"Reviews may only be requested from collaborators."})
		return
	}
	p.Reviewers = slices.Concat(p.Reviewers, request.Reviewers, request.Teams)
	reply(w, http.StatusCreated, g.show(p))
}

// addLabels takes both documented forms: a list, and an object with one.
func (g github) addLabels(w http.ResponseWriter, r *http.Request, p *Pull) {
	var body json.RawMessage
	if !decode(w, r, &body) {
		return
	}
	var request struct{ Labels []string }
	if json.Unmarshal(body, &request) != nil && json.Unmarshal(body, &request.Labels) != nil {
		invalid(w, "labels")
		return
	}
	p.Labels = append(p.Labels, request.Labels...)
	reply(w, http.StatusOK, []struct{}{})
}

func (g github) events(w http.ResponseWriter, _ *http.Request, p *Pull) {
	events := []githubEvent{{"closed", p.Closed}, {"head_ref_deleted", p.HeadDeleted}}
	reply(w, http.StatusOK, slices.DeleteFunc(events, func(e githubEvent) bool { return e.Created.IsZero() }))
}
