package engine

import (
	"context"
	"os"
	"path/filepath"

	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/origin"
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
		if err = confirm(&objects[i], traced.Origins[objects[i].ID], origin.Origin{Step: origin.Unknown}, e.options.Limits); whole {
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
