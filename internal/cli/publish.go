package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/phrase"
	"renderplan.dev/renderplan/internal/engine"
	"renderplan.dev/renderplan/internal/plan"
)

func publishCommand() *cobra.Command {
	var f planFlags
	var asJSON bool
	var approve []string
	cmd := &cobra.Command{
		Use:   "publish -f PLAN",
		Short: "Render a plan and publish the result, as the controller does",
		Long: `publish makes one run of a plan: it fetches the source, rebuilds the targets whose
inputs changed, passes the checks, and commits or pushes if anything differs.

Where a Git or registry Secret is not named or not supplied, it uses your SSH
agent, Git credential helper and Docker config.`,
		Example: `  renderplan publish -f plan.yaml
  renderplan publish -f plan.yaml -f secrets.yaml --json
  kubectl get renderplan shop -o yaml | renderplan publish -f -`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var report engine.Report
			use := plan.Use{Render: true, FetchSource: true, ReadOutput: true, WriteOutput: true}
			err := f.do(cmd, use, func(j job) (_ engine.Report, err error) {
				if j.plan.Spec.Suspend {
					return report, fault.New(fault.InvalidPlan, "plan %s is suspended (spec.suspend), so nothing is published", j.plan.ID())
				}
				if !j.plan.HasOutput() {
					return report, plan.ErrNoOutput
				}
				j.run.Approve = cmp.Or(strings.Join(approve, ","), j.object.Annotations[v1alpha1.ApproveAnnotation])
				report, err = j.engine.Publish(cmd.Context(), j.plan, j.run)
				return report, err
			})
			if asJSON {
				return cmp.Or(err, printJSON(cmd.OutOrStdout(), publishedOf(report, err)))
			}
			if err == nil || report.Changed || report.Commit+report.OCIDigest != "" && len(report.Kept) > 0 {
				printPublished(cmd.OutOrStdout(), report)
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the result as one JSON object")
	cmd.Flags().StringSliceVar(&approve, "approve", nil, "let the held changes with these digests through, each once")
	f.add(cmd)
	return cmd
}

// published is the output of `publish --json`, and part of the public contract.
type published struct {
	SourceRevision string          `json:"sourceRevision"`
	Commit         string          `json:"commit"`
	PullRequest    string          `json:"pullRequest,omitempty"`
	OCIDigest      string          `json:"ociDigest,omitempty"`
	Changed        bool            `json:"changed"`
	Targets        int             `json:"targets"`
	Built          int             `json:"built"`
	Objects        int             `json:"objects"`
	HeldChanges    int             `json:"heldChanges"`
	Unfollowed     int             `json:"unfollowed"`
	Kept           []string        `json:"kept,omitempty"`
	Moves          []v1alpha1.Move `json:"moves,omitempty"`
	Warnings       []string        `json:"warnings"`
	Reason         fault.Reason    `json:"reason,omitempty"`
	Error          string          `json:"error,omitempty"`
}

func publishedOf(r engine.Report, err error) published {
	out := published{
		SourceRevision: r.SourceRevision, Commit: r.Commit, PullRequest: r.PullRequest, OCIDigest: r.OCIDigest, Changed: r.Changed,
		Targets: r.Targets, Built: r.Built, Objects: r.Objects, HeldChanges: r.Held, Unfollowed: r.Unfollowed, Kept: r.Kept, Moves: r.Moves,
		Warnings: append([]string{}, r.Warnings...),
	}
	if err != nil {
		out.Reason, out.Error, out.Moves = fault.ReasonOf(err), err.Error(), nil
	}
	return out
}

func printJSON(w io.Writer, result published) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(result)
}

func printPublished(w io.Writer, r engine.Report) {
	verb := "No change at"
	if r.Changed {
		verb = "Published"
	}
	built := fmt.Sprintf("%d built", r.Built)
	if r.Built == 0 {
		built = "all from the cache"
	}
	summary := fmt.Sprintf("%s %s: %s of %s, %s", verb, r.SourceRevision, phrase.Count(r.Objects, "object"), phrase.Count(r.Targets, "target"), built)
	if r.Held > 0 {
		summary += ", " + phrase.Count(r.Held, "change") + " frozen by change filters"
	}
	say(w, "%s", summary)
	for _, line := range [][2]string{{"commit", r.Commit}, {"pull request", r.PullRequest}, {"artifact", r.OCIDigest}} {
		if line[1] != "" {
			say(w, "  %s: %s", line[0], line[1])
		}
	}
	for _, move := range r.Moves {
		say(w, "To move %s to the output, edit %s:\n  %s\nTo move it back:\n  %s", move.Cluster, move.Root, move.ToOutput, move.ToSource)
	}
}
