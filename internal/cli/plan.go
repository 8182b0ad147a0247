package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/engine"
	"renderplan.dev/renderplan/internal/git/local"
	"renderplan.dev/renderplan/internal/plan"
	"renderplan.dev/renderplan/internal/source"
)

// planFlags are on every command that takes a plan.
type planFlags struct {
	engineFlags
	// texts are the contents of files, once a plan is loaded.
	texts [][]byte

	// quiet is set for a command that prints the warnings itself, as findings.
	quiet bool

	files     []string
	namespace string
	name      string
	// bundle has the files, once a plan is loaded.
	bundle *plan.Bundle
	// earlier is the merge base that a drafted plan is to be compared with, and the ref that gave it.
	earlier struct {
		tree *source.Snapshot
		ref  string
	}
}

func (f *planFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringArrayVarP(&f.files, "filename", "f", nil, "file with the plan, or with Secrets and ConfigMaps that it names; repeats; - is standard input")
	flags.StringVarP(&f.namespace, "namespace", "n", "default", "namespace of the objects that have none")
	flags.StringVar(&f.name, "plan", "", "which plan to use, if the files hold several")
	f.engineFlags.add(cmd)
	_ = cmd.MarkFlagFilename("filename", "yaml", "yml", "json")
}

// A job is a plan and the engine to run it on.
type job struct {
	engine *engine.Engine
	plan   *plan.Plan
	run    engine.Run
	object *v1alpha1.RenderPlan
	// earlier is the drafted plan of the merge base, if that differs.
	earlier *plan.Plan
}

// useTree makes the run render the working tree in dir, if that is not empty, in the place of the plan's source.
func (j *job) useTree(cmd *cobra.Command, dir string) {
	if j.run.SourceDir = cmp.Or(dir, j.run.SourceDir); dir == "" || !slices.ContainsFunc(j.plan.Targets, plan.Target.Follows) {
		return
	}
	// A directory that is no checkout has no branches.
	if repo, err := local.Open(cmd.Context(), dir); err == nil {
		j.run.Branches = repo.Branches(cmd.Context(), "")
	}
}

// do loads the plan, or drafts one, and calls run, with a progress display. It prints the report's warnings.
func (f *planFlags) do(cmd *cobra.Command, use plan.Use, run func(job) (engine.Report, error)) error {
	// A command that can work on a working tree can do without a plan.
	drafted := len(f.files) == 0
	if drafted && (cmd.Flags().Lookup("source") == nil || use.ReadOutput) {
		return fault.New(fault.InvalidPlan, "name the plan's file with -f")
	}
	e := f.start(true)
	defer e.Close()
	e.Prepare()

	j := job{engine: e, run: engine.Run{NoCache: f.noCache}}
	use.User = true
	var err error
	if drafted {
		err = f.loadDraft(cmd, &j)
	} else {
		j.object, j.plan, err = f.load(cmd, use)
	}
	if err != nil {
		return err
	}
	var stop func()
	j.run.Progress, stop = showProgress(cmd.ErrOrStderr())
	report, err := run(j)
	stop()
	if !f.quiet {
		warn(cmd.ErrOrStderr(), report.Warnings)
	}
	// A publication is expected to leave the working tree aside, until it fails for it.
	if use.FetchSource && !drafted && report.SourceRevision != "" && (!use.WriteOutput || fault.ReasonOf(err) == fault.BuildFailed) {
		f.noteUnpushed(cmd, j.plan, report.SourceRevision)
	}
	if err != nil && len(report.Unfetched) > 0 {
		err = fmt.Errorf("%w\n%s", err, howToSkip(report.Unfetched))
	}
	if fault.ReasonOf(err) == fault.AuthenticationFailed && len(j.plan.Unsupplied) > 0 {
		return fmt.Errorf("%w\nThe files of -f have no Secret %s in the namespace %s, so your own credentials were tried",
			err, strings.Join(j.plan.Unsupplied, ", "), j.plan.Namespace)
	}
	return err
}

func (f *planFlags) load(cmd *cobra.Command, use plan.Use) (*v1alpha1.RenderPlan, *plan.Plan, error) {
	bundle := plan.NewBundle(f.namespace)
	for _, name := range f.files {
		var text []byte
		var err error
		if name == "-" {
			name = "standard input"
			text, err = io.ReadAll(cmd.InOrStdin())
		} else {
			text, err = os.ReadFile(name)
		}
		if f.texts = append(f.texts, text); err == nil {
			err = bundle.Add(name, text)
		}
		if err != nil {
			return nil, nil, fault.Default(fault.InvalidPlan, err)
		}
	}
	f.bundle = bundle
	object, inputs, err := bundle.Plan(f.name)
	if err != nil {
		return nil, nil, err
	}
	p, err := plan.Resolve(cmd.Context(), object, inputs, use)
	return object, p, err
}

func addSourceFlag(cmd *cobra.Command, dir *string) {
	cmd.Flags().StringVar(dir, "source", "", "render this working tree in the place of spec.source")
	_ = cmd.MarkFlagDirname("source")
}
