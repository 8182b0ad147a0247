package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"renderplan.dev/renderplan/internal/base/phrase"
	"renderplan.dev/renderplan/internal/change/review"
	"renderplan.dev/renderplan/internal/change/twins"
	"renderplan.dev/renderplan/internal/engine"
	"renderplan.dev/renderplan/internal/fleet"
	"renderplan.dev/renderplan/internal/manifest/finding"
)

func imagesCommand() *cobra.Command {
	var f diffFlags
	cmd := &cobra.Command{
		Use:   "images [-f PLAN] [--base REF]",
		Short: "List the images that a render runs, or that a change brings in",
		Long: `images renders a plan, and prints each image on a line of its own, with the
objects that run it on indented lines. With --base, it prints only the images that
the working tree's changed objects bring into a cluster.

Targets that could not be rendered are named on standard error. If one of them
failed, the list is incomplete, and the exit status is 2.`,
		Example: `  renderplan images -f plan.yaml --source .
  renderplan images -f plan.yaml --base origin/main | grep -v '^ ' | xargs -rn1 docker pull`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			preview, err := f.report(cmd)
			if err != nil {
				return err
			}
			list, _, err := review.Images(preview.Delta)
			if err != nil {
				return err
			}
			gaps := slices.DeleteFunc(append([]finding.Gap{}, preview.Context.Gaps...), func(g finding.Gap) bool { return f.base != "" && !g.Touched })
			if f.format == "json" {
				err = review.EncodeJSON(cmd.OutOrStdout(), imagesReport{list, gaps})
			} else {
				err = errors.Join(review.WriteImages(cmd.OutOrStdout(), list), review.WriteFindings(cmd.ErrOrStderr(), nil, gaps, inColour(cmd.ErrOrStderr())))
			}
			if len(list) == 0 && f.base != "" && len(gaps) == 0 {
				say(cmd.ErrOrStderr(), "The change brings in no image.")
			}
			return errors.Join(err, incomplete(gaps))
		},
	}
	cmd.Flags().StringVar(&f.base, "base", "", "list only what the working tree brings in against its merge base with this branch, tag or commit")
	f.addReportFlags(cmd, "list")
	return cmd
}

// imagesReport is the output of `images --format json`, and part of the public contract.
type imagesReport struct {
	Images []review.Image `json:"images"`
	Gaps   []finding.Gap  `json:"gaps"`
}

func compareCommand() *cobra.Command {
	f := diffFlags{secrets: true}
	cmd := &cobra.Command{
		Use:   "compare [-f PLAN] A B",
		Short: "Show what differs between two clusters, applications or directories of one render",
		Long: `compare renders a plan, pairs the objects of A with those of B, and lists what only
one of them has, and the images and values that differ. A and B each name a cluster,
an output directory, or an Application or a Kustomization by its name or its path.

Version labels, checksums, corresponding namespaces and values that differ only in the names of A and B are
counted as routine. It never shows a Secret's values.

Exit status: 0 if all differences are routine, 1 if others are or may be there,
and 2 if a target of A or B fails.`,
		Example: `  renderplan compare -f plan.yaml --source . staging prod
  renderplan compare apps/cart/staging apps/cart/prod`,
		Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			preview, err := f.report(cmd)
			if err != nil {
				return err
			}
			sides, err := twins.Pair(preview.Delta.Changes, preview.Context.Gaps, fleet.CatalogOf(preview.Render).Named, args[0], args[1])
			if err != nil {
				return err
			}
			contrast, err := review.NewContrast(sides, preview.Context)
			if err != nil {
				return err
			}
			if f.format == "json" {
				err = contrast.JSON(cmd.OutOrStdout())
			} else {
				err = contrast.Text(cmd.OutOrStdout(), inColour(cmd.OutOrStdout()))
			}
			if failed := incomplete(sides.Gaps); failed != nil {
				return errors.Join(err, fmt.Errorf("%w\nEach may belong to %s or %s, or lead to what does. A plan can skip them", failed, sides.A, sides.B))
			}
			if err == nil && contrast.Differs() {
				return errDifferent
			}
			return err
		},
	}
	f.addReportFlags(cmd, "compare")
	return cmd
}

var reportFormats = []string{"text", "json"}

// addReportFlags is for a command that reports on a render in text or JSON, and prints no warnings.
func (f *diffFlags) addReportFlags(cmd *cobra.Command, verb string) {
	f.noOrigins, f.quiet = true, true
	addSourceFlag(cmd, &f.source)
	addTargetFlag(cmd, &f.targets, verb+" only")
	cmd.Flags().StringVar(&f.format, "format", "text", "text or json")
	_ = cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(reportFormats, cobra.ShellCompDirectiveNoFileComp))
	f.planFlags.add(cmd)
}

// report returns the change from the merge base, or else from nothing.
func (f *diffFlags) report(cmd *cobra.Command) (engine.Preview, error) {
	if !slices.Contains(reportFormats, f.format) {
		return engine.Preview{}, errors.New("--format is text or json")
	}
	return f.judge(cmd)
}

// incomplete is the error of a report that lacks targets which failed.
func incomplete(gaps []finding.Gap) error {
	var failed []string
	for _, g := range gaps {
		if g.Reason == finding.Failed {
			failed = append(failed, g.Target)
		}
	}
	if len(failed) == 0 {
		return nil
	}
	return fmt.Errorf("this is incomplete, since %s did not build: %s", phrase.Count(len(failed), "target"), phrase.List(failed, 5))
}

func inColour(w io.Writer) bool { return isTerminal(w) && os.Getenv("NO_COLOR") == "" }
