package forge

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"net/http"
	"net/url"

	"renderplan.dev/renderplan/internal/base/fault"
)

// Credentials are what a plan has for the API.
type Credentials struct {
	// Token is a token or, with Username, possibly a password.
	Username, Token string
	// Bearer is set if Token was given as a bearer token.
	Bearer bool
}

// Access is the way to a forge.
type Access struct {
	Transport http.RoundTripper
	// Credentials is called before the first request, and again only if it fails.
	Credentials func(context.Context) (Credentials, error)
}

// An Authorizer puts credentials on a request as one forge wants them.
type Authorizer func(*http.Request, Credentials)

// HTTPClient returns the client for the API at the given address, which alone is sent credentials.
// It turns an answer of 400 or above into an error, so that all three libraries report alike.
// It is not for concurrent use.
func (a Access) HTTPClient(api *url.URL, authorize Authorizer) *http.Client {
	return &http.Client{
		Transport: &transport{access: a, api: api, authorize: authorize},
		CheckRedirect: func(next *http.Request, via []*http.Request) error {
			// net/http repeats a write as a GET after 301 or 302, which would pass for success.
			if next.Method != via[0].Method || len(via) >= 10 {
				return fault.New(fault.PullRequestFailed, "the forge redirects to %s://%s%s; update the repository's URL or apiURL", next.URL.Scheme, next.URL.Host, next.URL.Path)
			}
			return nil
		},
	}
}

type transport struct {
	access      Access
	api         *url.URL
	authorize   Authorizer
	credentials *Credentials
}

const (
	maxTries      = 3
	maxErrorBytes = 64 << 10
)

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	body, err := takeBody(req)
	if err != nil {
		return nil, err
	}
	if t.credentials == nil {
		credentials, err := t.access.Credentials(req.Context())
		if err != nil {
			return nil, err
		}
		t.credentials = &credentials
	}
	account := account{host: t.api.Host, token: sha256.Sum256([]byte(t.credentials.Token))}
	for try := 1; ; try++ {
		if err := pauses.wait(req.Context(), account); err != nil {
			return nil, err
		}
		resp, err := t.access.Transport.RoundTrip(t.prepare(req, body))
		if err != nil {
			return nil, err
		}
		if resp.StatusCode < http.StatusBadRequest {
			return withContent(resp)
		}
		answer, err := io.ReadAll(io.LimitReader(resp.Body, maxErrorBytes))
		if err := errors.Join(err, resp.Body.Close()); err != nil {
			return nil, err
		}
		until, limited := rateLimit(resp, answer)
		if !limited {
			return nil, newAnswerError(req, resp.StatusCode, answer, *t.credentials)
		}
		pauses.set(account, until)
		if try == maxTries {
			return nil, rateLimitError(until)
		}
	}
}

// takeBody reads a request's body, so that it can be sent more than once.
func takeBody(req *http.Request) ([]byte, error) {
	if req.Body == nil {
		return nil, nil
	}
	body, err := io.ReadAll(req.Body)
	return body, errors.Join(err, req.Body.Close())
}

func (t *transport) prepare(original *http.Request, body []byte) *http.Request {
	req := original.Clone(original.Context())
	req.Body = nil
	if len(body) > 0 {
		req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
		req.Body, _ = req.GetBody()
	}
	req.Header.Set("User-Agent", "renderplan")
	if req.URL.Scheme == t.api.Scheme && req.URL.Host == t.api.Host {
		t.authorize(req, *t.credentials)
	}
	return req
}

// withContent refuses a 200 with no body, which go-github would read as an empty list.
func withContent(resp *http.Response) (*http.Response, error) {
	content, err := io.ReadAll(resp.Body)
	if err := errors.Join(err, resp.Body.Close()); err != nil {
		return nil, err
	}
	if resp.StatusCode == http.StatusOK && len(content) == 0 {
		return nil, errors.New("the answer is empty")
	}
	resp.Body = io.NopCloser(bytes.NewReader(content))
	return resp, nil
}
