package expand

import (
	"fmt"
	"path"
	"strconv"
	"strings"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/subpath"
	"renderplan.dev/renderplan/internal/base/vfs"
)

const (
	remoteCheckouts = vfs.Remotes + "/checkout-"
	// sourceCheckouts lie beside the source, since all under vfs.Remotes is root-only.
	sourceCheckouts = "/.renderplan/.mounts/checkout-"
	chartPrefix     = vfs.Remotes + "/chart-"
)

// A checkout shows a repository at a directory of its own. Each remote base gets
// one, as it would get its own clone. So does a base with charts that is
// included under a second namespace, because it must be served in a second form.
type checkout struct {
	dir    string
	root   string // the repository, in the underlying file system
	entry  string // the kustomization's directory that the checkout was made for, under root
	remote *gitURL
	parent *checkout
}

// locate returns the checkout that name lies in, if any, and name's path in the underlying file system.
func (f *FS) locate(name string) (v *checkout, actual string) {
	for _, prefix := range []string{remoteCheckouts, sourceCheckouts} {
		if rest, ok := strings.CutPrefix(name, prefix); ok {
			number, rest, _ := strings.Cut(rest, "/")
			if v = f.checkouts[prefix+number]; v != nil {
				return v, path.Join(v.root, rest)
			}
		}
	}
	return nil, name
}

// open gives v a directory, and returns where its entry is found there.
func (f *FS) open(v *checkout, namespace string, from link) (string, error) {
	for above := v.parent; above != nil; above = above.parent {
		if above.entry == v.entry {
			return "", fault.New(fault.BuildFailed, "cycle: %s includes itself", redact(from.written))
		}
	}
	prefix := sourceCheckouts
	if v.remote != nil {
		prefix = remoteCheckouts
	}
	v.dir = prefix + strconv.Itoa(len(f.checkouts)+1)
	f.checkouts[v.dir] = v
	rest, _ := subpath.Rel(v.entry, v.root)
	entry := path.Join(v.dir, rest)
	f.namespaces.claim(entry, namespace)
	from.checkout = v
	f.links[v.dir] = from
	return entry, nil
}

// A scope is the place from which a kustomization's paths are read.
type scope struct {
	*FS
	dir      string
	checkout *checkout // nil in the plan's own repository, as a rule
	// namespace is what charts here and below get if they name none.
	namespace string
}

func (f *FS) scopeOf(dir string) scope {
	v, _ := f.locate(dir)
	return scope{FS: f, dir: dir, checkout: v, namespace: f.namespaces.claims[dir]}
}

func (s scope) isRemote() bool { return s.checkout != nil && s.checkout.remote != nil }

// root is the directory at which this scope's repository appears.
func (s scope) root() string {
	if s.checkout != nil {
		return s.checkout.dir
	}
	return vfs.Source
}

// inRepository refuses a path that leaves a remote base's repository.
// It looks at nothing outside, so a base cannot learn what exists there.
func (s scope) inRepository(name string) error {
	if !subpath.Within(join(s.dir, name), s.root()) && s.checkout != nil {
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
	if subpath.Within(info.Path, s.dir) || s.opts.Unrestricted && !s.isRemote() {
		return info.Path, nil
	}
	if s.isRemote() {
		return "", fmt.Errorf("%s is not in or below the kustomization's directory; a remote base is root-only, whatever loadRestrictor says", name)
	}
	return "", fmt.Errorf("%s is not in or below the kustomization's directory; move it, or set build.loadRestrictor to None", name)
}
