package engine

import (
	"fmt"
	"path"
	"slices"
	"sync"

	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/source/target"
)

// gather lists each message once, with the targets that gave it.
func gather(targets []built, messages func(built) []string) []string {
	var order []string
	dirs := map[string][]string{}
	for _, b := range targets {
		for _, message := range messages(b) {
			known := dirs[message]
			if known == nil {
				order = append(order, message)
			}
			if known == nil || known[len(known)-1] != b.Source() {
				dirs[message] = append(known, b.Source())
			}
		}
	}
	for i, message := range order {
		order[i] = fmt.Sprintf("target %s: %s", dirs[message][0], message)
		if more := len(dirs[message]) - 1; more > 0 {
			order[i] = fmt.Sprintf("target %s and %d more: %s", dirs[message][0], more, message)
		}
	}
	return order
}

// warnIdle tells of filters and excludes that can do nothing.
func (r *run) warnIdle(targets []built) {
	byEntry := make([][]manifest.Rendered, len(r.plan.Targets))
	for _, b := range targets {
		byEntry[b.Entry] = append(byEntry[b.Entry], b.Objects...)
	}
	r.warn(r.rules.filters.Idle(slices.Concat(byEntry...))...)
	for i, entry := range r.plan.Targets {
		r.warn(r.rules.entries[i].filters.Idle(byEntry[i])...)
		r.warn(target.IdleExcludes(entry)...)
	}
}

// warnSkipped tells of the directories that a glob matches, and from which no build read anything.
func (r *run) warnSkipped(targets []target.Target, results []built) error {
	used := sync.OnceValue(func() map[string]bool {
		dirs := map[string]bool{}
		for _, b := range results {
			for _, read := range b.Trace.Reads {
				for _, name := range []string{read.Path, read.Real} {
					for dir := path.Dir(name); read.Content != "" && !dirs[dir]; dir = path.Dir(dir) {
						dirs[dir] = true
					}
				}
			}
		}
		return dirs
	})
	for _, entry := range r.plan.Targets {
		warnings, err := target.Skipped(r.tree, entry, r.ownDirectories(), targets, func(dir string) bool { return used()[dir] })
		if err != nil {
			return err
		}
		r.warn(warnings...)
	}
	return nil
}
