package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"renderplan.dev/renderplan/internal/base/glob"
)

func addTargetFlag(cmd *cobra.Command, targets *[]string, verb string) {
	cmd.Flags().StringArrayVar(targets, "target", nil, verb+" this cluster or output directory, or the targets with this name or source path; a glob; repeats")
}

func parseTargets(texts []string) (patterns []glob.Pattern, err error) {
	patterns = make([]glob.Pattern, len(texts))
	for i, text := range texts {
		if patterns[i], err = glob.Parse(text); err != nil {
			return nil, fmt.Errorf("--target %q %w", text, err)
		}
	}
	return patterns, nil
}
