package gitrepo

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/versions"
	"renderplan.dev/renderplan/internal/git/store"
)

const (
	branchPrefix = "refs/heads/"
	tagPrefix    = "refs/tags/"
)

// A Listing is the refs that a remote showed to one plan at one moment. It is safe for concurrent use.
type Listing struct {
	*advertisement
	client    *Client
	remote    Remote
	transport transport
	shelf     store.Shelf
	// taken and pushes are the time and the client's count of pushes just before the request.
	taken  time.Time
	pushes int64
}

// A Ref says which commit is wanted. The zero Ref is the remote's HEAD.
type Ref struct {
	Branch, Tag, SemVer, Commit string
	// Name is a tag, a branch, a full ref or a commit, as `git fetch` takes it.
	Name string
}

// A Revision is a resolved Ref.
type Revision struct {
	Name   string // of the branch or tag; empty for a pinned commit
	Commit string
	ref    string // the full name
}

func (r Revision) String() string {
	if r.Name == "" {
		return "sha1:" + r.Commit
	}
	return r.Name + "@sha1:" + r.Commit
}

// IsBranch reports whether the revision is the tip of a branch.
func (r Revision) IsBranch() bool { return strings.HasPrefix(r.ref, branchPrefix) }

// BranchRef returns the full name of a branch, which may already be full.
func BranchRef(branch string) string {
	return branchPrefix + strings.TrimPrefix(branch, branchPrefix)
}

// CheckBranch refuses a name that Git does not allow for a branch.
func CheckBranch(branch string) error {
	if ref := BranchRef(branch); ref == branchPrefix+"HEAD" || plumbing.ReferenceName(ref).Validate() != nil {
		return fault.New(fault.InvalidPlan, "%q is not a valid branch name (see `git check-ref-format`)", branch)
	}
	return nil
}

// Tip returns what a full ref name points to. The Commit is empty if there is no such ref.
func (l *Listing) Tip(ref string) Revision {
	name, isBranch := strings.CutPrefix(ref, branchPrefix)
	if !isBranch {
		name = strings.TrimPrefix(ref, tagPrefix)
	}
	revision := Revision{Name: name, ref: ref}
	if t, ok := l.refs[ref]; ok {
		revision.Commit = t.commit.String()
	}
	return revision
}

// Resolve finds the commit that ref names. Whether a pinned commit exists shows only in Fetch.
func (l *Listing) Resolve(ref Ref) (Revision, error) {
	switch {
	case ref.Commit != "":
		return pinned(ref.Commit)
	case ref.Name != "" && ref.Name != "HEAD":
		return l.resolveName(ref.Name)
	case ref.SemVer != "":
		return l.resolveSemVer(ref.SemVer)
	case ref.Tag != "":
		return l.resolveIn(tagPrefix, "tag", ref.Tag)
	case ref.Branch != "":
		return l.resolveIn(branchPrefix, "branch", ref.Branch)
	default:
		return l.resolveHead()
	}
}

func pinned(commit string) (Revision, error) {
	id, ok := store.ParseID(commit)
	if !ok || id == (store.ID{}) {
		return Revision{}, fault.New(fault.RefNotFound, "%q is not a commit's full name of 40 hexadecimal digits", commit)
	}
	return Revision{Commit: id.String()}, nil
}

var abbreviated = regexp.MustCompile(`^[0-9a-fA-F]{7,64}$`)

func (l *Listing) resolveName(name string) (Revision, error) {
	if revision, err := pinned(name); err == nil {
		return revision, nil
	}
	for _, prefix := range []string{"", "refs/", tagPrefix, branchPrefix} {
		if tip := l.Tip(prefix + name); tip.Commit != "" {
			return tip, nil
		}
	}
	if abbreviated.MatchString(name) {
		return pinned(name)
	}
	return Revision{}, fault.New(fault.RefNotFound, "%s has no tag or branch %q", l.remote.URL, name)
}

func (l *Listing) resolveIn(prefix, kind, name string) (Revision, error) {
	if tip := l.Tip(prefix + strings.TrimPrefix(name, prefix)); tip.Commit != "" {
		return tip, nil
	}
	return Revision{}, fault.New(fault.RefNotFound, "%s has no %s %q%s", l.remote.URL, kind, name, l.offer(prefix))
}

func (l *Listing) resolveHead() (Revision, error) {
	head := l.Tip("HEAD")
	if head.Commit == "" {
		return Revision{}, fault.New(fault.RefNotFound, "%s has no default branch%s", l.remote.URL, l.offer(branchPrefix))
	}
	for _, capability := range l.capabilities {
		if ref, ok := strings.CutPrefix(capability, "symref=HEAD:"); ok && l.Tip(ref).Commit != "" {
			return l.Tip(ref), nil
		}
	}
	return head, nil
}

// resolveSemVer picks the highest version in the range, and of equal ones the last by name.
func (l *Listing) resolveSemVer(constraint string) (Revision, error) {
	// The library reads a tag such as 20240101 or 1234567 as a major version, which would outrank every release.
	tags := slices.DeleteFunc(l.names(tagPrefix), func(tag string) bool { return !strings.ContainsAny(tag, "v.") })
	highest, err := versions.Highest(tags, constraint)
	if err != nil {
		return Revision{}, fault.New(fault.InvalidPlan, "%q is not a semver range: %w", constraint, err)
	}
	if len(highest) == 0 {
		return Revision{}, fault.New(fault.RefNotFound, "%s has no tag in the range %q%s", l.remote.URL, constraint, l.offer(tagPrefix))
	}
	return l.Tip(tagPrefix + highest[len(highest)-1]), nil
}

// names returns the sorted names of the refs under prefix.
func (l *Listing) names(prefix string) (names []string) {
	for ref := range l.refs {
		if name, ok := strings.CutPrefix(ref, prefix); ok {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// offer ends a message with what there is instead.
func (l *Listing) offer(prefix string) string {
	const shown = 5
	switch names := l.names(prefix); {
	case len(l.refs) == 0:
		return "; the repository is empty"
	case len(names) == 0:
		return ""
	case len(names) > shown:
		return fmt.Sprintf("; it has%s and %d more", quoted(strings.Join(names[:shown], ", ")), len(names)-shown)
	default:
		return "; it has" + quoted(strings.Join(names, ", "))
	}
}

// advertised returns the object to ask for in order to get commit, if a ref points to that.
func (a *advertisement) advertised(commit store.ID) (object store.ID, ok bool) {
	for _, t := range a.refs {
		if t.commit == commit {
			return t.object, true
		}
	}
	return commit, false
}

// Remember keeps a hint about this repository in the cache, where it may be lost.
func (l *Listing) Remember(key string, digest [20]byte) { l.shelf.Remember("hint "+key, digest) }

// Recall returns a remembered hint, or zero.
func (l *Listing) Recall(key string) [20]byte { return l.shelf.Recall("hint " + key) }
