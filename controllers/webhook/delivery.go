package webhook

import (
	"bytes"
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"renderplan.dev/renderplan/internal/base/giturl"
)

// A delivery is one announced push, or an event of a pull request. Nothing in it is trusted until a token has proved it.
type delivery struct {
	repositories      []string // as giturl.Identity gives them
	ref               string   // for a pull request, its base branch
	pullRequest, fork bool
	defaultBranch     string // "" if the forge did not say
	provedBy          func(token []byte) bool
}

var errNotPush = errors.New("not a push")

// An event has the fields that GitHub, Gitea and GitLab send with a push or a pull request.
type event struct {
	Ref        string     `json:"ref"`
	Repository repository `json:"repository"`
	Project    repository `json:"project"`

	PullRequest struct {
		Base branch `json:"base"`
		Head branch `json:"head"`
	} `json:"pull_request"`
	MergeRequest struct {
		TargetBranch  string `json:"target_branch"`
		SourceProject int64  `json:"source_project_id"`
		TargetProject int64  `json:"target_project_id"`
	} `json:"object_attributes"`
}

type branch struct {
	Ref  string `json:"ref"`
	Repo struct {
		ID int64 `json:"id"`
	} `json:"repo"`
}

type repository struct {
	CloneURL      string `json:"clone_url"`
	SSHURL        string `json:"ssh_url"`
	GitHTTPURL    string `json:"git_http_url"`
	GitSSHURL     string `json:"git_ssh_url"`
	DefaultBranch string `json:"default_branch"`
}

// parseDelivery returns errNotPush for a forge's other events.
func parseDelivery(header http.Header, body []byte) (delivery, error) {
	text := body
	// Only the body tells: curl labels JSON as a form too.
	if bytes.HasPrefix(body, []byte("payload=")) {
		form, err := url.ParseQuery(string(body))
		if err != nil {
			return delivery{}, errors.New("the body is not a valid form")
		}
		text = []byte(form.Get("payload"))
	}
	provedBy, err := tokenCheck(header, body, text)
	if err != nil {
		return delivery{}, err
	}
	var push event
	if json.Unmarshal(text, &push) != nil {
		return delivery{}, errors.New("the body is not the JSON of a push")
	}
	d := delivery{ref: push.Ref, pullRequest: isPullRequest(header), provedBy: provedBy}
	if pull, merge := push.PullRequest, push.MergeRequest; d.pullRequest {
		d.ref = "refs/heads/" + cmp.Or(pull.Base.Ref, merge.TargetBranch)
		d.fork = pull.Head.Repo != pull.Base.Repo || merge.SourceProject != merge.TargetProject
	}
	for _, r := range []repository{push.Repository, push.Project} {
		if r.DefaultBranch != "" {
			d.defaultBranch = r.DefaultBranch
		}
		for _, address := range []string{r.CloneURL, r.SSHURL, r.GitHTTPURL, r.GitSSHURL} {
			if key := giturl.Identity(address); key != "" && !slices.Contains(d.repositories, key) {
				d.repositories = append(d.repositories, key)
			}
		}
	}
	if d.ref == "" || len(d.repositories) == 0 {
		return delivery{}, errors.New("the push names no ref or no repository URL")
	}
	return d, nil
}

// tokenCheck returns the forge's own check of a token. GitHub signs the body, and
// Gitea the JSON text within it. Gitea is tried first, as it sends GitHub's headers too.
func tokenCheck(header http.Header, body, text []byte) (func(token []byte) bool, error) {
	gitea, github, gitlab := header.Get("X-Gitea-Event"), header.Get("X-GitHub-Event"), header.Get("X-Gitlab-Event")
	switch {
	case gitea == "push", gitea == "pull_request":
		return signed(text, header.Get("X-Gitea-Signature")), nil
	case github == "push", github == "pull_request" && gitea == "":
		return signed(body, strings.TrimPrefix(header.Get("X-Hub-Signature-256"), "sha256=")), nil
	case gitlab == "Push Hook", gitlab == "Tag Push Hook", gitlab == "Merge Request Hook":
		return gitlabCheck(header, body), nil
	case gitea+github+gitlab == "":
		return nil, errors.New("this is not a webhook of GitHub, GitLab or Gitea: it has no event header")
	default:
		return nil, errNotPush
	}
}

// isPullRequest reports whether the headers announce an event of a pull request.
func isPullRequest(header http.Header) bool {
	return cmp.Or(header.Get("X-Gitea-Event"), header.Get("X-GitHub-Event")) == "pull_request" || header.Get("X-Gitlab-Event") == "Merge Request Hook"
}

func signed(message []byte, signature string) func([]byte) bool {
	return func(token []byte) bool {
		mac := hmac.New(sha256.New, token)
		mac.Write(message)
		return hmac.Equal([]byte(hex.EncodeToString(mac.Sum(nil))), []byte(signature))
	}
}

// carried compares digests, so that the time does not tell the token's length either.
func carried(sent string) func([]byte) bool {
	got := sha256.Sum256([]byte(sent))
	return func(token []byte) bool {
		want := sha256.Sum256(token)
		return hmac.Equal(got[:], want[:])
	}
}
