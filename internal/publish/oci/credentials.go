package oci

import (
	"context"
	"fmt"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"

	"renderplan.dev/renderplan/internal/base/credentials"
	"renderplan.dev/renderplan/internal/base/dockerconfig"
	"renderplan.dev/renderplan/internal/base/fault"
)

// A login finds the credentials for a repository. The zero AuthConfig is anonymous.
type login func(context.Context) (authn.AuthConfig, error)

func chooseLogin(config Config, repo name.Repository) (login, error) {
	if text, ok := config.Secret[dockerconfig.Key]; ok {
		found, err := dockerconfig.Login(text, repo)
		if err != nil {
			return nil, fmt.Errorf("the Secret of output.oci: %w", err)
		}
		return func(context.Context) (authn.AuthConfig, error) { return found, nil }, nil
	}
	if config.Secret != nil && !credentials.Secret(config.Secret).HasTLS() {
		return nil, fault.New(fault.InvalidReference, "the Secret of output.oci has no key %s; make it with `kubectl create secret docker-registry`", dockerconfig.Key)
	}
	return func(ctx context.Context) (authn.AuthConfig, error) {
		if !config.UserCredentials {
			return authn.AuthConfig{}, nil
		}
		return fromUser(ctx, repo)
	}, nil
}

func fromUser(ctx context.Context, repo name.Repository) (authn.AuthConfig, error) {
	authenticator, err := authn.Resolve(ctx, authn.DefaultKeychain, repo)
	if err != nil {
		return authn.AuthConfig{}, fault.New(fault.AuthenticationFailed, "reading your Docker config for %s: %w", repo.RegistryStr(), err)
	}
	found, err := authn.Authorization(ctx, authenticator)
	if err != nil {
		return authn.AuthConfig{}, fault.Default(fault.AuthenticationFailed, err)
	}
	return *found, nil
}
