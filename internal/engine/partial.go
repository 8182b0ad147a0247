package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"time"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/internal/base/cache"
	"renderplan.dev/renderplan/internal/check"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/plan"
	"renderplan.dev/renderplan/internal/publish/branch"
	"renderplan.dev/renderplan/internal/publish/lock"
	"renderplan.dev/renderplan/internal/source"
	"renderplan.dev/renderplan/internal/source/remote"
	"renderplan.dev/renderplan/internal/source/target"
	"renderplan.dev/renderplan/internal/source/trace"
)

// A checkpoint records that a branch holds the whole render of a source tree. From there a
// partial run can go on: one that looks only at the targets whose files have been edited since.
type checkpoint struct {
	// Settings digests all that the render depended on beside the tree and the pins.
	Settings   cache.Key
	Tree, Head string
	// Pins are those that a commit records. Used has those of steps that were left out too.
	Pins, Used []remote.Pin
	Index      indexName
	// CustomGroups have CRDs in the render.
	CustomGroups []string
	// Rendered is the report as it was before the render met what is published.
	Rendered Report
	// MaxBytes is at least the size of the render.
	MaxBytes int64
	// Holding are the targets in which change filters hold a field, or would after another build.
	// Each partial run looks at them, to count and warn as a whole one does.
	Holding []int
}

// onlyBranch reports whether the plan's output is a branch and nothing else. The others describe or pack all files at once.
func (r *run) onlyBranch() bool {
	return r.plan.Git != nil && !r.reviewed() && r.plan.Spec.Output.OCI == nil
}

func (r *run) renderSettings() cache.Key {
	follows := slices.ContainsFunc(r.plan.Targets, plan.Target.Follows)
	return cache.KeyOf(append(r.settings(), r.defaultBranch(follows), fmt.Sprint(r.onSourceBranch()))...)
}

// publishPart makes a partial run. In any doubt it publishes nothing, and returns branch.ErrWholeNeeded.
func (r *run) publishPart(ctx context.Context, from *checkpoint, heads []string) (*output, time.Time, error) {
	out := r.renderPart(ctx, from, heads[0])
	if out == nil {
		return nil, time.Time{}, branch.ErrWholeNeeded
	}
	part := r.branch.Only(branch.Part{Head: from.Head, Lock: lock.For(out.files, out.sources)})
	writtenAt, err := r.deliver(ctx, out, []destination{{Destination: part}}, heads)
	return out, writtenAt, err
}

// renderPart returns the manifests of the targets that read an edited file, or nil unless nothing else of the render can differ.
func (r *run) renderPart(ctx context.Context, from *checkpoint, head string) *output {
	// Only whole renders can be compared, as they are for a busy source.
	if from == nil || r.NoCache || r.restarts >= busyRestarts || from.Head != head || from.Settings != r.renderSettings() {
		return nil
	}
	x := r.openIndex(from.Index)
	files, onlyEdited := source.Edited(r.commit, from.Tree, x.opened)
	if !onlyEdited {
		return nil
	}
	out := &output{from: from, numbers: map[string]int{}, pins: from.Pins}
	for _, number := range x.readers(files, from.Holding) {
		t := x.target(number).Target
		out.found, out.numbers[t.Root] = append(out.found, t), number
	}
	if x.incomplete || !trace.Unmoved(ctx, r.remotes, from.Used) {
		return nil
	}
	var err error
	if out.builds, err = r.buildAll(ctx, out.found); err != nil {
		return nil
	}
	if out.targets = withDirectory(out.builds); r.arrange(out) != nil || from.MaxBytes+out.bytes() > r.options.Limits.OutputBytes {
		return nil
	}
	byRoot := footprints(out.builds)
	if slices.ContainsFunc(out.found, func(t target.Target) bool {
		return len(byRoot[t.Root]) == 0 || r.outline(byRoot[t.Root], from.CustomGroups) != x.target(out.numbers[t.Root]).Outline
	}) {
		return nil
	}
	// A file without objects has not changed, and may be somebody else's placeholder.
	out.files = slices.DeleteFunc(out.files, func(f manifest.File) bool { return len(f.Objects) == 0 })
	out.sources = r.sourcesOf(out.targets)
	was := from.Rendered
	r.report.Targets, r.report.Objects, r.report.Unfollowed, r.report.Warnings = was.Targets, was.Objects, was.Unfollowed, slices.Clone(was.Warnings)
	return out
}

// checkpointAfter returns the checkpoint of an output that is now published at head, or nil if it can have none.
func (r *run) checkpointAfter(out *output, head string) *checkpoint {
	if !r.onlyBranch() || r.options.CacheDir == "" {
		return nil
	}
	from := out.from
	if from == nil {
		if from = r.indexWhole(out); from == nil {
			return nil
		}
	}
	next := *from
	next.Tree, next.Head, next.MaxBytes, next.Holding = r.commit.Root().Hash, head, next.MaxBytes+out.bytes(), nil
	holding := map[string]bool{}
	for _, field := range r.held {
		holding[path.Dir(field.File)] = true
	}
	for _, b := range out.targets {
		if holding[b.Into] || b.Unstable {
			next.Holding = append(next.Holding, out.numbers[b.Root])
		}
	}
	return &next
}

// indexWhole stores the index of a whole render, and numbers its targets.
func (r *run) indexWhole(out *output) *checkpoint {
	point := &checkpoint{Settings: r.renderSettings(), Rendered: r.rendered, Pins: out.pins}
	if r.plan.Spec.Checks.Schemas != v1alpha1.SchemasSkip {
		_, applied := out.applied()
		point.CustomGroups = check.CustomGroups(applied)
	}
	readers, pins := map[uint64][]int{}, map[remote.Pin]bool{}
	for dir := range r.tree.Opened() {
		readers[hashPath(dir)] = nil
	}
	out.numbers = make(map[string]int, len(out.found))
	byRoot, targets := footprints(out.builds), make([]indexedTarget, len(out.found))
	for number, t := range out.found {
		f := byRoot[t.Root]
		if len(f) == 0 {
			return nil
		}
		learnt := f.trace()
		for _, pin := range learnt.Pins {
			pins[pin] = true
		}
		for _, read := range learnt.Reads {
			if read.Content != "" && !read.Dir {
				hash := hashPath(cmp.Or(read.Real, read.Path))
				readers[hash] = append(readers[hash], number)
			}
		}
		out.numbers[t.Root], targets[number] = number, indexedTarget{Target: t, Outline: r.outline(f, point.CustomGroups)}
	}
	if point.Used = slices.Collect(maps.Keys(pins)); trace.Confidential(point.Used) {
		return nil
	}
	point.Index = r.storeIndex(readers, targets)
	return point
}
