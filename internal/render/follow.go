package render

import (
	"errors"
	"fmt"
	"slices"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/follow"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
	"renderplan.dev/renderplan/internal/render/argocd"
	"renderplan.dev/renderplan/internal/render/flux"
	"renderplan.dev/renderplan/internal/render/followed"
)

var builders = map[follow.Tool]followed.Builder{follow.ArgoCD: argocd.Build, follow.Flux: flux.Build}

// buildFollowed builds an entry directory, or what one of Flux's or Argo CD's objects applies.
func (r *Renderer) buildFollowed(b *build) (followed.Output, error) {
	b.lookups = &lookupLog{Finder: b.files}
	in := followed.Input{
		Job: *b.job.Follow, Entry: b.job.Dir, Matches: b.job.Matches, Settings: r.settings, Rules: r.rules.Follow, Limits: b.job.Limits,
		Files: b.source, Mounter: b.files, Finder: b.lookups, Expand: b.expansions.over, Tracer: b.tracer,
	}
	if in.Lead != nil {
		roots, err := yamltext.Parse(in.Lead.Text, in.Limits)
		if err != nil {
			return followed.Output{}, err
		}
		if in.Object = (&manifest.Object{Root: roots[0], History: in.Lead.History}); in.Lead.Unsynced {
			in.Settings.Follow = in.Settings.Follow.AsMirror()
		}
		in.Tracer.Adopt(in.Lead.ID, in.Object.Root)
	}
	builder := builders[r.settings.Follow.Tool()]
	if builder == nil {
		return followed.Output{}, fault.New(fault.InvalidPlan, "`%s` has no builder", r.settings.Follow.Tool())
	}
	out, err := builder(in)
	if err == nil && out.Entry && in.Lead.Unsynced {
		err = follow.Cannot("its path is the entry directory, and it is made by something that is not repointed")
	}
	if why, ok := errors.AsType[follow.Unfollowable](err); ok {
		return followed.Output{Reason: string(why)}, nil
	}
	if in.Lead != nil && r.settings.Follow.Flux != nil {
		spec := in.Object.Root.Get("spec")
		out.Spoke = follow.SpokeOf(in.Lead.Spoke, in.Lead.ID.Namespace, spec)
		out.OtherCluster, out.Entry = spec.Get("kubeConfig") != nil && out.Spoke == in.Lead.Spoke, out.Entry && out.Spoke == ""
	}
	for _, o := range slices.Concat(out.Objects, out.Generated) {
		o.Applier = in.Applier(out.Namespace)
	}
	for _, obstacle := range out.Syncing.Keeps {
		out.Repointed, out.Findings = nil, append(out.Findings, obstacle.Finding(in.Lead.ID))
	}
	return out, err
}

// outcome reports the objects that lead on. rendered has the text of each of objects, and generated that of each of built.Generated.
func (r *Renderer) outcome(b *build, built followed.Output, objects []*manifest.Object, rendered, generated []manifest.Rendered) (follow.Outcome, error) {
	outcome := follow.Outcome{Reason: built.Reason, Entry: built.Entry, Namespace: built.Namespace, Unfollowed: slices.Clone(built.Unfollowed)}
	outcome.OtherCluster, outcome.Syncing, outcome.Applied = built.OtherCluster, built.Syncing, map[int]manifest.Rendered{}
	outcome.ChartVersion = built.ChartVersion
	outcome.APIs = built.APIs
	outcome.Spoke, outcome.Incomplete = built.Spoke, built.Incomplete
	lead, maxBytes := b.job.Follow.Lead, b.job.Limits.OutputBytes
	for i, o := range objects {
		text := rendered[i].Text
		applied, err := built.AppliedForm(o)
		if err != nil {
			return outcome, fmt.Errorf("%s: %w", o.ID(), err)
		}
		if applied != o {
			written, err := r.write([]*manifest.Object{applied}, maxBytes)
			if err != nil {
				return outcome, err
			}
			outcome.Applied[i], text = written[0], written[0].Text
		}
		outcome.APIs.Note(applied)
		r.rules.Follow.Note(&outcome, lead, applied, text, i)
	}
	for i, next := range outcome.Leads {
		if _, differs := outcome.Applied[next.Index]; differs {
			outcome.Leads[i].Published = rendered[next.Index].Text
		}
	}
	for i, o := range built.Generated {
		r.rules.Follow.Note(&outcome, lead, o, generated[i].Text, follow.Generated)
	}
	if built.Repointed != nil {
		repointed, err := r.write([]*manifest.Object{built.Repointed}, maxBytes)
		if err != nil {
			return outcome, fmt.Errorf("repointing: %w", err)
		}
		outcome.Repointed = repointed[0].Text
	}
	var err error
	if built.Hidden != nil {
		if outcome.Hidden, err = built.Hidden(rendered); err != nil {
			return outcome, err
		}
	}
	outcome.Unpublished, err = r.write(built.Unpublished, maxBytes)
	return outcome, err
}
