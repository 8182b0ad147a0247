package local

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"renderplan.dev/renderplan/internal/base/fault"
)

// Branches is what a working tree says of its branches. Either may be unknown, and so empty.
type Branches struct {
	// Default is the default branch of the remote named origin.
	Default string
	// Current is the branch that is checked out, or that the tree is proposed for.
	Current string
}

// Branches reads them. base, if set, is the ref that the tree is compared with. For one that is no branch, such as a
// commit, the checked-out branch stands in.
func (r Repository) Branches(ctx context.Context, base string) Branches {
	// What git cannot answer stays unknown.
	head, _ := r.output(ctx, "symbolic-ref", "--quiet", "refs/remotes/origin/HEAD")
	found := Branches{Default: cmp.Or(branchOf(head), defaultInCI())}
	named := func(ref string) string {
		name, _ := r.output(ctx, "rev-parse", "--verify", "--quiet", "--symbolic-full-name", "--end-of-options", ref)
		return branchOf(name)
	}
	// Without a default branch, the checked-out one would be taken for that.
	if found.Current = named(cmp.Or(base, "HEAD")); found.Current == "" && found.Default != "" {
		found.Current = named("HEAD")
	}
	return found
}

var branchRef = regexp.MustCompile(`^refs/(?:heads|remotes/[^/]+)/(.+)$`)

func branchOf(ref string) string {
	if match := branchRef.FindStringSubmatch(ref); match != nil {
		return match[1]
	}
	return ""
}

// defaultInCI asks the job of GitLab, GitHub or Gitea, whose checkouts do not record the default branch.
func defaultInCI() string {
	var event struct {
		Repository struct {
			DefaultBranch string `json:"default_branch"`
		} `json:"repository"`
	}
	if text, err := os.ReadFile(os.Getenv("GITHUB_EVENT_PATH")); err == nil {
		_ = json.Unmarshal(text, &event) // Not every event names its repository.
	}
	return cmp.Or(os.Getenv("CI_DEFAULT_BRANCH"), event.Repository.DefaultBranch)
}

// DefaultRef returns a ref of the default branch, to compare with.
func (r Repository) DefaultRef(ctx context.Context) (string, error) {
	name := r.Branches(ctx, "").Default
	if name == "" {
		return "", fault.New(fault.RefNotFound, "the default branch of the repository at %s is not known: name a branch with --base, or run `git remote set-head origin --auto`", r.Root)
	}
	return "origin/" + name, nil
}

// Changed lists the files below dir, relative to it, in which the working tree differs from a commit. Ignored files are left out.
func (r Repository) Changed(ctx context.Context, commit, dir string) ([]string, error) {
	within := Repository{Root: filepath.Join(r.Root, dir)}
	tracked, err := within.output(ctx, "--no-optional-locks", "diff", "--name-only", "--no-renames", "--no-ext-diff", "--relative", "-z", commit, "--")
	if err != nil {
		return nil, fault.Default(fault.GitOperationFailed, err)
	}
	untracked, err := within.output(ctx, "ls-files", "--others", "--exclude-standard", "-z")
	names := strings.FieldsFunc(tracked+untracked, func(c rune) bool { return c == 0 })
	return slices.Compact(slices.Sorted(slices.Values(names))), fault.Default(fault.GitOperationFailed, err)
}
