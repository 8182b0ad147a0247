// Package local reads commits from the repository of a working tree, for `diff --base`.
//
// It runs the git program, which made that repository and alone knows all of its
// forms: linked worktrees, alternates, partial clones and the newer ref formats.
package local

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"renderplan.dev/renderplan/internal/base/fault"
)

// A Repository is the one that a working tree belongs to.
type Repository struct {
	// Root is the top of the working tree, as an absolute path through no link.
	Root string
}

// Open finds the working tree that holds the directory, which need not exist.
func Open(ctx context.Context, dir string) (Repository, error) {
	root, err := Repository{Root: nearest(dir)}.output(ctx, "rev-parse", "--show-toplevel")
	if err == nil {
		root, err = filepath.EvalSymlinks(root)
	}
	if err != nil {
		return Repository{}, fault.New(fault.UnsupportedSource, "--base needs the git program, and a Git working tree at %s: %w", dir, err)
	}
	return Repository{Root: root}, nil
}

// Path returns the slash-separated path from Root of a file that need not exist. It is false for one outside.
func (r Repository) Path(name string) (string, bool) {
	abs, err := filepath.Abs(name)
	if err != nil {
		return "", false
	}
	existing := nearest(abs)
	resolved, err := filepath.EvalSymlinks(existing)
	if err != nil {
		return "", false
	}
	relative, err := filepath.Rel(r.Root, filepath.Join(resolved, strings.TrimPrefix(abs, existing)))
	return filepath.ToSlash(relative), err == nil && filepath.IsLocal(relative)
}

// nearest returns the path, or else the nearest directory above it that exists.
func nearest(name string) string {
	for {
		if _, err := os.Stat(name); err == nil || filepath.Dir(name) == name {
			return name
		}
		name = filepath.Dir(name)
	}
}

// MergeBase returns the newest commit that both HEAD and ref descend from.
func (r Repository) MergeBase(ctx context.Context, ref string) (string, error) {
	commit, err := r.resolve(ctx, ref)
	if err != nil {
		advice := "fetch it first"
		if _, err := r.resolve(ctx, "origin/"+ref); err == nil {
			advice = "did you mean origin/" + ref + "?"
		} else if r.isShallow(ctx) {
			advice = deepen
		}
		return "", fault.New(fault.RefNotFound, "--base: the repository at %s has no commit %q; %s", r.Root, ref, advice)
	}
	base, err := r.output(ctx, "merge-base", commit, "HEAD")
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 {
		if r.isShallow(ctx) {
			return "", fault.New(fault.RefNotFound, "--base: the merge base of HEAD and %s is not here; %s", ref, deepen)
		}
		return "", fault.New(fault.RefNotFound, "--base: HEAD and %s have no history in common", ref)
	}
	return base, fault.Default(fault.GitOperationFailed, err)
}

const deepen = "the clone is shallow, so fetch the history of both branches (fetch-depth: 0 in actions/checkout, GIT_DEPTH: 0 in GitLab CI)"

func (r Repository) resolve(ctx context.Context, ref string) (string, error) {
	return r.output(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", ref+"^{commit}")
}

func (r Repository) isShallow(ctx context.Context) bool {
	answer, _ := r.output(ctx, "rev-parse", "--is-shallow-repository") // only the advice depends on it
	return answer == "true"
}

func (r Repository) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", append([]string{"-C", r.Root}, args...)...)
	// In a hook these name the hook's repository, relative to its directory.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "GIT_DIR=") || strings.HasPrefix(variable, "GIT_WORK_TREE=")
	})
	return cmd
}

func (r Repository) output(ctx context.Context, args ...string) (string, error) {
	out, err := r.command(ctx, args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return "", fmt.Errorf("git %s: %s (%w)", args[0], cmp.Or(string(bytes.TrimSpace(exit.Stderr)), "no message"), err)
	}
	return strings.TrimSuffix(string(out), "\n"), err
}
