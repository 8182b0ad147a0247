package workflows

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"testing"
	"unicode/utf8"
)

type account struct {
	ID   int    `json:"id"`
	Type string `json:"type"`
}

var (
	bot      = account{7, "Bot"}
	person   = account{8, "User"}
	stranger = account{9, "User"}
)

type comment struct {
	ID     int     `json:"id"`
	Body   string  `json:"body"`
	User   account `json:"user"`   // GitHub's name
	Author account `json:"author"` // GitLab's name
}

// A forge has one pull request, number 5, under both GitHub's and GitLab's API.
type forge struct {
	url string

	sync.Mutex
	account  account // the token's
	head     string
	readOnly bool
	comments []comment
	requests int
}

func newForge(t *testing.T) *forge {
	t.Helper()
	f := &forge{account: bot}
	const github, gitlab = "/github/repos/shop/config", "/gitlab/projects/1/merge_requests/5"
	mux := http.NewServeMux()
	for pattern, handle := range map[string]func(*http.Request) (int, any){
		"GET /github/user": func(*http.Request) (int, any) {
			if f.account == bot {
				return http.StatusForbidden, map[string]string{"message": "Resource not accessible by integration"}
			}
			return http.StatusOK, f.account
		},
		"GET " + github + "/pulls/5": func(*http.Request) (int, any) {
			return http.StatusOK, map[string]map[string]string{"head": {"sha": f.head}}
		},
		"GET " + github + "/issues/5/comments":      f.list,
		"POST " + github + "/issues/5/comments":     f.save,
		"PATCH " + github + "/issues/comments/{id}": f.save,

		"GET /gitlab/user":              func(*http.Request) (int, any) { return http.StatusOK, f.account },
		"GET " + gitlab:                 func(*http.Request) (int, any) { return http.StatusOK, map[string]string{"sha": f.head} },
		"GET " + gitlab + "/notes":      f.list,
		"POST " + gitlab + "/notes":     f.save,
		"PUT " + gitlab + "/notes/{id}": f.save,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			f.Lock()
			defer f.Unlock()
			f.requests++
			if r.Header.Get("Authorization") != "Bearer "+token {
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			status, answer := handle(r)
			w.WriteHeader(status)
			_ = json.NewEncoder(w).Encode(answer)
		})
	}
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	f.url = server.URL
	return f
}

func (f *forge) list(r *http.Request) (int, any) {
	page, _ := strconv.Atoi(r.FormValue("page"))
	size, _ := strconv.Atoi(r.FormValue("per_page"))
	if page < 1 || size < 1 || size > 100 {
		return http.StatusBadRequest, nil
	}
	return http.StatusOK, append([]comment{}, f.comments[min((page-1)*size, len(f.comments)):min(page*size, len(f.comments))]...)
}

// save lets the token edit anyone's comment, as a maintainer's can.
func (f *forge) save(r *http.Request) (int, any) {
	var sent comment
	switch err := json.NewDecoder(r.Body).Decode(&sent); {
	case f.readOnly:
		return http.StatusForbidden, nil
	case err != nil || r.Header.Get("Content-Type") != "application/json" || utf8.RuneCountInString(sent.Body) > 65536:
		return http.StatusUnprocessableEntity, nil
	case r.Method == http.MethodPost:
		f.add(f.account, sent.Body)
		return http.StatusCreated, nil
	}
	i := slices.IndexFunc(f.comments, func(c comment) bool { return strconv.Itoa(c.ID) == r.PathValue("id") })
	if i < 0 {
		return http.StatusNotFound, nil
	}
	f.comments[i].Body = sent.Body
	return http.StatusOK, nil
}

// add gives identifiers of the size that GitHub's have.
func (f *forge) add(author account, body string) {
	f.comments = append(f.comments, comment{3_000_000_001 + len(f.comments), body, author, author})
}

// with runs use while no request is served.
func (f *forge) with(use func()) {
	f.Lock()
	defer f.Unlock()
	use()
}

// commentsBy returns the texts of an account's comments.
func (f *forge) commentsBy(author account) (bodies []string) {
	f.with(func() {
		for _, c := range f.comments {
			if c.User == author {
				bodies = append(bodies, c.Body)
			}
		}
	})
	return bodies
}
