package expand

import (
	"fmt"
	"path"
	"strconv"
	"strings"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/vfs"
)

const (
	remoteViews = vfs.Remotes + "/view-"
	// sourceViews lie beside the source, since all under vfs.Remotes is root-only.
	sourceViews = "/.renderplan/.mounts/view-"
	chartPrefix = vfs.Remotes + "/chart-"
)

// A view shows a repository at a directory of its own. Each remote base gets
// one, as it would get its own clone. So does a base with charts that is
// included under a second namespace, because it must be served in a second form.
type view struct {
	dir    string
	root   string // the repository, in the underlying file system
	entry  string // the kustomization's directory that the view was made for, under root
	remote *gitURL
	parent *view
}

// locate returns the view that name lies in, if any, and name's path in the underlying file system.
func (f *FS) locate(name string) (v *view, actual string) {
	for _, prefix := range []string{remoteViews, sourceViews} {
		if rest, ok := strings.CutPrefix(name, prefix); ok {
			number, rest, _ := strings.Cut(rest, "/")
			if v = f.views[prefix+number]; v != nil {
				return v, path.Join(v.root, rest)
			}
		}
	}
	return nil, name
}

// open gives v a directory, and returns where its entry is found there.
func (f *FS) open(v *view, namespace string, from link) (string, error) {
	for above := v.parent; above != nil; above = above.parent {
		if above.entry == v.entry {
			return "", fault.New(fault.BuildFailed, "cycle: %s includes itself", redact(from.written))
		}
	}
	prefix := sourceViews
	if v.remote != nil {
		prefix = remoteViews
	}
	v.dir = prefix + strconv.Itoa(len(f.views)+1)
	f.views[v.dir] = v
	rest, _ := below(v.entry, v.root)
	entry := path.Join(v.dir, rest)
	f.namespaces.claim(entry, namespace)
	from.view = v
	f.links[v.dir] = from
	return entry, nil
}

// A scope is the place from which a kustomization's paths are read.
type scope struct {
	*FS
	dir  string
	view *view // nil in the plan's own repository, as a rule
	// namespace is what charts here and below get if they name none.
	namespace string
}

func (f *FS) scopeOf(dir string) scope {
	v, _ := f.locate(dir)
	return scope{FS: f, dir: dir, view: v, namespace: f.namespaces.claims[dir]}
}

func (s scope) isRemote() bool { return s.view != nil && s.view.remote != nil }

// root is the directory at which this scope's repository appears.
func (s scope) root() string {
	if s.view != nil {
		return s.view.dir
	}
	return vfs.Source
}

// inRepository refuses a path that leaves a remote base's repository.
// It looks at nothing outside, so a base cannot learn what exists there.
func (s scope) inRepository(name string) error {
	if _, ok := below(join(s.dir, name), s.root()); !ok && s.view != nil {
		return fmt.Errorf("%s lies outside the repository; a base reads only its own", name)
	}
	return nil
}

// permit applies the load restrictor to a file. A remote base is always root-only.
func (s scope) permit(name string) (resolved string, err error) {
	if err := s.inRepository(name); err != nil {
		return "", err
	}
	info, err := s.Stat(join(s.dir, name))
	if err != nil {
		return "", err
	}
	if _, ok := below(info.Path, s.dir); ok || s.opts.Unrestricted && !s.isRemote() {
		return info.Path, nil
	}
	if s.isRemote() {
		return "", fmt.Errorf("%s is not in or below the kustomization's directory; a remote base is root-only, whatever loadRestrictor says", name)
	}
	return "", fmt.Errorf("%s is not in or below the kustomization's directory; move it, or set build.loadRestrictor to None", name)
}
