// Package branch publishes a plan's files to a Git branch that others may write to as well.
//
// A lock file lists what the plan owns, and nothing else is changed or removed.
// Output, Changeset and Config.Draft are the steps of a publication, from which the
// other Git destinations are built too.
package branch

import (
	"cmp"
	"path"
	"strings"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/git/gitrepo"
	"renderplan.dev/renderplan/internal/publish/lock"
)

// Config says where one plan's files go, and who commits them.
type Config struct {
	Remote gitrepo.Remote
	// Path is the directory within the branch. Empty means the root.
	Branch, Path    string
	Namespace, Name string
	// Adopt lets the plan take over files that no plan owns.
	Adopt                   bool
	AuthorName, AuthorEmail string
	Signer                  gitrepo.Signer // may be nil
}

// Ref is the full name of the branch.
func (c Config) Ref() string { return gitrepo.BranchRef(c.Branch) }

// Dir is Path without a slash at either end, and "." for the root.
func (c Config) Dir() string { return path.Clean(strings.Trim(c.Path, "/")) }

// Validate refuses a branch or path that cannot be written.
func (c Config) Validate() error {
	if err := gitrepo.CheckBranch(c.Branch); err != nil {
		return err
	}
	if err := lock.CheckPath(c.Dir()); err != nil && c.Dir() != "." {
		return fault.New(fault.InvalidPlan, "output.git.path %q %w", c.Path, err)
	}
	if strings.Contains(c.Namespace+c.Name, "/") || gitrepo.CheckPath(c.lockPath()) != nil {
		return fault.New(fault.InvalidPlan, "%q is not a valid name for a plan", c.plan())
	}
	return nil
}

func (c Config) plan() string { return c.Namespace + "/" + c.Name }

// inRepository turns a path that is relative to the output into one that is relative to the root.
func (c Config) inRepository(name string) string {
	if dir := c.Dir(); dir != "." {
		return dir + "/" + name
	}
	return name
}

func (c Config) lockPath() string { return c.inRepository(lock.Path(c.Namespace, c.Name)) }

// Draft describes the plan's commit on top of base, which is nil for a root commit.
func (c Config) Draft(base *gitrepo.Commit, edits []gitrepo.Edit, message string) gitrepo.Draft {
	draft := gitrepo.Draft{
		Base: base, Edits: edits, Message: message, Signer: c.Signer,
		Author: gitrepo.Signature{Name: cmp.Or(c.AuthorName, "renderplan"), Email: cmp.Or(c.AuthorEmail, "renderplan@example.com")},
	}
	if base != nil {
		draft.Parents = []string{base.Hash}
	}
	return draft
}
