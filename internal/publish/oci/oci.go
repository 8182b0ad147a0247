// Package oci publishes a plan's files as one artifact in a registry, in the
// form that both Flux and Argo CD read.
package oci

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"renderplan.dev/renderplan/internal/base/egress"
	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/limit"
	"renderplan.dev/renderplan/internal/publish"
)

// Config says where one plan's artifact goes.
type Config struct {
	URL string // oci://<registry>/<repository>
	// Tags all name the artifact. The first that exists says what is published.
	Tags []string
	// Secret may hold a Docker config and TLS keys. Without a Docker config,
	// access is anonymous, or with UserCredentials as the user's own says.
	Secret          map[string][]byte
	UserCredentials bool
	Insecure        bool // permits plain HTTP
	Policy          egress.Policy
	Limits          limit.Limits
	Namespace, Name string    // of the plan
	Created         time.Time // of the source commit
}

const maxAttempts = 5

type destination struct {
	config   Config
	registry *registry
}

// New checks the configuration, and makes no request.
func New(config Config) (publish.Destination, error) {
	if err := Validate(config.URL, config.Tags); err != nil {
		return nil, err
	}
	registry, err := newRegistry(config)
	if err != nil {
		return nil, err
	}
	return &destination{config: config, registry: registry}, nil
}

func (d *destination) plan() string { return d.config.Namespace + "/" + d.config.Name }

// Head covers every configured tag, so that one which is moved or deleted is put back.
func (d *destination) Head(ctx context.Context) (string, error) {
	digests, err := d.resolveTags(ctx)
	if err != nil {
		return "", err
	}
	return d.token(digests), nil
}

// resolveTags returns what each of the tags names: the zero Hash if it does not exist.
func (d *destination) resolveTags(ctx context.Context) ([]v1.Hash, error) {
	digests := make([]v1.Hash, len(d.config.Tags))
	for i, tag := range d.config.Tags {
		var err error
		if digests[i], err = d.registry.resolve(ctx, tag); err != nil {
			return nil, err
		}
	}
	return digests, nil
}

func (d *destination) token(digests []v1.Hash) string {
	var token strings.Builder
	for i, tag := range d.config.Tags {
		fmt.Fprintf(&token, "%s=%s;", tag, digests[i].Hex)
	}
	return token.String()
}

// Read takes a digest or a tag, such as a source commit's, as its revision.
func (d *destination) Read(ctx context.Context, revision string) (*publish.State, error) {
	if revision == "" {
		now, err := d.readTags(ctx)
		if err != nil {
			return nil, err
		}
		state, _, err := d.state(ctx, now.current())
		return state, err
	}
	if _, err := v1.NewHash(revision); err != nil && !tagPattern.MatchString(revision) {
		return nil, fault.New(fault.RefNotFound, "%q is neither a digest nor a tag", revision)
	}
	found, err := d.registry.artifact(ctx, revision)
	if err != nil {
		return nil, err
	}
	if found == nil {
		return nil, fault.New(fault.RefNotFound, "%s has no artifact %s", d.registry, revision)
	}
	if owner := found.owner(); owner != d.plan() {
		return nil, fault.New(fault.OwnershipConflict, "%s in %s is %s, not the output of %s", revision, d.registry, describeOwner(owner), d.plan())
	}
	state, _, err := d.state(ctx, found)
	return state, err
}

// tagged is what the configured tags named at one time.
type tagged struct {
	digests   []v1.Hash   // by tag
	artifacts []*artifact // each once, in the order of the tags
}

func (s tagged) current() *artifact {
	if len(s.artifacts) == 0 {
		return nil
	}
	return s.artifacts[0]
}

// readTags fails if any tag names something that is not this plan's.
func (d *destination) readTags(ctx context.Context) (tagged, error) {
	digests, err := d.resolveTags(ctx)
	if err != nil {
		return tagged{}, err
	}
	s := tagged{digests: digests}
	for i, digest := range digests {
		if digest == (v1.Hash{}) || slices.Contains(digests[:i], digest) {
			continue
		}
		found, err := d.registry.artifact(ctx, digest.String())
		if err != nil {
			return tagged{}, err
		}
		if found == nil {
			return tagged{}, fault.New(fault.RegistryFailed, "%s:%s names %s, which the registry does not have", d.registry, d.config.Tags[i], digest)
		}
		if owner := found.owner(); owner != d.plan() {
			return tagged{}, fault.New(fault.OwnershipConflict, "%s:%s is %s, so %s will not overwrite it; delete that tag, or choose another output.oci.url or tag",
				d.registry, d.config.Tags[i], describeOwner(owner), d.plan())
		}
		s.artifacts = append(s.artifacts, found)
	}
	return s, nil
}

func describeOwner(plan string) string {
	if plan == "" {
		return "an artifact that renderplan did not publish"
	}
	return fmt.Sprintf("the output of the plan %q", plan)
}
