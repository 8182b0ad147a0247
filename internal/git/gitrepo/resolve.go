package gitrepo

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/versions"
)

// Resolve finds the commit that ref names. Whether a pinned commit exists shows only in Fetch.
// If the listing does not have the answer, it lists more refs under the context of List.
func (l *Listing) Resolve(ref Ref) (Revision, error) {
	if ref.Commit != "" {
		return pinned(ref.Commit)
	}
	if plumbing.IsHash(ref.Name) {
		return pinned(ref.Name)
	}
	more := l.remote
	if more.prefixes = slices.Concat(usualRefs, ref.Prefixes()); strings.Contains(ref.Name, "/") {
		more = more.WithRefs("refs/" + strings.TrimPrefix(ref.Name, "refs/"))
	}
	if l.covers(ref.Prefixes()...) {
		if revision, err := l.resolve(ref); fault.ReasonOf(err) != fault.RefNotFound || l.covers(more.prefixes...) {
			return revision, err
		}
	}
	wider, err := l.client.List(l.ctx, more)
	if err != nil {
		return Revision{}, err
	}
	return wider.resolve(ref)
}

func (l *Listing) resolve(ref Ref) (Revision, error) {
	switch {
	case ref.Name == "HEAD" || ref == Ref{}:
		return l.resolveHead()
	case ref.Name != "":
		return l.resolveName(ref.Name)
	case ref.SemVer != "":
		return l.resolveSemVer(ref.SemVer)
	case ref.Tag != "":
		return l.resolveIn(tagPrefix, "tag", ref.Tag)
	default:
		return l.resolveIn(branchPrefix, "branch", ref.Branch)
	}
}

func pinned(commit string) (Revision, error) {
	if !plumbing.IsHash(commit) || plumbing.NewHash(commit).IsZero() {
		return Revision{}, fault.New(fault.RefNotFound, "%q is not a commit's full name of 40 hexadecimal digits", commit)
	}
	return Revision{Commit: strings.ToLower(commit)}, nil
}

var abbreviated = regexp.MustCompile(`^[0-9a-fA-F]{7,64}$`)

func (l *Listing) resolveName(name string) (Revision, error) {
	for _, prefix := range []string{"", "refs/", tagPrefix, branchPrefix} {
		if tip := l.refs.revision(prefix + name); tip.Commit != "" {
			return tip, nil
		}
	}
	if abbreviated.MatchString(name) {
		return pinned(name)
	}
	return Revision{}, fault.New(fault.RefNotFound, "%s has no tag or branch %q", l.remote.URL, name)
}

func (l *Listing) resolveIn(prefix, kind, name string) (Revision, error) {
	if tip := l.refs.revision(prefix + strings.TrimPrefix(name, prefix)); tip.Commit != "" {
		return tip, nil
	}
	return Revision{}, fault.New(fault.RefNotFound, "%s has no %s %q%s", l.remote.URL, kind, name, l.alternatives(prefix))
}

func (l *Listing) resolveHead() (Revision, error) {
	head := l.refs.revision("HEAD")
	if head.Commit == "" {
		return Revision{}, fault.New(fault.RefNotFound, "%s has no default branch%s", l.remote.URL, l.alternatives(branchPrefix))
	}
	if l.head != "" {
		head.Name, head.ref = l.refs.revision(l.head).Name, l.head
	}
	return head, nil
}

func (l *Listing) resolveSemVer(versionRange string) (Revision, error) {
	// The library reads a tag such as 20240101 or 1234567 as a major version, which would outrank every release.
	tags := slices.DeleteFunc(l.names(tagPrefix), func(tag string) bool { return !strings.ContainsAny(tag, "v.") })
	highest, err := versions.Highest(tags, versionRange)
	if err != nil {
		return Revision{}, fault.New(fault.InvalidPlan, "%q is not a semver range: %w", versionRange, err)
	}
	if len(highest) == 0 {
		return Revision{}, fault.New(fault.RefNotFound, "%s has no tag in the range %q%s", l.remote.URL, versionRange, l.alternatives(tagPrefix))
	}
	tag, err := l.newest(highest)
	return l.refs.revision(tagPrefix + tag), err
}

// newest picks the tag whose commit has the latest committer's date, as Flux does among
// equal versions. Of equal dates it takes the last. The dates are fetched once for each set of tags.
func (l *Listing) newest(tags []string) (string, error) {
	var commits, wants []plumbing.Hash
	for _, tag := range tags {
		commits, wants = append(commits, l.refs[tagPrefix+tag].commit), append(wants, l.refs[tagPrefix+tag].object)
	}
	key := fmt.Sprint("newest ", commits)
	chosen := plumbing.Hash(l.Recall(key))
	if len(slices.Compact(slices.Clone(commits))) == 1 {
		chosen = commits[0]
	}
	if chosen.IsZero() {
		snapshot, err := l.receive(l.ctx, packRequest{wants: wants, depth: 1, filter: withoutFiles})
		if err != nil {
			return "", l.failure(l.ctx, "fetching from", err)
		}
		var latest time.Time
		for _, id := range commits {
			o, err := snapshot.Read(id, maxStructureBytes)
			if err != nil {
				return "", l.failure(l.ctx, "fetching from", err)
			}
			// A tag may point to something else than a commit.
			if commit := new(object.Commit); commit.Decode(o) == nil && !commit.Committer.When.Before(latest) {
				chosen, latest = id, commit.Committer.When
			}
		}
		l.Remember(key, chosen)
	}
	for i, id := range slices.Backward(commits) {
		if id == chosen {
			return tags[i], nil
		}
	}
	return tags[len(tags)-1], nil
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

// alternatives ends a message with what there is instead.
func (l *Listing) alternatives(prefix string) string {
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
