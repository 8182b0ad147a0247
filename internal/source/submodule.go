package source

import (
	"context"
	"fmt"
	"strings"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/giturl"
	"renderplan.dev/renderplan/internal/base/vfs"
	"renderplan.dev/renderplan/internal/git/gitrepo"
	"renderplan.dev/renderplan/internal/source/remote"
)

const gitmodulesName = ".gitmodules"

// A repository is the commit that a part of a snapshot comes from: the top one, or a submodule's.
type repository struct {
	Commit
	url string // which its submodules' may be relative to
	dir string // where it lies in the snapshot
}

func (r *repository) root() Entry { return Entry{Path: r.dir, Kind: Dir, hash: r.Root().Hash, repo: r} }

// InSubmodule reports whether the entry comes from the commit of a submodule.
func (e Entry) InSubmodule() bool { return e.repo != nil && e.repo.dir != "." }

// WithSubmodules returns the same commit, in which each submodule is a directory. One is fetched, at its
// pinned commit and as remotes permits, when a path first leads into it. url is that of the commit's repository.
func (s *Snapshot) WithSubmodules(ctx context.Context, remotes *remote.Session, url string) *Snapshot {
	c, ok := s.store.(*commitStore)
	if !ok {
		return s
	}
	fetch := func(url, commit string) (Commit, error) {
		pin, err := remotes.Resolve(ctx, vfs.Request{Kind: vfs.GitRequest, URL: url, Ref: commit})
		if err != nil {
			return nil, err
		}
		content, err := remotes.Open(ctx, pin)
		return content.Commit, err
	}
	return &Snapshot{store: &commitStore{top: &repository{Commit: c.top.Commit, url: url, dir: "."}, fetch: fetch}}
}

// enter returns the root of a submodule.
func (c *commitStore) enter(link Entry) (Entry, error) {
	return c.submodules.get(link.Path, func() (Entry, error) {
		repo, err := c.open(link)
		if err != nil {
			return Entry{}, fmt.Errorf("%s is a Git submodule: %w", link.Path, fault.Default(fault.UnsupportedSource, err))
		}
		return repo.root(), nil
	})
}

func (c *commitStore) open(link Entry) (*repository, error) {
	if c.fetch == nil {
		return nil, fault.New(fault.UnsupportedSource, "it cannot be read here")
	}
	var gitmodules []byte
	file, found, err := c.find(link.repo.root(), gitmodulesName)
	if found && file.Kind == File {
		gitmodules, err = c.read(file)
	}
	if err != nil {
		return nil, err
	}
	url, err := gitrepo.SubmoduleURL(gitmodules, strings.TrimPrefix(link.Path, link.repo.dir+"/"))
	if err != nil {
		return nil, err
	}
	repo := &repository{url: giturl.Resolve(link.repo.url, url), dir: link.Path}
	repo.Commit, err = c.fetch(repo.url, link.hash)
	return repo, err
}
