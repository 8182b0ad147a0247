package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/glob"
	"renderplan.dev/renderplan/internal/base/phrase"
	"renderplan.dev/renderplan/internal/plan"
)

// Resolve returns the patterns of --target in the form that Unit.Matches takes: a name, a destination or a source path becomes
// the directories that it means. It adds those of which it is not known whether they belong, so that no failure or removal goes unseen.
func (c Catalog) Resolve(patterns []glob.Pattern) (resolved []glob.Pattern, err error) {
	for _, p := range patterns {
		var dirs []string
		if c.has(p, part.liesIn) {
			if resolved = append(resolved, p); c.mayAlsoName(p) {
				dirs = c.find(p)
			}
		} else if dirs = c.find(p); len(dirs) == 0 {
			return nil, c.unknown("--target ", p)
		} else if c.has(p, part.syncs) {
			dirs = slices.Concat(dirs, c.readers(p), c.untraceable())
		}
		for _, dir := range append(dirs, dirsOf(c.hiding(p))...) {
			resolved = append(resolved, glob.Literal(dir))
		}
	}
	return resolved, nil
}

// Named returns the directories for a side of `compare` that is neither an output directory nor a target's path.
func (c Catalog) Named(name string) ([]string, error) {
	p, err := glob.Parse(name)
	if err != nil {
		return nil, fmt.Errorf("%q %w", name, err)
	}
	dirs := c.find(p)
	if len(dirs) == 0 {
		return nil, c.unknown("", p)
	}
	return append(dirs, dirsOf(c.hiding(p))...), nil
}

// AreDirectories reports whether each pattern matches an output directory or a target's path. Input.Only serves only those.
func (c Catalog) AreDirectories(patterns []glob.Pattern) bool {
	return !slices.ContainsFunc(patterns, func(p glob.Pattern) bool { return !c.has(p, part.liesIn) || c.mayAlsoName(p) })
}

// mayAlsoName is true for a pattern such as *-prod, which is meant for objects too, even if it matches a cluster.
func (c Catalog) mayAlsoName(p glob.Pattern) bool {
	return !p.IsLiteral() && !strings.Contains(p.String(), "/") && slices.ContainsFunc(c.head.plan.Targets, plan.Target.Follows)
}

func dirsOf(units []Unit) []string { return phrase.Each(units, func(u Unit) string { return u.Dir }) }

// unknown is the error for a name that means nothing. It tells of the failures that may hide what was meant.
func (c Catalog) unknown(flag string, pattern glob.Pattern) error {
	if readers := c.readers(pattern); len(readers) > 0 {
		return fault.New(fault.InvalidTarget, "%s%s is not applied by itself. It is built into %s, which you can name instead", flag, pattern, phrase.List(readers, 5))
	}
	distances := map[string]int{}
	for _, p := range c.parts {
		for _, name := range append([]string{p.cluster, p.dir, p.source.Dir, p.owner.Name, p.destination}, p.paths...) {
			if name == "" || name == "." {
				continue
			}
			// A part of a name is nearer than any misspelling.
			if distances[name] = levenshtein.ComputeDistance(pattern.String(), name); strings.Contains(name, strings.Trim(pattern.String(), "*")) {
				distances[name] -= math.MaxInt32
			}
		}
	}
	nearest := slices.SortedFunc(maps.Keys(distances), func(a, b string) int { return cmp.Or(cmp.Compare(distances[a], distances[b]), cmp.Compare(a, b)) })
	hint := ""
	if len(nearest) > 0 {
		hint = "; the nearest are " + strings.Join(nearest[:min(5, len(nearest))], ", ")
	}
	// An element of `targets` that matches nothing has no directory.
	failed := append(c.hiding(pattern), slices.DeleteFunc(slices.Collect(c.head.In(Failed)), func(u Unit) bool { return u.Dir != "" })...)
	return errors.Join(fault.New(fault.InvalidTarget,
		"%s%s matches no cluster, no followed object's name, and no directory from the top of the repository or the output%s", flag, pattern, hint), Failures(failed))
}

// RenderChosen renders as much as the patterns of --target need, and resolves them.
func (b *Builder) RenderChosen(ctx context.Context, p *Plan, in Input, patterns []glob.Pattern) (*Render, []glob.Pattern, error) {
	in.Memory, in.Only = cmp.Or(in.Memory, &Memory{}), patterns
	r, err := b.Render(ctx, p, in)
	if err != nil || len(patterns) == 0 {
		return r, nil, err
	}
	if c := CatalogOf(r); c.AreDirectories(patterns) {
		resolved, err := c.Resolve(patterns)
		return r, resolved, err
	}
	// A chart is built once it is chosen, and may lead to further ones. Any chart may install the object of an output directory that is not found.
	wanted, all := map[string]bool{}, false
	in.Only, in.Postpone = nil, func(_, dir string) bool { return !all && !wanted[dir] }
	for {
		builds := r.Builds
		if r, err = b.Render(ctx, p, in); err != nil {
			return nil, nil, err
		}
		r.Builds += builds
		known := len(wanted)
		resolved, unresolved := CatalogOf(r).Resolve(patterns)
		if unresolved != nil && !all && r.mayHaveDirectories(patterns) {
			all = true
			continue
		}
		for u := range r.In(Deferred) {
			if u.Matches(resolved) {
				wanted[u.Dir] = true
			}
		}
		if unresolved != nil || len(wanted) == known {
			return r, resolved, unresolved
		}
	}
}

func (r *Render) mayHaveDirectories(patterns []glob.Pattern) bool {
	return slices.ContainsFunc(r.Units, func(u Unit) bool {
		return u.State == Deferred && slices.ContainsFunc(patterns, func(p glob.Pattern) bool { return p.Leads(u.Cluster) })
	})
}
