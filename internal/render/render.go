// Package render turns one target into finished objects. It runs in a worker process.
package render

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/vfs"
	"renderplan.dev/renderplan/internal/check"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/finding"
	"renderplan.dev/renderplan/internal/manifest/sensitive"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
	"renderplan.dev/renderplan/internal/render/blame"
	"renderplan.dev/renderplan/internal/render/expand"
	"renderplan.dev/renderplan/internal/render/followed"
	"renderplan.dev/renderplan/internal/render/helm"
	"renderplan.dev/renderplan/internal/render/kustomize"
	"renderplan.dev/renderplan/internal/render/skipmarker"
	"renderplan.dev/renderplan/internal/transform/setters"
	"renderplan.dev/renderplan/internal/worker"
)

// A Renderer runs the jobs of one process, one after another.
type Renderer struct {
	// Most jobs have the settings of the one before.
	encoded  []byte
	settings worker.Settings
	rules    worker.Rules
}

// A build is one job under way.
type build struct {
	job        worker.Job
	files      worker.Files
	source     *markedFS
	expansions expansions
	// tracer is nil unless the job asks for origins.
	tracer   *blame.Tracer
	releases []helm.Invocation
	lookups  *lookupLog // nil unless the job follows
}

// Render builds a job.
func (r *Renderer) Render(files worker.Files, job worker.Job) (worker.Result, error) {
	if err := r.load(job.Settings); err != nil {
		return worker.Result{}, err
	}
	if !job.Follow.TakesEdits() {
		job.Setters = nil
	}
	marks := setters.New(job.Setters, job.Limits)
	mounts := mountLog{Files: files, urls: map[string]string{}, refs: map[string]string{}}
	b := &build{job: job, files: mounts, source: &markedFS{FS: files, marks: marks}}
	var mounted map[string]string
	if len(job.Blame) > 0 || job.Change != nil {
		b.tracer, mounted = blame.New(files, marks, job.Limits), mounts.urls
	}
	b.expansions.create = func(under vfs.FS, unrestricted bool) *expand.FS {
		return expand.New(under, b.files, expand.Options{
			KubeVersion: r.settings.Cluster.KubeVersion, APIVersions: r.settings.Cluster.APIVersions,
			KeepHooks: r.settings.Cluster.KeepHooks, SetNamespace: r.settings.Cluster.SetNamespace,
			Unrestricted: unrestricted, Limits: job.Limits, Edit: b.source.edit,
			Rendered: b.rendered, Repositories: mounted,
		})
	}

	result, err := r.observedPass(b)
	if err == nil && r.settings.Stable && b.tracer == nil && b.expansions.rewind() {
		err = r.secondPass(b, &result)
	}
	if err != nil {
		return worker.Result{}, fault.Reworded(fault.Default(fault.BuildFailed, err), shorten(sensitive.Unquote(mounts.display(b.expansions.display(err.Error())))))
	}
	result.Warnings = slices.Concat(marks.Warnings(), result.Warnings, b.expansions.warnings())
	for i, warning := range result.Warnings {
		result.Warnings[i] = b.expansions.display(warning)
	}
	if job.Follow.TakesEdits() {
		result.Markers = marks.Seen()
	}
	if result.Edits = slices.Concat(marks.Matches(), result.Edits); !job.Explain {
		result.Edits = nil
	}
	return result, nil
}

// shorten keeps the two ends of a long message, such as a recursive template's.
func shorten(message string) string {
	const end = 2 << 10
	if len(message) <= 3*end {
		return message
	}
	return strings.ToValidUTF8(message[:end]+"\n[...]\n"+message[len(message)-end:], "")
}

func (r *Renderer) load(encoded []byte) error {
	if bytes.Equal(encoded, r.encoded) {
		return nil
	}
	var settings worker.Settings
	if err := json.Unmarshal(encoded, &settings); err != nil {
		return err
	}
	rules, err := settings.Compile()
	if err != nil {
		return err
	}
	r.encoded, r.settings, r.rules = encoded, settings, rules
	return nil
}

// pass is the pipeline: build and restyle, replace, filter, check, write.
func (r *Renderer) pass(b *build) (worker.Result, error) {
	built, err := r.build(b)
	if err != nil {
		return worker.Result{}, err
	}
	replacements := r.rules.Replacements
	if !b.job.Follow.TakesEdits() {
		replacements = nil
	}
	replaced, err := replacements.Apply(built.Objects, b.tracer.Replacements())
	if err != nil {
		return worker.Result{}, err
	}
	idleFilters := r.rules.FieldFilters.Warnings(built.Objects)
	filtered := r.rules.FieldFilters.Apply(built.Objects, replaced.Copies)
	objects, omitted, refused, err := r.withoutSecrets(built.Objects)
	if err != nil {
		return worker.Result{}, err
	}
	result := worker.Result{
		Warnings:  slices.Concat(built.Warnings, replaced.Warnings, idleFilters),
		Findings:  slices.Concat(built.Findings, finding.Each(finding.PlainSecret, omitted...)),
		Edits:     slices.Concat(replaced.Edits, filtered),
		Matched:   replaced.Matched,
		Refused:   refused,
		Plaintext: slices.ContainsFunc(objects, check.Plaintext),
	}
	if result.Sealed, err = r.write(sealed(built, objects), b.job.Limits.OutputBytes); err != nil {
		return result, err
	}
	result.Conceals = len(result.Sealed) > 0
	result.Objects, err = r.write(objects, b.job.Limits.OutputBytes)
	result.Origins = b.tracer.Origins(objects, b.job)
	var hidden []string
	if r.settings.Follow == nil || r.settings.Follow.Flux == nil {
		hidden = skipmarker.Hidden(result.Objects)
		result.Warnings = slices.Concat(result.Warnings, hidden, skipmarker.SizeWarnings(result.Objects))
	}
	if err == nil && b.job.Follow != nil {
		var generated []manifest.Rendered
		if generated, err = r.write(built.Generated, b.job.Limits.OutputBytes); err != nil {
			return result, err
		}
		result.Follow, err = r.outcome(b, built, objects, result.Objects, generated)
		result.Objects = append(result.Objects, generated...)
		if lead := b.job.Follow.Lead; err == nil && lead != nil {
			result.Confidential, err = b.lookups.confidential(lead, built, b.job.Limits)
		}
		if r.settings.Follow.Output != nil {
			result.Follow.Omitted, result.Follow.Hidden = omitted, append(result.Follow.Hidden, hidden...)
		}
	}
	return result, err
}

// secondPass builds again with the second rendering of charts that gave two different ones.
func (r *Renderer) secondPass(b *build, first *worker.Result) error {
	second, err := r.pass(b)
	first.Second, first.SecondSealed, first.Unstable = second.Objects, second.Sealed, true
	first.Plaintext = first.Plaintext || second.Plaintext
	return err
}

func (r *Renderer) build(b *build) (followed.Output, error) {
	if b.job.Follow != nil {
		return r.buildFollowed(b)
	}
	built, err := r.buildDirectory(b.expansions.over(b.source, r.settings.Unrestricted), b.job, b.tracer)
	return followed.Output{Objects: built.Objects, Warnings: built.Warnings, Findings: built.Findings}, err
}

func (r *Renderer) buildDirectory(files *expand.FS, job worker.Job, tracer *blame.Tracer) (built kustomize.Result, err error) {
	dir := path.Join(vfs.Source, job.Dir)
	options := kustomize.Options{Unrestricted: r.settings.Unrestricted, Limits: job.Limits, Edit: files.Edit, Observer: tracer.Observer(files)}
	switch job.Kind {
	case vfs.ChartDir:
		objects, err := files.ChartTarget(dir, r.settings.Chart, job.Matches...)
		return kustomize.Result{Objects: objects, Warnings: kustomize.UnsafeBreaks(objects)}, err
	case vfs.PlainDir:
		built, err = kustomize.BuildPlain(files, dir, options, r.settings.Exclude...)
	default:
		built, err = kustomize.Build(files, dir, options)
	}
	files.RestoreOrigins(dir, built.Objects)
	built.Objects = files.ReviewCharts(built.Objects)
	return built, err
}

func (r *Renderer) write(objects []*manifest.Object, maxBytes int64) ([]manifest.Rendered, error) {
	rendered := make([]manifest.Rendered, len(objects))
	var size int64
	for i, o := range objects {
		setters.Strip(o.Root)
		skipmarker.Strip(o.Root)
		text, err := yamltext.Emit(o.Root, yamltext.EmitOptions{KeepIntegerKeys: r.settings.KeepIntegerKeys})
		if err := cmp.Or(err, yamltext.CheckSize(text)); err != nil {
			return nil, fmt.Errorf("%s: %w", o.ID(), err)
		}
		if size += int64(len(text)); size > maxBytes {
			return nil, worker.OutputTooLarge(maxBytes)
		}
		rendered[i] = manifest.Rendered{ID: o.ID(), History: o.History, Text: text}
	}
	return rendered, nil
}
