// Package followed is what the builders of Flux's and Argo CD's objects get and give.
package followed

import (
	"cmp"

	"renderplan.dev/renderplan/internal/base/limit"
	"renderplan.dev/renderplan/internal/base/vfs"
	"renderplan.dev/renderplan/internal/follow"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/finding"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
	"renderplan.dev/renderplan/internal/render/blame"
	"renderplan.dev/renderplan/internal/render/expand"
	"renderplan.dev/renderplan/internal/render/kustomize"
	"renderplan.dev/renderplan/internal/worker"
)

// Input is one step of an entry.
type Input struct {
	follow.Job
	// Entry is the entry directory, relative to the repository.
	Entry string
	// Matches are what the wildcards of an entry chart's path took.
	Matches []string
	// Object is Job.Lead, parsed. It is nil for the entry directory itself.
	Object   *manifest.Object
	Settings worker.Settings
	Rules    follow.Rules
	Limits   limit.Limits

	// Files has the plan's repository at vfs.Source, with setters applied to its kustomizations.
	Files vfs.FS
	vfs.Mounter
	follow.Finder
	// Expand makes a file system that kustomize can build from: Files itself, or a view over it.
	// Messages are worded, and charts rendered a second time, through the ones that it returned.
	Expand func(files vfs.FS, unrestricted bool) *expand.FS
	// Tracer is nil unless the job asks for origins. Its methods accept that.
	Tracer *blame.Tracer
}

// Output is a step's objects, before replacements, filters and gates.
type Output struct {
	Objects  []*manifest.Object
	Warnings []string
	Findings []finding.Finding
	// Concealed are the Secrets of a preview, as they were before their values were hidden.
	Concealed []*manifest.Object
	// Generated are the Applications of an ApplicationSet. They are followed, and shown as its preview.
	Generated []*manifest.Object
	// Unpublished are objects for lookups alone. They must hold no secret, since they are cached.
	Unpublished []*manifest.Object
	// Plaintexts are the values that a preview hides in its Secrets. They do not leave the worker.
	Plaintexts []string
	// Repointed is Input.Object as it is to be published under repoint.
	Repointed *manifest.Object
	Syncing   follow.Syncing
	// Hidden has a message for each reason why the tool would not find an object in the rendered directory.
	Hidden func([]manifest.Rendered) ([]string, error)
	// Applied, if set, gets each finished object. It returns the object as it reaches the cluster, or nil if that is the same.
	Applied func(*manifest.Object) (*manifest.Object, error)

	// These are those of follow.Outcome.
	APIs         follow.APIs // but for Added
	OtherCluster bool
	Incomplete   bool
	Spoke        string
	Reason       string
	Entry        bool
	Namespace    string
	ChartVersion string
	Unfollowed   []follow.Unfollowed
}

// AppliedForm returns o itself, unless Applied gives another form of it.
func (out Output) AppliedForm(o *manifest.Object) (*manifest.Object, error) {
	if out.Applied == nil {
		return o, nil
	}
	applied, err := out.Applied(o)
	if applied != nil {
		applied.History = o.History
	}
	return cmp.Or(applied, o), err
}

// A Builder builds the steps of one tool.
type Builder func(Input) (Output, error)

// Kustomize builds the kustomization in dir of a file system from Expand, for an Application.
func (in Input) Kustomize(files *expand.FS, dir string, unrestricted bool) (kustomize.Result, error) {
	built, err := kustomize.Build(files, dir, kustomize.Options{Unrestricted: unrestricted, AsArgoCD: true, Limits: in.Limits, Edit: files.Edit, Observer: in.Tracer.Observer(files)})
	files.RestoreOrigins(dir, built.Objects)
	return built, err
}

// Applier is that of the step's objects. namespace is Output.Namespace.
func (in Input) Applier(namespace string) manifest.Applier {
	if in.Settings.Follow.Flux != nil && (in.Lead == nil || in.Lead.ID.Kind == follow.Kustomization) {
		namespace = "" // A Kustomization writes its targetNamespace into the objects, and has no other.
	}
	return manifest.ApplierOf(cmp.Or(in.Lead, &follow.Lead{}).ID, namespace)
}

// Skips reports whether the plan says not to follow one of the step's objects. namespace is Output.Namespace.
func (in Input) Skips(namespace string, o *manifest.Object) bool {
	applied := *o
	applied.Applier = in.Applier(namespace)
	return in.Rules.Skips(namespace, &applied)
}

// Lookup is Find with each object parsed.
func (in Input) Lookup(q follow.Query) ([]*manifest.Object, error) {
	var objects []*manifest.Object
	for _, found := range in.Find(q) {
		roots, err := yamltext.Parse(found.Text, in.Limits)
		if err != nil {
			return nil, err
		}
		in.Tracer.Adopt(found.ID, roots[0])
		objects = append(objects, &manifest.Object{Root: roots[0], History: found.History})
	}
	return objects, nil
}
