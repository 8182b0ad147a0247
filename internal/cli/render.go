package cli

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"renderplan.dev/renderplan/internal/base/phrase"
	"renderplan.dev/renderplan/internal/change/layout"
	"renderplan.dev/renderplan/internal/engine"
	"renderplan.dev/renderplan/internal/fleet"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/plan"
)

type renderFlags struct {
	planFlags
	source, output, restrictor string
	keepIntegerKeys, explain   bool
	targets                    []string
}

func renderCommand() *cobra.Command {
	var f renderFlags
	cmd := &cobra.Command{
		Use:   "render [DIR | -f PLAN]",
		Short: "Print a kustomization's or a plan's manifests",
		Long: `With DIR, render builds one kustomization as "kustomize build" does, but in the
source's comments, quoting and order. There is no plan, and there are no checks.

With -f, it renders all of a plan's targets, to standard output or as files. It
reads no published output, so it skips change filters.

With neither, it renders the repository around the current directory, with the
plan that init would print.`,
		Example: `  renderplan render overlays/prod
  renderplan render -f plan.yaml --source . -o rendered
  renderplan render -f plan.yaml --source . --explain`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case len(args) == 1 && len(f.files) > 0:
				return errors.New("give a directory or -f, not both; a plan's working tree is --source DIR")
			case len(args) == 1:
				return f.renderDir(cmd, args[0])
			default:
				return f.renderPlan(cmd)
			}
		},
	}
	addSourceFlag(cmd, &f.source)
	cmd.Flags().StringVarP(&f.output, "output", "o", "", "write the plan's files into this directory, and remove those of its last render that are gone")
	addTargetFlag(cmd, &f.targets, "render only")
	cmd.Flags().BoolVar(&f.explain, "explain", false, "list on standard error what each setter, replacement and filter matched")
	cmd.Flags().BoolVar(&f.keepIntegerKeys, "keep-integer-keys", false, "leave keys such as 8080 bare, which Flux cannot read")
	addRestrictorFlag(cmd, &f.restrictor)
	f.add(cmd)
	return cmd
}

var errRestrictorWithPlan = errors.New("--load-restrictor is for DIR; a plan has spec.build.loadRestrictor")

func addRestrictorFlag(cmd *cobra.Command, restrictor *string) {
	cmd.Flags().StringVar(restrictor, "load-restrictor", "RootOnly", "with DIR: RootOnly, or None to let a kustomization load files outside its directory")
}

// dirOptions checks the flags of a command that was given a directory in the place of a plan.
func dirOptions(cmd *cobra.Command, restrictor string, needPlan ...string) (unrestricted bool, err error) {
	for _, name := range needPlan {
		if cmd.Flags().Changed(name) {
			return false, fmt.Errorf("--%s needs a plan: name its file with -f", name)
		}
	}
	// The longer spellings are kustomize's.
	unrestricted, known := map[string]bool{
		"RootOnly": false, "LoadRestrictionsRootOnly": false, "None": true, "LoadRestrictionsNone": true,
	}[restrictor]
	if !known {
		return false, errors.New("--load-restrictor is RootOnly or None")
	}
	return unrestricted, nil
}

func (f *renderFlags) renderDir(cmd *cobra.Command, dir string) error {
	unrestricted, err := dirOptions(cmd, f.restrictor, "source", "output", "explain", "target", "plan", "namespace")
	if err != nil {
		return err
	}
	e := f.start(true)
	defer e.Close()
	_, stop := showProgress(cmd.ErrOrStderr())
	var objects []manifest.Rendered
	warnings, err := e.InspectDir(cmd.Context(), dir, fleet.DirOptions{KeepIntegerKeys: f.keepIntegerKeys, Unrestricted: unrestricted}, func(d engine.Directory) error {
		objects = d.Units[0].Objects
		return nil
	})
	stop()
	if warn(cmd.ErrOrStderr(), warnings); err != nil {
		return err
	}
	_, err = cmd.OutOrStdout().Write(layout.Stream(objects))
	return err
}

func (f *renderFlags) renderPlan(cmd *cobra.Command) error {
	if cmd.Flags().Changed("load-restrictor") {
		return errRestrictorWithPlan
	}
	patterns, err := parseTargets(f.targets)
	if err != nil {
		return err
	}
	var render *fleet.Render
	err = f.do(cmd, plan.Use{Render: true, FetchSource: f.source == ""}, func(j job) (report engine.Report, err error) {
		j.useTree(cmd, f.source)
		j.run.OutputDir, j.run.Explain, j.run.Targets = f.output, f.explain, patterns
		j.plan.Spec.Output.KeepIntegerKeys = j.plan.Spec.Output.KeepIntegerKeys || f.keepIntegerKeys
		render, report, err = j.engine.Render(cmd.Context(), j.plan, j.run)
		return report, err
	})
	if err != nil {
		return err
	}
	var objects []manifest.Rendered
	for u := range render.In(fleet.Built) {
		explain(cmd.ErrOrStderr(), u)
		objects = append(objects, u.Objects...)
	}
	if targets, _ := render.Count(fleet.Built); f.output != "" {
		say(cmd.ErrOrStderr(), "Wrote %s of %s to %s", phrase.Count(len(objects), "object"), phrase.Count(targets, "target"), f.output)
		return nil
	}
	_, err = cmd.OutOrStdout().Write(layout.Stream(objects))
	return err
}

func explain(w io.Writer, u fleet.Unit) {
	if len(u.Edits) > 0 {
		say(w, "target %s:", u.ID)
	}
	for _, edit := range u.Edits {
		say(w, "  %s: %s: %s -> %s", edit.Rule, edit.Location, edit.Old, edit.New)
	}
}
