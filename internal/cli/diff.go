package cli

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/change/delta"
	"renderplan.dev/renderplan/internal/change/review"
	"renderplan.dev/renderplan/internal/engine"
	"renderplan.dev/renderplan/internal/plan"
)

type diffFlags struct {
	planFlags
	originFlags
	cluster                          clusterFlags
	source, base, format, restrictor string
	htmlFile, jsonFile               string
	targets                          []string
	// secrets is set for a command that compares Secrets within one render.
	secrets bool
}

var errEmptyBase = errors.New("--base is empty; name a branch, a tag or a commit")

var diffFormats = []string{"text", "summary", "markdown", "html", "json"}

func diffCommand() *cobra.Command {
	var f diffFlags
	cmd := &cobra.Command{
		Use:   "diff [-f PLAN] [--base REF] [DIR...]",
		Short: "Show what publish, or a change to the source, would change",
		Long: `With no arguments, diff finds the clusters of the repository around the current
directory, and compares the working tree with its merge base with the default branch.

With -f, it renders a plan and compares the result with what is published.

With --base, it compares the working tree with its merge base with REF instead.
That needs no published output, and works on directories without a plan too.

With --live, the cluster of your kubeconfig dry-runs the render as Flux or Argo CD would
apply it. That shows what would change, be refused or be pruned there.

It writes nothing, and never shows a Secret's values. It goes on past a target that fails.

Exit status: 0 if nothing changes, 1 if something differs or the change touches a target that could
not be rendered, and 2 if it breaks a target, touches a broken one, or cannot be published.
A changed file that no build reads is named, and does not count.`,
		Example: `  renderplan diff
  renderplan diff --base main overlays/*
  renderplan diff --base origin/main -f plan.yaml --format markdown > comment.md
  renderplan diff --base origin/main -f plan.yaml --format html > change.html
  renderplan diff -f plan.yaml --source . --target 'overlays/prod*'`,
		RunE: func(cmd *cobra.Command, dirs []string) error {
			if err := cmp.Or(f.check(cmd, dirs), f.originFlags.check()); err != nil {
				return err
			}
			// These formats have the new warnings, and count the others.
			f.quiet = f.format == "text" || f.format == "summary"
			preview, err := f.compare(cmd, dirs)
			if err != nil {
				return err
			}
			if standing := fault.Parts(preview.Standing); len(standing) == 1 {
				say(cmd.ErrOrStderr(), "note: this fails at the merge base too: %s", standing[0])
			} else if len(standing) > 1 {
				say(cmd.ErrOrStderr(), "note: %d things fail at the merge base too, which `renderplan check` lists. The first: %s", len(standing), standing[0])
			}
			if err = cmp.Or(f.print(cmd.OutOrStdout(), preview), writeFile(f.htmlFile, review.HTML, preview), writeFile(f.jsonFile, review.JSON, preview), preview.Failure); err == nil && preview.Differs() {
				return errDifferent
			}
			return err
		},
	}
	cmd.Flags().StringVar(&f.base, "base", "", "compare the working tree with its merge base with this branch, tag or commit")
	f.cluster.add(cmd, "live", "compare with the cluster of your kubeconfig, by dry runs")
	addSourceFlag(cmd, &f.source)
	addTargetFlag(cmd, &f.targets, "show only")
	cmd.Flags().StringVar(&f.format, "format", "text", "text, summary, markdown, html or json")
	_ = cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(diffFormats, cobra.ShellCompDirectiveNoFileComp))
	cmd.Flags().StringVar(&f.htmlFile, "html-file", "", "also write the format html to this file")
	cmd.Flags().StringVar(&f.jsonFile, "json-file", "", "also write the format json to this file")
	addRestrictorFlag(cmd, &f.restrictor)
	f.originFlags.add(cmd.Flags())
	f.planFlags.add(cmd)
	return cmd
}

func (f *diffFlags) check(cmd *cobra.Command, dirs []string) error {
	switch {
	case !slices.Contains(diffFormats, f.format):
		return errors.New("--format is text, summary, markdown, html or json")
	case cmd.Flags().Changed("base") && f.base == "":
		return errEmptyBase
	case f.cluster.asks && (f.base != "" || len(dirs) > 0):
		return errors.New("--live compares a plan with a cluster, and takes neither --base nor a directory")
	case len(dirs) > 0 && len(f.files) > 0:
		return errors.New("give directories or -f, not both; --target narrows a plan's diff")
	case len(dirs) > 0 && f.base == "":
		return errors.New("a directory has no published output to compare with: add --base REF")
	case len(dirs) > 0:
		return nil
	case cmd.Flags().Changed("load-restrictor"):
		return errRestrictorWithPlan
	default:
		return nil
	}
}

func (f *diffFlags) compare(cmd *cobra.Command, dirs []string) (preview engine.Preview, err error) {
	patterns, err := parseTargets(f.targets)
	if err != nil {
		return preview, err
	}
	cluster, err := f.cluster.connect(f.options.AllowedHosts)
	switch {
	case err != nil:
		return preview, err
	case cluster != nil:
		return f.compareLive(cmd, cluster, patterns)
	case len(dirs) > 0:
		return f.compareDirs(cmd, dirs, patterns)
	case f.base != "" || len(f.files) == 0:
		return f.compareWithBase(cmd, patterns)
	}
	err = f.do(cmd, plan.Use{Render: true, FetchSource: f.source == "", ReadOutput: true}, func(j job) (_ engine.Report, err error) {
		j.useTree(cmd, f.source)
		j.run.Edited = edited(cmd.Context(), f.source, cmp.Or(j.plan.Ref.Branch, j.run.Branches.Default))
		j.run.Targets, j.run.Origins = patterns, f.origins(cmd.Context(), f.source)
		preview, err = j.engine.Diff(cmd.Context(), j.plan, j.run)
		return preview.Report, err
	})
	return preview, err
}

func (f *diffFlags) print(w io.Writer, preview engine.Preview) error {
	colour := inColour(w)
	switch f.format {
	case "markdown":
		return review.Markdown(w, preview.Delta, preview.Context)
	case "html":
		return review.HTML(w, preview.Delta, preview.Context)
	case "json":
		return review.JSON(w, preview.Delta, preview.Context)
	case "summary":
		return review.Listing(w, preview.Delta, preview.Context, colour)
	default:
		return review.Text(w, preview.Delta, preview.Context, colour)
	}
}

// writeFile does nothing if the name is empty.
func writeFile(name string, format func(io.Writer, *delta.Delta, review.Context) error, preview engine.Preview) error {
	if name == "" {
		return nil
	}
	var text bytes.Buffer
	if err := format(&text, preview.Delta, preview.Context); err != nil {
		return err
	}
	return os.WriteFile(name, text.Bytes(), 0o666)
}
