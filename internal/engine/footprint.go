package engine

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"renderplan.dev/renderplan/internal/base/cache"
	"renderplan.dev/renderplan/internal/base/distinct"
	"renderplan.dev/renderplan/internal/check"
	"renderplan.dev/renderplan/internal/follow"
	"renderplan.dev/renderplan/internal/source/trace"
)

// A footprint is the builds of one of the plan's targets: its own, or for an entry those of all its steps.
type footprint []built

// footprints groups builds by the Root of their target.
func footprints(builds []built) map[string]footprint {
	byRoot := map[string]footprint{}
	for _, b := range builds {
		byRoot[b.Root] = append(byRoot[b.Root], b)
	}
	return byRoot
}

// trace is all that the builds learnt. That includes the steps which an entry later repeated or left out.
func (f footprint) trace() trace.Trace {
	if e := f[0].task.entry; e != nil {
		return merge(e.traces...)
	}
	return merge(f[0].Trace)
}

// merge returns a new trace with each read and pin once, and the reads sorted.
func merge(traces ...trace.Trace) trace.Trace {
	var all trace.Trace
	for _, t := range traces {
		all.Reads = append(all.Reads, t.Reads...)
		all.Pins = distinct.Append(all.Pins, t.Pins...)
	}
	slices.SortFunc(all.Reads, func(a, b trace.Read) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Content, b.Content))
	})
	all.Reads = slices.Compact(all.Reads)
	return all
}

// outline digests all that the index, the lock file and the steps that span the plan depend on. That is
// everything but the content of the files that were read, the objects' texts, and the hashes in generated names.
// While each target keeps its outline, those steps would come to what they did before.
func (r *run) outline(f footprint, customGroups []string) cache.Key {
	var parts []string
	if e := f[0].task.entry; e != nil {
		parts = append(parts, shape(e.traces...), encode(e.tree.Unfollowed()))
	}
	for _, b := range f {
		result := b.Result
		result.Objects, result.Second, result.Follow = slices.Clone(result.Objects), nil, follow.Outcome{}
		for i, o := range result.Objects {
			if b.Preview || !check.CustomSchemasRead(o.ID, customGroups) {
				result.Objects[i].Text = nil
			}
			if o.Hashed { // Its file keeps its name.
				result.Objects[i].ID = o.ID.WithoutHash()
			}
		}
		idle := append(r.rules.filters.Idle(b.Objects), r.rules.entries[b.Entry].filters.Idle(b.Objects)...)
		parts = append(parts, shape(b.Trace), encode(b.Target), encode(result), encode(idle))
	}
	return cache.KeyOf(parts...)
}

// shape is a text for the traces' pins and reads, without the content that was read.
func shape(traces ...trace.Trace) string {
	learnt := merge(traces...)
	for i, read := range learnt.Reads {
		if read.Content != "" {
			learnt.Reads[i].Content = "read"
		}
	}
	var pins []string
	for _, pin := range learnt.Pins {
		pins = append(pins, fmt.Sprintf("%#v", pin))
	}
	slices.Sort(pins)
	return encode(pins) + encode(learnt.Reads)
}

// encode is for types that always marshal.
func encode[T any](value T) string {
	text, _ := json.Marshal(value)
	return string(text)
}
