package engine_test

import (
	"fmt"
	"os"
	"testing"

	"renderplan.dev/renderplan/internal/base/limit"
	"renderplan.dev/renderplan/internal/engine"
	"renderplan.dev/renderplan/internal/plan"
	"renderplan.dev/renderplan/internal/render"
	"renderplan.dev/renderplan/test/gittest"
)

func TestMain(m *testing.M) {
	render.ServeIfWorker()
	os.Exit(m.Run())
}

// newEngine returns an engine as the controller has it.
func newEngine(t *testing.T, cacheDir string) *engine.Engine {
	t.Helper()
	e := engine.New(engine.Options{CacheDir: cacheDir, CacheBytes: 1 << 30, Workers: 2, Limits: limit.Default()})
	t.Cleanup(e.Close)
	return e
}

// newPlan loads a plan from source to a branch of its name in output. spec has
// the other fields, and may go on with more documents.
func newPlan(t *testing.T, name string, source, output *gittest.Repo, spec string) *plan.Plan {
	t.Helper()
	return loadPlan(t, fmt.Sprintf("metadata: {name: %s}\nspec:\n  source: {url: %q}\n  output: {git: {url: %q, branch: %s}}\n%s",
		name, source.URL, output.URL, name, spec))
}

func loadPlan(t *testing.T, text string) *plan.Plan {
	t.Helper()
	bundle := plan.NewBundle("")
	if err := bundle.Add("plan.yaml", []byte("apiVersion: renderplan.dev/v1alpha1\nkind: RenderPlan\n"+text)); err != nil {
		t.Fatal(err)
	}
	object, inputs, err := bundle.Plan("")
	if err != nil {
		t.Fatal(err)
	}
	p, err := plan.New(t.Context(), object, inputs)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func publish(t *testing.T, e *engine.Engine, p *plan.Plan) engine.Report {
	t.Helper()
	report, err := e.Publish(t.Context(), p, engine.Run{})
	if err != nil {
		t.Fatal(err)
	}
	return report
}
