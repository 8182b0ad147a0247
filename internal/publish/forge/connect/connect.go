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

var providers = map[string]func(forge.Address, forge.Branches, forge.Access) (forge.Forge, error){
	"gitea": gitea.New, "github": github.New, "gitlab": gitlab.New,
}

// Client returns the client for the plan's own pull requests between two branches, and for those of others.
func (c Config) Client(branches forge.Branches) (forge.Forge, error) {
	provider, known := providers[c.Provider]
	if !known {
		return nil, fault.New(fault.InvalidPlan, "%s.provider is %q; use gitea, github or gitlab", c.Field, c.Provider)
	}
	u := c.Remote.URL
	address, err := forge.NewAddress(u.Scheme, u.Host, u.Port, u.Path, c.APIURL)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.Field, err)
	}
	access, err := c.access(address)
	if err != nil {
		return nil, err
	}
	client, err := provider(address, branches, access)
	return client, fault.Default(fault.InvalidPlan, err)
}
