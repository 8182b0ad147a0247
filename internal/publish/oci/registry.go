package oci

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"renderplan.dev/renderplan/internal/base/fault"
)

// A registry makes the requests for one repository. Its errors are fit for users.
type registry struct {
	repo      name.Repository
	transport http.RoundTripper
	login     login

	// These are set by the first request.
	credentials authn.AuthConfig
	puller      *remote.Puller
	pusher      *remote.Pusher
}

func newRegistry(config Config) (*registry, error) {
	base, err := config.Policy.Transport(config.Secret)
	if err != nil {
		return nil, fmt.Errorf("the Secret of output.oci: %w", err)
	}
	r := &registry{transport: httpsOnly{base}}
	var options []name.Option
	if config.Insecure {
		r.transport, options = eitherScheme{base}, []name.Option{name.Insecure}
	}
	if r.repo, err = parseRepository(config.URL, options...); err != nil {
		return nil, err
	}
	r.login, err = chooseLogin(config, r.repo)
	return r, err
}

func (r *registry) String() string { return "oci://" + r.repo.Name() }

var errPlainHTTP = errors.New("the registry uses plain HTTP; set output.oci.insecure to allow that")

// httpsOnly stops the library's fallback to HTTP for private addresses, and redirects to HTTP.
type httpsOnly struct{ http.RoundTripper }

func (t httpsOnly) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.URL.Scheme == "https" {
		return t.RoundTripper.RoundTrip(req)
	}
	if req.Body != nil {
		_ = req.Body.Close()
	}
	return nil, errPlainHTTP
}

// eitherScheme asks again over HTTP when a server speaks no TLS. The library
// does so too, but if that fails it reports only the error of its first try.
type eitherScheme struct{ http.RoundTripper }

func (t eitherScheme) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := t.RoundTripper.RoundTrip(req)
	if req.URL.Path != "/v2/" || !errors.As(err, new(tls.RecordHeaderError)) {
		return resp, err
	}
	req = req.Clone(req.Context())
	req.URL.Scheme = "http"
	return t.RoundTripper.RoundTrip(req)
}

var errWebPage = errors.New("the answer is a web page; check that a proxy or a sign-in page does not answer in the registry's place")

// noWebPages keeps a proxy's page from passing for a blob that is there already, or a tag that was written.
type noWebPages struct{ http.RoundTripper }

func (t noWebPages) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := t.RoundTripper.RoundTrip(req)
	content := strings.Contains(req.URL.Path, "/manifests/") || strings.Contains(req.URL.Path, "/blobs/")
	// A redirect leads to storage, which may give a blob any type. Its digest is checked.
	if err == nil && content && req.Response == nil && resp.StatusCode == http.StatusOK &&
		strings.HasPrefix(resp.Header.Get("Content-Type"), "text/html") && resp.Header.Get("Docker-Content-Digest") == "" {
		_ = resp.Body.Close()
		return nil, errWebPage
	}
	return resp, err
}

func (r *registry) connect(ctx context.Context) (err error) {
	if r.pusher != nil {
		return nil
	}
	if r.credentials, err = r.login(ctx); err != nil {
		return err
	}
	authenticator := authn.Anonymous
	if r.credentials != (authn.AuthConfig{}) {
		authenticator = authn.FromConfig(r.credentials)
	}
	options := []remote.Option{
		remote.WithAuth(authenticator), remote.WithTransport(noWebPages{r.transport}), remote.WithUserAgent("renderplan"),
		// Waiting out an outage is for the caller, which does not hold a worker meanwhile.
		remote.WithRetryBackoff(remote.Backoff{Duration: 100 * time.Millisecond, Factor: 3, Jitter: 0.5, Steps: 2}),
	}
	if r.puller, err = remote.NewPuller(options...); err != nil {
		return err
	}
	r.pusher, err = remote.NewPusher(options...)
	return err
}

// resolve returns the digest that a tag names, or the zero Hash. Registries do not count it as a pull.
func (r *registry) resolve(ctx context.Context, tag string) (v1.Hash, error) {
	if err := r.connect(ctx); err != nil {
		return v1.Hash{}, err
	}
	descriptor, err := r.puller.Head(ctx, r.repo.Tag(tag))
	if err == nil {
		return descriptor.Digest, nil
	}
	// The answer to HEAD has no body to say what is wrong or who answers, and need not have the digest.
	found, err := r.artifact(ctx, tag)
	if found == nil {
		return v1.Hash{}, err
	}
	return found.digest, nil
}

// artifact fetches the manifest of a tag or a digest. It returns nil if there is none.
func (r *registry) artifact(ctx context.Context, tagOrDigest string) (*artifact, error) {
	if err := r.connect(ctx); err != nil {
		return nil, err
	}
	var ref name.Reference = r.repo.Tag(tagOrDigest)
	if strings.Contains(tagOrDigest, ":") {
		ref = r.repo.Digest(tagOrDigest)
	}
	descriptor, err := r.puller.Get(ctx, ref)
	if isNoManifest(err) {
		return nil, nil
	}
	if err != nil {
		return nil, r.explain(ctx, "reading "+tagOrDigest, err)
	}
	found, err := parseArtifact(descriptor.Manifest)
	if err != nil {
		return nil, fault.New(fault.RegistryFailed, "%s: the answer for %s is not an OCI manifest; check that the host is a registry", r, tagOrDigest)
	}
	return found, nil
}

var errBlobLost = errors.New("the registry has lost a blob")

// download returns a blob that matches its descriptor's size and digest, or errBlobLost.
func (r *registry) download(ctx context.Context, descriptor v1.Descriptor) (data []byte, err error) {
	defer func() {
		if isNoBlob(err) {
			err = errBlobLost
		} else {
			err = r.explain(ctx, "downloading the published files", err)
		}
	}()
	layer, err := r.puller.Layer(ctx, r.repo.Digest(descriptor.Digest.String()))
	if err != nil {
		return nil, err
	}
	body, err := layer.Compressed()
	if err != nil {
		return nil, err
	}
	defer func() { _ = body.Close() }()
	// The library checks the digest on meeting the end, so the limit must lie beyond it.
	if data, err = io.ReadAll(io.LimitReader(body, descriptor.Size+1)); err != nil {
		return nil, err
	}
	if int64(len(data)) != descriptor.Size {
		return nil, fmt.Errorf("the layer does not have the %d bytes that its manifest states", descriptor.Size)
	}
	return data, nil
}

func (r *registry) upload(ctx context.Context, blob v1.Layer) error {
	return r.explain(ctx, "uploading the files", r.pusher.Upload(ctx, r.repo, blob))
}

// tag points a tag at an artifact whose blobs the registry has, and looks whether that took effect.
func (r *registry) tag(ctx context.Context, tag string, a *artifact, before v1.Hash) error {
	if err := r.pusher.Put(ctx, r.repo.Tag(tag), a); err != nil {
		return r.explain(ctx, "pushing the tag "+tag, err)
	}
	// Any other digest than before may be a later publisher's.
	now, err := r.resolve(ctx, tag)
	if err == nil && now == before {
		return fault.New(fault.RegistryFailed, "%s: the push of the tag %s was accepted, but the tag has not moved; check that a proxy does not answer in the registry's place", r, tag)
	}
	return err
}
