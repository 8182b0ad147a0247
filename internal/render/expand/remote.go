package expand

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/subpath"
	"renderplan.dev/renderplan/internal/base/vfs"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// resource rewrites an entry that names a file of objects or a base.
func (s scope) resource(entry string) (string, error) {
	entry, err := s.resolve(entry)
	if standIn, ok := s.standIn(entry); ok && err == nil {
		return standIn, nil
	}
	return entry, err
}

// resolve gives an entry the same path each time, so that what was found out
// about the plugin configurations under it is still true when kustomize gets there.
func (s scope) resolve(entry string) (string, error) {
	key := [2]string{s.dir, entry}
	if known, ok := s.resolved[key]; ok {
		return known, nil
	}
	resolved, err := s.fileOrBase(entry)
	if err == nil {
		s.resolved[key] = resolved
	}
	return resolved, err
}

func (s scope) fileOrBase(entry string) (string, error) {
	u, isGit := parseGitURL(entry)
	switch {
	case isWebURL(entry) && isGit:
		return s.webResource(entry, u)
	case isWebURL(entry):
		return s.file(entry)
	}
	if err := s.inRepository(entry); err != nil {
		return "", err
	}
	// A local file wins over a URL of the same spelling, such as a@b/c/d.yaml.
	if info, err := s.Stat(join(s.dir, entry)); err == nil && !info.Dir {
		return s.file(entry)
	}
	return s.base(entry)
}

// base rewrites an entry that names a kustomization's directory.
func (s scope) base(entry string) (string, error) {
	if u, ok := parseGitURL(entry); ok {
		return s.clone(entry, u)
	}
	if dir, ok := s.directory(entry); ok {
		return s.inherit(entry, dir)
	}
	return entry, s.inRepository(entry)
}

// webResource rewrites a URL that may be a file or a repository. Kustomize asks
// for the file first. Asking for the likelier one first keeps a forge's web
// page, which changes with every request, out of the build's inputs.
func (s scope) webResource(entry string, u gitURL) (string, error) {
	asBase := func() (string, error) { return s.clone(entry, u) }
	asFile := func() (string, error) { return s.manifests(entry) }
	first, second := asBase, asFile
	if hasManifestSuffix(entry) {
		first, second = asFile, asBase
	}
	rewritten, err := first()
	if err == nil || !mayBeOtherKind(err) {
		return rewritten, err
	}
	rewritten, secondErr := second()
	if secondErr == nil {
		return rewritten, nil
	}
	// Where only the second reading is permitted, its failure is the one that says something.
	if !u.marked && fault.ReasonOf(err) == fault.RemoteNotAllowed && fault.ReasonOf(secondErr) != fault.RemoteNotAllowed {
		return "", secondErr
	}
	return "", err
}

// mayBeOtherKind reports whether a failure leaves open that the URL was taken for the wrong kind of thing.
func mayBeOtherKind(err error) bool {
	conclusive := []fault.Reason{fault.LimitExceeded, fault.HostNotAllowed, fault.Timeout, fault.RefNotFound, fault.BuildFailed}
	return !slices.Contains(conclusive, fault.ReasonOf(err))
}

var errNotManifests = errors.New("it is neither a Git repository nor a file of Kubernetes objects")

// manifests fetches a file that must contain objects.
func (s scope) manifests(entry string) (string, error) {
	data, err := s.download(entry)
	if err != nil {
		return "", err
	}
	if !hasManifestSuffix(entry) {
		docs, err := yamltext.Parse(data, s.opts.Limits)
		if err != nil || len(docs) == 0 || slices.ContainsFunc(docs, func(doc *yamltext.Node) bool { return doc.Text("kind") == "" }) {
			return "", fmt.Errorf("%s: %w", redact(entry), errNotManifests)
		}
	}
	return s.float(data, link{written: entry}), nil
}

func (f *FS) download(url string) ([]byte, error) {
	return vfs.Download(f.mounter, f.under, vfs.Request{Kind: vfs.FileRequest, URL: url})
}

// clone mounts a remote base, and returns the path to it.
func (s scope) clone(entry string, u gitURL) (string, error) {
	if onDisk := "file://"; strings.HasPrefix(u.repo, onDisk) && s.isRemote() && !strings.HasPrefix(s.checkout.remote.repo, onDisk) {
		return "", fault.New(fault.RemoteNotAllowed, "%s: a base from the network cannot include a repository on this machine", redact(entry))
	}
	root, err := s.mounter.Mount(vfs.Request{Kind: vfs.GitRequest, URL: u.repo, Ref: u.ref})
	if err != nil {
		return "", err
	}
	info, err := s.under.Stat(path.Join(root, u.dir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	if !subpath.Within(info.Path, root) || !info.Dir {
		return "", fault.New(fault.BuildFailed, "%s: the repository %s has no directory %s", redact(entry), redact(u.repo), u.dir)
	}
	dir, err := s.open(&checkout{root: root, entry: info.Path, remote: &u, parent: s.checkout}, s.namespace, link{written: entry, from: s.dir})
	if err != nil {
		return "", err
	}
	return vfs.Relative(s.dir, dir), nil
}
