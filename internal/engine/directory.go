package engine

import (
	"context"
	"regexp"
	"strings"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/source"
	"renderplan.dev/renderplan/internal/source/remote"
	"renderplan.dev/renderplan/internal/source/target"
	"renderplan.dev/renderplan/internal/source/trace"
	"renderplan.dev/renderplan/internal/worker"
)

// RenderDir builds a directory as `kustomize build` does: with no plan and no checks.
func (e *Engine) RenderDir(ctx context.Context, dir string, keepIntegerKeys, unrestricted bool) ([]manifest.Rendered, []string, error) {
	result, _, err := e.buildDir(ctx, dir, keepIntegerKeys, unrestricted, nil)
	return result.Objects, result.Warnings, err
}

func dirSettings(keepIntegerKeys, unrestricted bool) []byte {
	return []byte(encode(worker.Settings{
		Secrets: v1alpha1.SecretsAllow, KeepIntegerKeys: keepIntegerKeys, Unrestricted: unrestricted, Cluster: v1alpha1.HelmBuild{KeepHooks: true},
	}))
}

// buildDir also reports whether dir lies in no repository, so that paths start at the machine's root.
func (e *Engine) buildDir(ctx context.Context, dir string, keepIntegerKeys, unrestricted bool, blame []manifest.ID) (_ worker.Result, whole bool, _ error) {
	tree, relative, err := source.Enclosing(dir, e.options.Limits)
	if err != nil {
		return worker.Result{}, false, err
	}
	kind, err := target.KindOf(tree, relative, dir)
	if err != nil {
		return worker.Result{}, false, err
	}
	remotes, err := e.fetcher.Session(remote.Access{Anywhere: true})
	if err != nil {
		return worker.Result{}, false, err
	}
	defer remotes.Close()
	job := worker.Job{Dir: relative, Kind: kind, Settings: dirSettings(keepIntegerKeys, unrestricted), Limits: e.options.Limits, Blame: blame}
	result, err := build(ctx, (&trace.Origin{Source: tree, Remotes: remotes}).NewRecorder(ctx, nil), e.pool.NewRunQueue(), job)
	for _, pin := range result.Trace.Pins {
		if pin.Warning != "" {
			result.Warnings = append(result.Warnings, pin.Warning)
		}
	}
	if tree.Whole() {
		// Messages give paths from the repository's root, which here is the machine's.
		top, _, _ := strings.Cut(relative, "/")
		rooted := regexp.MustCompile(`(^|[\s'"])(` + regexp.QuoteMeta(strings.ToValidUTF8(top, "")) + `/)`)
		for i, warning := range result.Warnings {
			result.Warnings[i] = rooted.ReplaceAllString(warning, "$1/$2")
		}
		if err != nil {
			err = fault.New(fault.ReasonOf(err), "%s", rooted.ReplaceAllString(err.Error(), "$1/$2"))
		}
	}
	return result.Result, tree.Whole(), err
}
