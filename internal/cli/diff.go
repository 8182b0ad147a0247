package cli

import (
	"errors"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"renderplan.dev/renderplan/internal/change/review"
	"renderplan.dev/renderplan/internal/engine"
	"renderplan.dev/renderplan/internal/plan"
)

func diffCommand() *cobra.Command {
	var f planFlags
	var source, format string
	formats := []string{"text", "summary", "markdown", "json"}
	cmd := &cobra.Command{
		Use:   "diff -f PLAN",
		Short: "Show what publish would change",
		Long: `diff renders a plan and compares the result with what is published. It writes
nothing, and never shows a Secret's values. It exits with 1 if anything differs.`,
		Example: `  renderplan diff -f plan.yaml
  renderplan diff -f plan.yaml --source . --format markdown > comment.md`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !slices.Contains(formats, format) {
				return errors.New("--format is text, summary, markdown or json")
			}
			var preview engine.Preview
			err := f.do(cmd, plan.Use{Render: true, FetchSource: source == "", ReadOutput: true}, func(j job) (_ engine.Report, err error) {
				j.run.SourceDir = source
				preview, err = j.engine.Diff(cmd.Context(), j.plan, j.run)
				return preview.Report, err
			})
			if err != nil {
				return err
			}
			switch w := cmd.OutOrStdout(); format {
			case "markdown":
				err = review.Markdown(w, preview.Delta, preview.Context)
			case "json":
				err = review.JSON(w, preview.Delta, preview.Context)
			case "summary":
				err = review.Listing(w, preview.Delta, preview.Context, isTerminal(w) && os.Getenv("NO_COLOR") == "")
			default:
				err = review.Text(w, preview.Delta, preview.Context, isTerminal(w) && os.Getenv("NO_COLOR") == "")
			}
			if err == nil && len(preview.Delta.Files) > 0 {
				return errDifferent
			}
			return err
		},
	}
	addSourceFlag(cmd, &source)
	cmd.Flags().StringVar(&format, "format", "text", "text, summary, markdown or json")
	_ = cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp))
	f.add(cmd)
	return cmd
}
