package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/spf13/cobra"

	"renderplan.dev/renderplan/internal/base/glob"
	"renderplan.dev/renderplan/internal/change/review"
	"renderplan.dev/renderplan/internal/engine"
	"renderplan.dev/renderplan/internal/fleet"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/fieldpath"
	"renderplan.dev/renderplan/internal/manifest/origin"
	"renderplan.dev/renderplan/internal/plan"
)

type blameFlags struct {
	planFlags
	source, format, restrictor string
	targets                    []string
}

func blameCommand() *cobra.Command {
	var f blameFlags
	formats := []string{"text", "json"}
	cmd := &cobra.Command{
		Use:   "blame [DIR | -f PLAN] KIND/NAME [FIELD]",
		Short: "Show which line of the source set each field of an object",
		Long: `blame prints a rendered object with, before each field, the path and line that
last set it. With FIELD, it prints every step that set that field, newest first.

KIND/NAME may be KIND/NAMESPACE/NAME, and each part may be a glob. A name from
before a prefix, suffix or hash is found too. blame never shows a Secret's values.

Without DIR and -f, it looks in the repository around the current directory.`,
		Example: `  renderplan blame overlays/prod deployment/cart
  renderplan blame overlays/prod deployment/cart 'spec.template.spec.containers.*.image'
  renderplan blame -f plan.yaml --source . --target overlays/prod configmap/settings --format json`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if !slices.Contains(formats, f.format) {
				return errors.New("--format is text or json")
			}
			return f.blame(cmd, args)
		},
	}
	addSourceFlag(cmd, &f.source)
	addTargetFlag(cmd, &f.targets, "look only in")
	cmd.Flags().StringVar(&f.format, "format", "text", "text or json")
	_ = cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp))
	addRestrictorFlag(cmd, &f.restrictor)
	f.add(cmd)
	return cmd
}

func (f *blameFlags) blame(cmd *cobra.Command, args []string) error {
	var dir string
	if len(f.files) == 0 && startsWithDirectory(args) {
		dir, args = args[0], args[1:]
	}
	if len(args) < 1 || len(args) > 2 {
		return errors.New("give KIND/NAME, after any directory, and optionally a field")
	}
	q, err := parseQuery(args[0], f.targets)
	if err != nil {
		return err
	}
	if len(args) == 2 {
		if q.field, err = fieldpath.Parse(args[1]); err != nil {
			return fmt.Errorf("the field %s: %w", args[1], err)
		}
	}
	field := q.field
	var objects []origin.Object
	if dir != "" {
		objects, err = f.blameDir(cmd, dir, q)
	} else {
		objects, err = f.blamePlan(cmd, q)
	}
	if err != nil {
		return err
	}
	var blames []*review.Blame
	for _, o := range objects {
		b, err := review.NewBlame(o, f.options.Limits)
		if err != nil {
			return err
		}
		if len(field) == 0 || len(b.Fields(field)) > 0 {
			blames = append(blames, b)
		}
	}
	switch w := cmd.OutOrStdout(); {
	case len(blames) == 0:
		return fmt.Errorf("%s has no field %s; leave the field out to see the whole object", args[0], field)
	case f.format == "json":
		return review.BlameJSON(w, blames, field)
	case len(field) > 0:
		return review.BlameHistory(w, blames, field)
	default:
		return review.BlameText(w, blames)
	}
}

// startsWithDirectory tells DIR KIND/NAME from KIND/NAME FIELD. The key of a field may hold a slash too.
func startsWithDirectory(args []string) bool {
	if len(args) == 0 || len(args) > 2 {
		return len(args) > 2
	}
	_, err := os.Stat(args[0])
	if len(args) == 1 {
		return err == nil && strings.Count(args[0], "/") != 1
	}
	kind, _, isObject := strings.Cut(args[1], "/")
	return err == nil || isObject && !strings.ContainsAny(kind, ".[")
}

func (f *blameFlags) blameDir(cmd *cobra.Command, dir string, q query) (objects []origin.Object, _ error) {
	unrestricted, err := dirOptions(cmd, f.restrictor, "source", "target", "plan", "namespace")
	if err != nil {
		return nil, err
	}
	e := f.start(true)
	defer e.Close()
	_, stop := showProgress(cmd.ErrOrStderr())
	warnings, err := e.InspectDir(cmd.Context(), dir, fleet.DirOptions{Unrestricted: unrestricted}, func(d engine.Directory) (err error) {
		objects, err = q.trace(cmd.Context(), d.Builder, d.Render)
		for i := range objects {
			if objects[i].Target, objects[i].Path = "", ""; d.Rooted {
				objects[i].EachOrigin(fromWorkingDirectory)
			}
		}
		return err
	})
	stop()
	warn(cmd.ErrOrStderr(), warnings)
	return objects, err
}

// fromWorkingDirectory rewrites a path that starts at the machine's root, as one outside any repository does.
func fromWorkingDirectory(o *origin.Origin) {
	if o.Remote != "" || o.File == "" {
		return
	}
	o.File = filepath.FromSlash("/" + o.File)
	if dir, err := os.Getwd(); err == nil {
		if relative, err := filepath.Rel(dir, o.File); err == nil && filepath.IsLocal(relative) {
			o.File = filepath.ToSlash(relative)
		}
	}
}

func (f *blameFlags) blamePlan(cmd *cobra.Command, q query) (objects []origin.Object, err error) {
	if cmd.Flags().Changed("load-restrictor") {
		return nil, errRestrictorWithPlan
	}
	err = f.do(cmd, plan.Use{Render: true, FetchSource: f.source == ""}, func(j job) (report engine.Report, err error) {
		j.useTree(cmd, f.source)
		j.run.Targets, f.quiet = q.targets, true
		report, err = j.engine.Inspect(cmd.Context(), j.plan, j.run, func(ctx context.Context, b *fleet.Builder, r *fleet.Render) (err error) {
			objects, err = q.trace(ctx, b, r)
			return err
		})
		for _, o := range objects {
			o.EachOrigin(func(step *origin.Origin) {
				if step.PlanField != "" {
					step.Location = f.bundle.Locate(j.plan, step.PlanField)
				}
			})
		}
		return report, err
	})
	return objects, err
}

// shortKinds are kubectl's short names for the kinds that people ask about most.
var shortKinds = map[string]string{
	"app": "application", "appset": "applicationset", "cj": "cronjob", "cm": "configmap", "crd": "customresourcedefinition", "deploy": "deployment",
	"ds": "daemonset", "hpa": "horizontalpodautoscaler", "hr": "helmrelease", "ing": "ingress", "ks": "kustomization", "netpol": "networkpolicy",
	"ns": "namespace", "pdb": "poddisruptionbudget", "po": "pod", "pv": "persistentvolume", "pvc": "persistentvolumeclaim", "sa": "serviceaccount",
	"sc": "storageclass", "sts": "statefulset", "svc": "service",
}

// A query names objects. Each part is a glob.
type query struct {
	text                  string
	kind, namespace, name string
	targets               []glob.Pattern
	field                 fieldpath.Path
}

func parseQuery(text string, targets []string) (query, error) {
	q := query{text: text, namespace: "*"}
	parts := strings.Split(text, "/")
	if len(parts) == 3 {
		q.namespace = parts[1]
	}
	q.kind, q.name = strings.ToLower(parts[0]), parts[len(parts)-1]
	if _, err := path.Match(text, ""); err != nil || len(parts) < 2 || len(parts) > 3 || q.kind == "" || q.name == "" {
		return q, fmt.Errorf("%q is not KIND/NAME or KIND/NAMESPACE/NAME, such as deployment/cart", text)
	}
	var err error
	q.targets, err = parseTargets(targets)
	return q, err
}

// trace returns the chosen objects with their fields. A target that fails matters only if there is none.
func (q query) trace(ctx context.Context, b *fleet.Builder, r *fleet.Render) ([]origin.Object, error) {
	objects, err := q.choose(r.Objects())
	if err != nil {
		return nil, errors.Join(err, r.Err())
	}
	for i := 0; i < len(objects) && len(q.field) > 0; i++ {
		objects[i].Focus = origin.Matching(objects[i].Text, q.field, b.Limits)
	}
	return objects, b.Trace(ctx, r, objects)
}

// choose returns the objects that have the name, or else had it earlier in their build.
func (q query) choose(all []origin.Object) ([]origin.Object, error) {
	if len(all) == 0 && len(q.targets) > 0 {
		return nil, errors.New("--target matches no target that has an object")
	}
	named := map[string]bool{}
	for _, o := range all {
		named[path.Dir(o.Path)] = named[path.Dir(o.Path)] || q.matches(o.ID, o.ID.Name)
	}
	var chosen []origin.Object
	for _, o := range all {
		renamed := slices.ContainsFunc(o.Previous, func(earlier manifest.Name) bool { return q.matches(o.ID, earlier.Name) })
		if q.matches(o.ID, o.ID.Name) || renamed && !named[path.Dir(o.Path)] {
			chosen = append(chosen, o)
		}
	}
	if len(chosen) == 0 {
		return nil, fmt.Errorf("no rendered object is %s%s", q.text, q.nearest(all))
	}
	return chosen, nil
}

func (q query) matches(id manifest.ID, name string) bool {
	// parseQuery has checked the patterns. A lone * takes a name with a slash too.
	like := func(pattern, text string) bool {
		matches, _ := path.Match(pattern, text)
		return matches || pattern == "*"
	}
	kind := strings.ToLower(id.Kind)
	return (like(q.kind, kind) || like(q.kind, kind+"."+id.Group) || shortKinds[q.kind] == kind) && like(q.namespace, id.Namespace) && like(q.name, name)
}

// nearest suggests the objects whose kinds and names are closest to the query's.
func (q query) nearest(all []origin.Object) string {
	distances := map[string]int{}
	var names []string
	for _, o := range all {
		name := path.Join(o.ID.Kind, o.ID.Namespace, o.ID.Name)
		distances[name] = levenshtein.ComputeDistance(q.kind+"/"+q.name, strings.ToLower(o.ID.Kind)+"/"+o.ID.WithoutHash().Name)
		names = append(names, name)
	}
	if len(names) == 0 {
		return ""
	}
	slices.SortFunc(names, func(a, b string) int { return cmp.Or(distances[a]-distances[b], cmp.Compare(a, b)) })
	names = slices.Compact(names)
	return "; the nearest are " + strings.Join(names[:min(3, len(names))], ", ")
}
