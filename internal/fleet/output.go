package fleet

import (
	"bytes"
	"fmt"
	"slices"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/limit"
	"renderplan.dev/renderplan/internal/base/phrase"
	"renderplan.dev/renderplan/internal/change"
	"renderplan.dev/renderplan/internal/change/delta"
	"renderplan.dev/renderplan/internal/change/layout"
	"renderplan.dev/renderplan/internal/change/sourcemap"
	"renderplan.dev/renderplan/internal/follow"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/sensitive"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
	"renderplan.dev/renderplan/internal/plan"
	"renderplan.dev/renderplan/internal/source"
	"renderplan.dev/renderplan/internal/transform/filter"
)

// Output is the render as files, ready to be compared with what is published.
func (r *Render) Output() change.Render {
	settings := phrase.Each(r.plan.Targets, plan.Target.SettingsDigest)
	out := change.Render{
		Sources: sourcemap.Map{Repository: r.plan.repository, Directories: make(map[string]sourcemap.Directory, len(r.Units))},
		Exists:  r.hasDirectory, Filters: map[string]filter.Rules{}, KeepIntegerKeys: r.plan.Spec.Output.KeepIntegerKeys, Gaps: r.kept,
		Clusters: r.clusterAliases(), Edited: r.edited(),
	}
	if r.plan.Git != nil {
		out.Path = r.plan.Git.Path
	}
	for _, u := range r.Units {
		if u.State != Built {
			out.Unseen = append(out.Unseen, r.gapOf(u))
			continue
		}
		out.Files = append(out.Files, u.Files...)
		out.Sources.Directories[u.Dir] = sourcemap.Directory{Source: u.ID, Settings: settings[u.Entry], Cluster: u.Cluster, ChartVersion: u.result().Follow.ChartVersion}
		if rules := r.plan.entries[u.Entry].changeFilters; len(rules) > 0 {
			out.Filters[u.Dir] = rules
		}
	}
	out.Files, out.Confidential = append(out.Files, r.ignoreFiles()...), r.Confidential()
	return out
}

// Confidential are the values that the render's charts have put into Secrets.
func (r *Render) Confidential() (all []sensitive.Confidential) {
	for u := range r.In(Built) {
		all = append(all, u.result().Confidential...)
	}
	return all
}

// HasPlaintext reports whether an object holds unencrypted Secret data.
func (r *Render) HasPlaintext() bool {
	return slices.ContainsFunc(r.Units, func(u Unit) bool { return u.State == Built && u.result().Plaintext })
}

func (r *Render) gapOf(u Unit) change.Gap {
	gap := change.Gap{Dir: u.Dir, Source: u.ID, Below: !u.ID.Followed(), Needs: u.needs()}
	if u.Dir == "" {
		gap.Entry = &r.plan.Targets[u.Entry].Path
	}
	return gap
}

// needs are the objects that the unit's own depend on, as far as that is known.
func (u Unit) needs() (queries []follow.Query) {
	if u.Lead != nil {
		id := u.Lead.ID
		queries = append(slices.Clip(u.Lead.Reach.Objects), follow.Query{Group: id.Group, Kind: id.Kind, Namespace: id.Namespace, Name: id.Name})
	}
	for _, lookup := range u.Trace.Lookups {
		queries = append(queries, lookup.Query)
	}
	return queries
}

// hasDirectory counts what cannot be looked into, such as a link out of the repository.
func (r *Render) hasDirectory(dir string) (bool, error) {
	has, err := r.input.Tree.Has(dir, source.Dir)
	if fault.ReasonOf(err) == fault.UnsupportedSource {
		return true, nil
	}
	return has, err
}

// arrange gives a Built unit its objects and their files. It fails the unit if two would share a file.
func (r *Render) arrange(u *Unit, objects []manifest.Rendered) {
	files, err := layout.Arrange(r.plan.Spec.Output.Layout, u.ID.String(), u.Dir, objects)
	if u.Objects, u.Files = objects, files; err != nil && !r.plan.bare {
		u.fail(Failed, err)
	}
}

func (u *Unit) fail(state State, err error) {
	u.State, u.Err, u.Remote, u.Objects, u.Files, u.Refusals = state, err, fault.PrefixOf(err), nil, nil, nil
}

// Published returns the render in the form of a published output, for another to be compared with.
func (r *Render) Published() change.Published {
	out := r.Output()
	published := change.Published{Files: make(map[string]delta.PublishedFile, len(out.Files)), Sources: out.Sources}
	for _, f := range out.Files {
		published.Files[f.Path] = delta.Bytes(f.Data)
	}
	return published
}

// Shown returns the render as a reviewer sees it: with manifest.Varies where a chart gives another
// value each time, and no change filter holds that field. It must not be published.
func (r *Render) Shown() (*Render, error) { return r.shown(nil) }

// shown also puts in the sealed Secrets of the given builds, by their units' directories.
func (r *Render) shown(sealed map[string]*Build) (*Render, error) {
	units := slices.Clone(r.Units)
	for i, u := range units {
		varies := u.result().Unstable && r.checkStable(u) != nil
		secrets := sealed[u.Dir]
		if !varies && secrets == nil {
			continue
		}
		objects, err := u.Objects, error(nil)
		if varies {
			objects, err = masked(objects, u.task.repointed(u.result().Second), r.input.limits)
		}
		if err == nil && secrets != nil {
			var put []manifest.Rendered
			put, err = masked(secrets.Sealed, secrets.SecondSealed, r.input.limits)
			objects = withSecrets(objects, put)
		}
		if err != nil {
			return nil, fmt.Errorf("target %s: %w", u.ID, err)
		}
		r.arrange(&units[i], objects)
	}
	return r.with(units), nil
}

func withSecrets(objects, secrets []manifest.Rendered) []manifest.Rendered {
	objects = slices.Clone(objects)
	for _, secret := range secrets {
		if i := slices.IndexFunc(objects, func(o manifest.Rendered) bool { return o.ID == secret.ID }); i >= 0 {
			objects[i] = secret
		} else {
			objects = append(objects, secret)
		}
	}
	return objects
}

// masked returns the first build's objects, with manifest.Varies where the second's differ.
func masked(first, second []manifest.Rendered, limits limit.Limits) ([]manifest.Rendered, error) {
	if len(first) != len(second) {
		return first, nil
	}
	first = slices.Clone(first)
	for i, o := range first {
		if bytes.Equal(o.Text, second[i].Text) {
			continue
		}
		one, errOne := yamltext.ParseObject(o.Text, limits)
		other, errOther := yamltext.ParseObject(second[i].Text, limits)
		if errOne != nil || errOther != nil {
			return nil, fault.New(fault.InternalError, "%s cannot be read back", o.ID)
		}
		manifest.MaskVarying([]*manifest.Object{{Root: one[0]}}, []*manifest.Object{{Root: other[0]}})
		var err error
		if first[i].Text, err = yamltext.Emit(one[0], yamltext.EmitOptions{}); err != nil {
			return nil, err
		}
	}
	return first, nil
}
