package gitrepo

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"renderplan.dev/renderplan/internal/base/credentials"
	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/giturl"
)

// httpAuth gives one Remote's Authorization header.
type httpAuth struct {
	url    giturl.URL
	app    *githubApp
	helper bool // whether the user's credential helper may be asked

	mu            sync.Mutex
	authorization string
	secret        string // the password or token within authorization
}

// Credentials returns the password or token that a Remote with an HTTP URL resolves to, for a
// forge's API. It asks GitHub for an App's token, and the user's credential helper where
// that is permitted. The user is empty for a bearer token, and both are if there is nothing.
func (c *Client) Credentials(ctx context.Context, remote Remote) (user, password string, err error) {
	t, err := c.httpTransport(remote)
	if err != nil {
		return "", "", err
	}
	if t.credentials.anonymous() {
		t.credentials.askHelper(ctx)
	}
	authorization, err := t.credentials.header(ctx)
	if user, password, ok := (&http.Request{Header: http.Header{"Authorization": {authorization}}}).BasicAuth(); ok {
		return user, password, nil
	}
	return "", strings.TrimPrefix(authorization, "Bearer "), err
}

func newCredentials(remote Remote, userCredentials bool, api http.RoundTripper) (*httpAuth, error) {
	c := &httpAuth{url: remote.URL, helper: userCredentials && remote.Secret == nil}
	secret := credentials.Secret(remote.Secret)
	user, password := secret.Username(), secret.Password()
	urlUser, urlPassword := remote.URL.Login()
	var err error
	switch token := secret.BearerToken(); {
	case token != "" && (user == "" || password == "" || len(secret.Identity()) > 0):
		// Beside a username and password the token is for the forge's API. Most forges refuse one for Git.
		c.authorization, c.secret = "Bearer "+token, token
	case secret.GitHubApp().ID != "":
		c.app, err = newGitHubApp(secret.GitHubApp(), api)
	case len(secret.Identity()) > 0 && user == "":
		// The password beside an SSH key is its passphrase, which no server may see.
		err = fault.New(fault.InvalidReference, "the Secret holds an SSH key, but the URL is HTTP; use an SSH URL, or the keys username and password")
	case password != "" && user == "" && urlUser == "":
		err = fault.New(fault.InvalidReference, "the Secret has the key password but not username")
	case user != "" || password != "":
		c.setBasic(cmp.Or(user, urlUser), password)
	case urlUser != "" || urlPassword != "":
		c.setBasic(urlUser, urlPassword)
	}
	return c, err
}

func (c *httpAuth) setBasic(user, password string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.authorization = "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
	c.secret = cmp.Or(password, user)
}

func (c *httpAuth) header(ctx context.Context) (string, error) {
	if c.app != nil {
		token, err := c.app.token(ctx)
		if err != nil {
			return "", err
		}
		c.setBasic("x-access-token", token)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.authorization, nil
}

// anonymous is true too while there is only the URL's user, for whom the helper may have a password.
func (c *httpAuth) anonymous() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	user, password := c.url.Login()
	return c.app == nil && (c.authorization == "" || c.helper && password == "" && c.secret == user)
}

func (c *httpAuth) secrets() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, encoded, _ := strings.Cut(c.authorization, " ")
	return []string{encoded, c.secret}
}

// askHelper reports whether `git credential fill` gave a password.
func (c *httpAuth) askHelper(ctx context.Context) bool {
	if !c.helper {
		return false
	}
	question := fmt.Sprintf("protocol=%s\nhost=%s\npath=%s\n", c.url.Scheme, c.url.Authority(), strings.TrimPrefix(c.url.Path, "/"))
	if user, _ := c.url.Login(); user != "" {
		question += "username=" + user + "\n"
	}
	cmd := exec.CommandContext(ctx, "git", "credential", "fill")
	cmd.Stdin, cmd.Env, cmd.WaitDelay = strings.NewReader(question+"\n"), append(os.Environ(), "GIT_TERMINAL_PROMPT=0"), time.Second
	out, err := cmd.Output()
	if err != nil {
		return false
	}
	answer := keyValues(string(out), "=")
	c.setBasic(answer["username"], answer["password"])
	return !c.anonymous()
}
