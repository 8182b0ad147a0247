package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/internal/base/egress"
	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/glob"
	"renderplan.dev/renderplan/internal/base/phrase"
	"renderplan.dev/renderplan/internal/change/review"
	"renderplan.dev/renderplan/internal/draft"
	"renderplan.dev/renderplan/internal/engine"
	"renderplan.dev/renderplan/internal/fleet"
	"renderplan.dev/renderplan/internal/live"
	"renderplan.dev/renderplan/internal/manifest/finding"
	"renderplan.dev/renderplan/internal/plan"
)

// clusterFlags are on the commands that can ask a cluster.
type clusterFlags struct {
	// asks is the value of the flag that turns that on.
	asks                bool
	flag                string
	kubeconfig, context string
}

func (f *clusterFlags) add(cmd *cobra.Command, flag, usage string) {
	f.flag = flag
	cmd.Flags().BoolVar(&f.asks, flag, false, usage)
	cmd.Flags().StringVar(&f.kubeconfig, "kubeconfig", "", "kubeconfig for --"+flag+" (default: that of kubectl)")
	cmd.Flags().StringVar(&f.context, "context", "", "context of the kubeconfig (default: the current one)")
}

// connect returns nil unless the user wants the cluster asked.
func (f *clusterFlags) connect(allowedHosts []string) (*live.Cluster, error) {
	switch {
	case f.asks:
		return live.Connect(f.kubeconfig, f.context, egress.Policy{AllowedHosts: allowedHosts})
	case f.kubeconfig+f.context != "":
		return nil, errors.New("--kubeconfig and --context need --" + f.flag)
	default:
		return nil, nil
	}
}

func (f *diffFlags) compareLive(cmd *cobra.Command, cluster *live.Cluster, patterns []glob.Pattern) (preview engine.Preview, err error) {
	err = f.do(cmd, plan.Use{Render: true, FetchSource: f.source == ""}, func(j job) (engine.Report, error) {
		j.useTree(cmd, f.source)
		// Nothing is published, and a Secret that was left out would seem to be pruned.
		j.plan.Spec.Checks.Secrets = v1alpha1.SecretsAllow
		return j.engine.Inspect(cmd.Context(), j.plan, j.run, func(ctx context.Context, _ *fleet.Builder, r *fleet.Render) error {
			patterns, err := fleet.CatalogOf(r).Resolve(patterns)
			if err != nil {
				return err
			}
			result, err := cluster.Compare(ctx, j.plan, r.Units, func(u fleet.Unit) bool { return u.Matches(patterns) }, f.options.Limits)
			if err != nil {
				return err
			}
			preview.Delta, preview.Failure = result.Delta, fleet.Failures(r.Only(patterns).Units)
			preview.Context = review.Context{Plan: j.plan.ID(), Ignore: j.plan.Ignore, Findings: result.Findings, Gaps: result.Gaps}
			if preview.Failure == nil && finding.Fails(result.Findings) {
				preview.Failure = fault.New(fault.SchemaViolation, "the cluster would refuse the render")
			}
			say(cmd.ErrOrStderr(), "Context %s: %s dry-run, %s not compared.", cluster.Context, phrase.Count(result.Compared, "object"), phrase.Count(len(result.Gaps), "target"))
			if result.Moving > 0 {
				say(cmd.ErrOrStderr(), "A move would repoint %s. Each was compared with the source that the tree gives it.", phrase.Count(result.Moving, "object"))
			}
			return nil
		})
	})
	return preview, err
}

// fillFrom makes the draft a plan for one cluster.
func fillFrom(ctx context.Context, cluster *live.Cluster, maker draft.Maker, d *draft.Draft) error {
	survey, err := cluster.Survey(ctx)
	if err != nil {
		return err
	}
	render, err := maker.Render(ctx, d, true)
	if err != nil {
		return err
	}
	d.Notes = append(d.Notes, survey.Fill(live.Draft{Source: &d.Spec.Source, Targets: &d.Spec.Targets, Build: &d.Spec.Build, Units: render.Units})...)
	return nil
}
