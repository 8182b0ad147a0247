// Package draft makes a plan for a repository that has none. It finds the roots of the clusters by building the
// candidates, with no remote, and keeps those builds for the render that follows.
package draft

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/fleet"
	"renderplan.dev/renderplan/internal/git/local"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
	"renderplan.dev/renderplan/internal/plan"
	"renderplan.dev/renderplan/internal/source"
	"renderplan.dev/renderplan/internal/source/remote"
	"renderplan.dev/renderplan/internal/source/trace"
	"renderplan.dev/renderplan/internal/worker"
)

// A Maker makes the plans of one repository.
type Maker struct {
	Builder *fleet.Builder
	// Offline is a session that permits no remote.
	Offline *remote.Session
	// Memory gets the builds that were tried.
	Memory  *fleet.Memory
	NoCache bool

	// Name is that of the repository's directory, and Origin the URL of its remote or "".
	Name, Origin string
	Branches     local.Branches
}

// A Draft is a plan in the making. It has only the fields that may be set, in the order in which people read them.
type Draft struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Name string `json:"name"`
	} `json:"metadata"`
	Spec struct {
		Source  v1alpha1.Source   `json:"source"`
		Targets []v1alpha1.Target `json:"targets"`
		Build   v1alpha1.Build    `json:"build,omitzero"`
		Checks  v1alpha1.Checks   `json:"checks,omitzero"`
		Output  v1alpha1.Output   `json:"output,omitzero"`
	} `json:"spec"`

	// suffix keeps the plan's name and output apart from those of the plan for the default branch.
	suffix string
	// Doubts are the guesses that change what is rendered, for whoever uses the plan. Notes are for one who keeps it.
	Doubts []string `json:"-"`
	Notes  []string `json:"-"`

	tree  *source.Snapshot
	found *worker.Discovery
	roots []worker.Candidate
}

// Make returns a plan for the tree, and one for each earlier version of it. A cluster has the same name in all of them.
// The plans have no output, and leave out the Secrets that are not encrypted. An earlier one may have no target.
func (m Maker) Make(ctx context.Context, tree *source.Snapshot, earlier ...*source.Snapshot) ([]*Draft, error) {
	trees, proposed := append([]*source.Snapshot{tree}, earlier...), m.Branches.Current
	drafts, err := m.makeFor(ctx, trees, "")
	if err != nil || proposed == "" || proposed == cmp.Or(drafts[0].branch(), m.Branches.Default, proposed) {
		return drafts, err
	}
	// A change for a branch that something syncs reaches that, and not what syncs the default branch. Only a render shows all that do.
	render, err := m.Render(ctx, drafts[0], true)
	if err != nil || !render.SyncsBranch(proposed) {
		return drafts, err
	}
	return m.makeFor(ctx, trees, proposed)
}

// makeFor takes the trees to be those of a branch, unless that is "".
func (m Maker) makeFor(ctx context.Context, trees []*source.Snapshot, branch string) ([]*Draft, error) {
	drafts := make([]*Draft, len(trees))
	var scans errgroup.Group
	for i, tree := range trees {
		drafts[i] = m.blank(tree)
		scans.Go(func() (err error) {
			drafts[i].found, err = m.scan(ctx, tree)
			return err
		})
	}
	if err := scans.Wait(); err != nil {
		return nil, err
	}
	m.settle(drafts, branch)
	for _, d := range drafts {
		if err := m.findRoots(ctx, d); err != nil {
			return nil, err
		}
	}
	for _, was := range drafts[1:] {
		drafts[0].keepDamaged(was.roots)
	}
	names := nameRoots(drafts)
	for _, d := range drafts {
		d.addTargets(names)
	}
	if drafts[0].Spec.Targets == nil {
		return nil, fault.New(fault.InvalidTarget, "%s holds no kustomization, no chart and no object of Flux or Argo CD; for plain manifests, write a target with `plain: true`", m.Name)
	}
	return drafts, nil
}

var notInNames = regexp.MustCompile(`[^a-z0-9]+`)

// label makes a DNS label of any text, which may come out empty.
func label(text string) string {
	text = notInNames.ReplaceAllString(strings.ToLower(text), "-")
	return strings.Trim(text[:min(len(text), 63)], "-")
}

func (m Maker) blank(tree *source.Snapshot) *Draft {
	d := &Draft{APIVersion: v1alpha1.GroupVersion.String(), Kind: v1alpha1.Kind, tree: tree}
	d.Metadata.Name, d.Spec.Checks.Secrets = cmp.Or(label(m.Name), "fleet"), v1alpha1.SecretsOmit
	return d
}

func (m Maker) scan(ctx context.Context, tree *source.Snapshot) (*worker.Discovery, error) {
	// What the scan passes over, such as a link out of the repository, does not fail it.
	recorder := (&trace.Origin{Source: tree}).NewRecorder(ctx, nil)
	result, err := m.Builder.Pool.NewRunQueue("").Build(ctx, worker.Job{Kind: worker.Discover, Limits: m.Builder.Limits}, recorder)
	return result.Discovery, err
}

// settle gives all the drafts the same source and build settings. These are part of every build's key, so they come before any trial.
func (m Maker) settle(drafts []*Draft, branch string) {
	var mentions []worker.Mention
	unrestricted := false
	for _, d := range drafts {
		mentions = append(mentions, d.found.Mentions...)
		// Flux lets every build read any file.
		onlyFlux := d.found.Candidates != nil && !slices.ContainsFunc(d.found.Candidates, func(c worker.Candidate) bool { return c.Target.Flux == nil })
		unrestricted = unrestricted || d.found.ReadsOutside && !onlyFlux
	}
	for _, d := range drafts {
		synced := d.setSource(m.Origin, mentions)
		if d.setBranch(branch, synced, m.Branches); unrestricted {
			d.Spec.Build.LoadRestrictor = v1alpha1.LoadRestrictorNone
			d.note("A kustomization reads files outside its directory, so build.loadRestrictor is None.")
		}
	}
}

func (d *Draft) note(format string, args ...any) {
	d.Notes = append(d.Notes, fmt.Sprintf(format, args...))
}

func (d *Draft) doubt(format string, args ...any) {
	d.Doubts = append(d.Doubts, fmt.Sprintf(format, args...))
}

// Text is the plan as a file.
func (d *Draft) Text() ([]byte, error) {
	root, err := yamltext.FromValue(d)
	if err != nil {
		return nil, err
	}
	return yamltext.Emit(root, yamltext.EmitOptions{})
}

// Resolve reads the draft as any command would read its file.
func (d *Draft) Resolve(ctx context.Context) (*plan.Bundle, *v1alpha1.RenderPlan, *plan.Plan, error) {
	text, err := d.Text()
	if err != nil {
		return nil, nil, nil, err
	}
	bundle := plan.NewBundle("")
	if err := bundle.Add("the repository's plan", text); err != nil {
		return nil, nil, nil, err
	}
	object, inputs, err := bundle.Plan("")
	if err != nil {
		return nil, nil, nil, err
	}
	p, err := plan.Resolve(ctx, object, inputs, plan.Use{Render: true, User: true})
	return bundle, object, p, err
}

// Render builds what it can of a draft without any remote. With postpone, the charts that need one are deferred and do not fail.
func (m Maker) Render(ctx context.Context, d *Draft, postpone bool) (*fleet.Render, error) {
	_, _, p, err := d.Resolve(ctx)
	if err != nil {
		return nil, err
	}
	compiled, err := fleet.Compile(p)
	if err != nil {
		return nil, err
	}
	in := fleet.Input{Tree: d.tree, Remotes: m.Offline, DefaultBranch: m.Branches.Default, Memory: m.Memory, NoCache: m.NoCache}
	if d.Spec.Source.Ref == nil {
		in.DefaultBranch = cmp.Or(m.Branches.Default, m.Branches.Current)
	}
	if postpone {
		in.Postpone = func(string, string) bool { return true }
	}
	return m.Builder.Render(ctx, compiled, in)
}
