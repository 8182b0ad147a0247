package artifact

import (
	"path"
	"strings"

	flux "github.com/fluxcd/pkg/sourceignore"
	"github.com/fluxcd/pkg/sourceignore/gitignore"

	"renderplan.dev/renderplan/internal/render/sourceignore"
)

var (
	// gitFiles are left out unless a pattern includes them.
	gitFiles = gitignore.NewMatcher(flux.VCSPatterns(nil))
	// defaults, such as images and CI files, are left out only if the source has no pattern at all.
	defaults = gitignore.NewMatcher(flux.DefaultPatterns(nil))
)

// An Ignoring is a tree less what Flux leaves out when it archives it.
type Ignoring struct {
	tree  Tree
	rules *sourceignore.Rules
	// anywhere tells, once searched is set, whether a .sourceignore of the tree has a pattern.
	searched, anywhere bool
}

// Ignore applies the .sourceignore files of t, and then the patterns of a source's spec.ignore.
func Ignore(t Tree, patterns string) *Ignoring {
	return &Ignoring{tree: t, rules: sourceignore.New(func(name string) ([]byte, error) { return ReadFile(t, name) }, patterns)}
}

// ignoreDefaults applies Flux's default patterns alone.
func ignoreDefaults(t Tree) Tree {
	return &Ignoring{tree: t, searched: true, rules: sourceignore.New(func(name string) ([]byte, error) { return nil, absent(name) }, "")}
}

// Warnings are about the .sourceignore files that have been read.
func (g *Ignoring) Warnings() []string { return g.rules.Warnings }

// Lookup implements Tree.
func (g *Ignoring) Lookup(name string) (Entry, error) {
	entry, err := g.tree.Lookup(name)
	if err != nil || name == "." {
		return entry, err
	}
	return entry, g.check(name, entry, true)
}

// List implements Tree.
func (g *Ignoring) List(dir string) ([]Entry, error) {
	entries, err := g.tree.List(dir)
	if err != nil {
		return nil, err
	}
	var kept []Entry
	for _, entry := range entries {
		// A search of the whole tree would make the build depend on all of it. That is worth it only for
		// what may be a manifest: an image changes nothing, and .sops.yaml would only make Flux's build fail.
		name := path.Join(dir, entry.Name)
		search := !strings.HasPrefix(entry.Name, ".") && (entry.Dir || IsManifest(name))
		if err := g.check(name, entry, search); err == nil {
			kept = append(kept, entry)
		} else if !isAbsent(err) {
			return nil, err
		}
	}
	return kept, nil
}

// IsManifest reports whether kustomize-controller reads a file that no kustomization names.
func IsManifest(name string) bool { return path.Ext(name) == ".yaml" || path.Ext(name) == ".yml" }

// check returns nil if the artifact has the entry. An ignored directory is there if something in it is included again.
func (g *Ignoring) check(name string, entry Entry, search bool) error {
	why, err := g.reason(name, entry.Dir, search)
	if err != nil || why == "" {
		return err
	}
	if entry.Dir {
		children, err := g.tree.List(name)
		if err != nil {
			return err
		}
		for _, child := range children {
			if err := g.check(path.Join(name, child.Name), child, search); !isAbsent(err) {
				return err
			}
		}
	}
	return leftOut{entry.Origin, why}
}

// reason tells why name is ignored, and is empty if it is not.
func (g *Ignoring) reason(name string, isDir, search bool) (string, error) {
	patterns, err := g.rules.In(path.Dir(name))
	if err != nil {
		return "", err
	}
	parts := strings.Split(name, "/")
	for i := len(patterns) - 1; i >= 0; i-- {
		switch patterns[i].Match(parts, isDir) {
		case gitignore.Exclude:
			return ".sourceignore or spec.ignore matches it", nil
		case gitignore.Include:
			return "", nil
		case gitignore.NoMatch:
		}
	}
	const byDefault = "Flux leaves out such files by default"
	if gitFiles.Match(parts, isDir) {
		return byDefault, nil
	}
	if len(patterns) > 0 || !defaults.Match(parts, isDir) {
		return "", nil
	}
	if search && !g.searched {
		if g.anywhere, err = g.hasPatterns("."); err != nil {
			return "", err
		}
		g.searched = true
	}
	if search && g.anywhere {
		return "", nil
	}
	return byDefault, nil
}

func (g *Ignoring) hasPatterns(dir string) (bool, error) {
	if patterns, err := g.rules.In(dir); err != nil || len(patterns) > 0 {
		return err == nil, err
	}
	entries, err := g.tree.List(dir)
	for _, entry := range entries {
		if entry.Dir {
			if found, err := g.hasPatterns(path.Join(dir, entry.Name)); found || err != nil {
				return found, err
			}
		}
	}
	return false, err
}
