package cli

import (
	"github.com/spf13/cobra"

	"renderplan.dev/renderplan/controllers"
)

func controllerCommand() *cobra.Command {
	var f engineFlags
	var options controllers.Options
	cmd := &cobra.Command{
		Use:   "controller",
		Short: "Run the operator",
		Long: `controller watches RenderPlans and publishes each one at its interval, and at once
when it, a Secret or a ConfigMap that it names changes.`,
		Example: `  renderplan controller --kubeconfig ~/.kube/config
  renderplan controller --leader-elect --cache-dir /cache --allowed-hosts git.example.com`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			e, err := f.start(false)
			if err != nil {
				return err
			}
			defer e.Close() //nolint:errcheck // The cache is all that it could fail on.
			return controllers.Run(cmd.Context(), options, e)
		},
	}
	cmd.Flags().SortFlags = false
	options.AddFlags(cmd.Flags())
	f.add(cmd.Flags())
	return cmd
}
