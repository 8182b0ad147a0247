package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/internal/base/limit"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/fieldpath"
	"renderplan.dev/renderplan/internal/manifest/origin"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
	"renderplan.dev/renderplan/internal/plan"
)

// A Chooser picks the objects to blame from all that were rendered.
type Chooser func([]origin.Object) ([]origin.Object, error)

// Blame renders the plan, and traces the fields of the chosen objects.
func (e *Engine) Blame(ctx context.Context, p *plan.Plan, options Run, choose Chooser) ([]origin.Object, Report, error) {
	var objects []origin.Object
	report, err := e.with(ctx, p, options, func(ctx context.Context, r *run) error {
		out, err := r.preview(ctx)
		if err != nil {
			return err
		}
		if objects, err = choose(out.objects()); err != nil {
			return err
		}
		return r.trace(ctx, out, objects)
	})
	return objects, report, err
}

// BlameDir is Blame for a directory, which it builds as RenderDir does.
func (e *Engine) BlameDir(ctx context.Context, dir string, unrestricted bool, choose Chooser) ([]origin.Object, []string, error) {
	ordinary, _, err := e.buildDir(ctx, dir, false, unrestricted, nil)
	if err != nil {
		return nil, ordinary.Warnings, err
	}
	objects := make([]origin.Object, len(ordinary.Objects))
	for i, o := range ordinary.Objects {
		objects[i].Rendered = o
	}
	if objects, err = choose(objects); err != nil {
		return nil, ordinary.Warnings, err
	}
	ids := make([]manifest.ID, len(objects))
	for i, o := range objects {
		ids[i] = o.ID
	}
	traced, whole, err := e.buildDir(ctx, dir, false, unrestricted, ids)
	for i := 0; err == nil && i < len(objects); i++ {
		if err = confirm(&objects[i], traced.Origins[objects[i].ID], e.options.Limits); whole {
			objects[i].EachOrigin(fromWorkingDirectory)
		}
	}
	return objects, ordinary.Warnings, err
}

// fromWorkingDirectory rewrites a path that starts at the machine's root, as one outside any repository does.
func fromWorkingDirectory(o *origin.Origin) {
	if o.Remote != "" || o.File == "" {
		return
	}
	o.File = filepath.FromSlash("/" + o.File)
	if dir, err := os.Getwd(); err == nil {
		if relative, err := filepath.Rel(dir, o.File); err == nil && filepath.IsLocal(relative) {
			o.File = filepath.ToSlash(relative)
		}
	}
}

// objects lists the output's objects, with no fields.
func (out *output) objects() []origin.Object {
	var objects []origin.Object
	for _, file := range out.files {
		for _, o := range file.Objects {
			objects = append(objects, origin.Object{Rendered: o, Target: file.Target, Path: file.Path})
		}
	}
	return objects
}

// trace builds the targets of the objects once more, observed, and fills in the objects' fields. The cache has no part in it.
func (r *run) trace(ctx context.Context, out *output, objects []origin.Object) error {
	builder := r.newBuilder()
	errs := make([]error, len(out.targets))
	var group errgroup.Group
	group.SetLimit(r.pool.Size())
	for i, b := range out.targets {
		job := r.jobOf(b.task)
		var own []*origin.Object
		for i, o := range objects {
			if o.Target == b.Source() && filepath.ToSlash(filepath.Dir(o.Path)) == b.Into {
				own, job.Blame = append(own, &objects[i]), append(job.Blame, o.ID)
			}
		}
		if len(own) == 0 {
			continue
		}
		group.Go(func() error {
			traced, err := build(ctx, builder.origin.View(ctx, b.task.inventory), builder.lane, job)
			for i := 0; err == nil && i < len(own); i++ {
				err = confirm(own[i], traced.Origins[own[i].ID], job.Limits)
				own[i].EachOrigin(r.placeInPlan(b.Entry))
			}
			if err != nil {
				errs[i] = fmt.Errorf("target %s: tracing its fields: %w", b.Source(), err)
			}
			return nil
		})
	}
	return errors.Join(group.Wait(), errors.Join(errs...))
}

// confirm gives an object of an ordinary build the histories from the observed one. Where
// the two disagree on a field, the origin is unknown, unless a template gives a new value each time.
func confirm(o *origin.Object, traced []origin.Field, limits limit.Limits) error {
	roots, err := yamltext.ParseObject(o.Text, limits)
	if err != nil {
		return fmt.Errorf("%s: %w", o.ID, err)
	}
	histories := make(map[string][]origin.Origin, len(traced))
	for _, f := range traced {
		histories[f.Path] = f.History
	}
	origin.Leaves(roots[0], nil, func(at fieldpath.Path, leaf *yamltext.Node) {
		path, value := at.String(), origin.ValueOf(leaf)
		history := histories[path]
		if len(history) == 0 || history[0].Step != origin.Template && !origin.SameValue(history[0].Value, value) {
			history = slices.Insert(history, 0, origin.Origin{Step: origin.Unknown})
		}
		history[0].Value = value
		o.Fields = append(o.Fields, origin.Field{Path: path, History: history})
	})
	return nil
}

// placeInPlan returns a function that names the field of the plan which gives the value of a setter, or a release's namespace.
func (r *run) placeInPlan(entry int) func(*origin.Origin) {
	t := r.plan.Targets[entry]
	return func(o *origin.Origin) {
		if o.Step == origin.Namespace && o.Location == (origin.Location{}) && t.Spec.Helm != nil {
			o.PlanField = t.At.Child("helm", "namespace").String()
		}
		if o.Step != origin.Setter {
			return
		}
		named := func(s v1alpha1.Setter) bool { return s.Name == o.Name }
		if i := slices.IndexFunc(t.Spec.Setters, named); i >= 0 {
			o.PlanField, o.Location = t.At.Child("setters").Index(i).String(), origin.Location{}
		} else if i := slices.IndexFunc(r.plan.Spec.Setters, named); i >= 0 {
			o.PlanField, o.Location = fmt.Sprintf("spec.setters[%d]", i), origin.Location{}
		}
	}
}
