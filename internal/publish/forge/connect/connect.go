// Package connect makes the client of a forge from a plan's provider, API address and Secrets.
package connect

import (
	"fmt"

	"renderplan.dev/renderplan/internal/base/egress"
	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/git/gitrepo"
	"renderplan.dev/renderplan/internal/publish/forge"
	"renderplan.dev/renderplan/internal/publish/forge/gitea"
	"renderplan.dev/renderplan/internal/publish/forge/github"
	"renderplan.dev/renderplan/internal/publish/forge/gitlab"
)

// Config says how to reach the forge of a repository. Making a client from it makes no request.
type Config struct {
	// Field is the part of the spec that messages name.
	Field    string
	Provider string // gitea, github or gitlab
	APIURL   string // derived from the repository's URL if empty
	Remote   gitrepo.Remote
	// Secret has the credentials for the API. Nil means those for Git.
	Secret map[string][]byte
	Policy egress.Policy
	Git    *gitrepo.Client
}

type provider struct {
	client   func(forge.Address, forge.Branches, forge.Access) (forge.Client, error)
	previews func(forge.Address, forge.Access) (forge.Previews, error)
}

var providers = map[string]provider{
	"gitea":  {gitea.New, gitea.NewPreviews},
	"github": {github.New, github.NewPreviews},
	"gitlab": {gitlab.New, gitlab.NewPreviews},
}

// Client returns the client for the plan's own pull requests between two branches.
func (c Config) Client(branches forge.Branches) (forge.Client, error) {
	address, access, err := c.resolve()
	if err != nil {
		return nil, err
	}
	client, err := providers[c.Provider].client(address, branches, access)
	return client, fault.Default(fault.InvalidPlan, err)
}

// Previews returns the client for the pull requests of others.
func (c Config) Previews() (forge.Previews, error) {
	address, access, err := c.resolve()
	if err != nil {
		return nil, err
	}
	previews, err := providers[c.Provider].previews(address, access)
	return previews, fault.Default(fault.InvalidPlan, err)
}

func (c Config) resolve() (forge.Address, forge.Access, error) {
	if _, known := providers[c.Provider]; !known {
		return forge.Address{}, forge.Access{}, fault.New(fault.InvalidPlan, "%s.provider is %q; use gitea, github or gitlab", c.Field, c.Provider)
	}
	u := c.Remote.URL
	address, err := forge.NewAddress(u.Scheme, u.Host, u.Port, u.Path, c.APIURL)
	if err != nil {
		return address, forge.Access{}, fmt.Errorf("%s: %w", c.Field, err)
	}
	access, err := c.access(address)
	return address, access, err
}
