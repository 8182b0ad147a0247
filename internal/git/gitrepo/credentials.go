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
	"sync/atomic"
	"time"

	"renderplan.dev/renderplan/internal/base/credentials"
	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/giturl"
)

// A login is a user and a password, or a bearer token in the password's place. The zero login is none.
type login struct {
	user, password string
	bearer         bool
}

// header is the value of Authorization. Its second part is empty for none.
func (l login) header() (scheme, value string) {
	if l.bearer || l == (login{}) {
		return "Bearer ", l.password
	}
	return "Basic ", base64.StdEncoding.EncodeToString([]byte(l.user + ":" + l.password))
}

func (l login) secrets() []string {
	_, sent := l.header()
	return []string{sent, cmp.Or(l.password, l.user)}
}

// httpAuth gives one Remote's login.
type httpAuth struct {
	url    giturl.URL
	app    *githubApp
	helper bool // whether the user's credential helper may be asked
	login  atomic.Pointer[login]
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
	l, err := t.credentials.current(ctx)
	return l.user, l.password, err
}

func newCredentials(remote Remote, userCredentials bool, api http.RoundTripper) (c *httpAuth, err error) {
	c = &httpAuth{url: remote.URL, helper: userCredentials && remote.Secret == nil}
	secret := credentials.Secret(remote.Secret)
	user, password := secret.Username(), secret.Password()
	var l login
	l.user, l.password = remote.URL.Login()
	switch token := secret.BearerToken(); {
	case token != "" && (user == "" || password == "" || len(secret.Identity()) > 0):
		// Beside a username and password the token is for the forge's API. Most forges refuse one for Git.
		l = login{password: token, bearer: true}
	case secret.GitHubApp().ID != "":
		c.app, err = newGitHubApp(secret.GitHubApp(), api)
	case len(secret.Identity()) > 0 && user == "":
		// The password beside an SSH key is its passphrase, which no server may see.
		err = fault.New(fault.InvalidReference, "the Secret holds an SSH key, but the URL is HTTP; use an SSH URL, or the keys username and password")
	case password != "" && user == "" && l.user == "":
		err = fault.New(fault.InvalidReference, "the Secret has the key password but not username")
	case user != "" || password != "":
		l = login{user: cmp.Or(user, l.user), password: password}
	}
	c.login.Store(&l)
	return c, err
}

func (c *httpAuth) current(ctx context.Context) (login, error) {
	if c.app != nil {
		token, err := c.app.token(ctx)
		if err != nil {
			return login{}, err
		}
		c.login.Store(&login{user: "x-access-token", password: token})
	}
	return *c.login.Load(), nil
}

// anonymous is true too while there is only the URL's user, for whom the helper may have a password.
func (c *httpAuth) anonymous() bool {
	user, _ := c.url.Login()
	l := *c.login.Load()
	return c.app == nil && (l == login{} || c.helper && l == login{user: user})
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
	c.login.Store(&login{user: answer["username"], password: answer["password"]})
	return !c.anonymous()
}
