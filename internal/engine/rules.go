package engine

import (
	"encoding/json"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/change/review"
	"renderplan.dev/renderplan/internal/check"
	"renderplan.dev/renderplan/internal/follow"
	"renderplan.dev/renderplan/internal/plan"
	"renderplan.dev/renderplan/internal/publish/oci"
	"renderplan.dev/renderplan/internal/source/remote"
	"renderplan.dev/renderplan/internal/transform/filter"
	"renderplan.dev/renderplan/internal/transform/replace"
	"renderplan.dev/renderplan/internal/worker"
)

// rules are the parts of a plan that the stages compile. Compiling them comes
// before anything else, so that a bad one stalls the plan with its field's path.
type rules struct {
	entries      []entryRules  // by index of spec.targets
	replacements replace.Rules // of the plan and of every entry
	filters      filter.Rules  // the plan's own, of both kinds
	template     *review.Template
}

type entryRules struct {
	settings      []byte       // a worker.Settings
	changeFilters filter.Rules // the plan's and the entry's
	filters       filter.Rules // the entry's own, of both kinds
}

func compile(p *plan.Plan) (*rules, error) {
	at := field.NewPath("spec")
	shared := worker.Edits{At: at.String(), Replacements: p.Spec.Replacements, FieldFilters: p.Spec.FieldFilters}
	compiled := &rules{}
	fieldFilters, changeFilters, err := compiled.add(shared, p.Spec.ChangeFilters)
	if err != nil {
		return nil, err
	}
	if _, err := check.CompileAllowed(p.Spec.Checks.AllowSecrets); err != nil {
		return nil, err
	}
	compiled.filters = slices.Concat(fieldFilters, changeFilters)
	for _, t := range p.Targets {
		own := worker.Edits{At: t.At.String(), Replacements: t.Spec.Replacements, FieldFilters: t.Spec.FieldFilters}
		ownFields, ownChanges, err := compiled.add(own, t.Spec.ChangeFilters)
		if err != nil {
			return nil, err
		}
		entry := settingsOf(p, t, shared, own)
		if entry.Follow != nil {
			if _, err := entry.Follow.Compile(t.At); err != nil {
				return nil, err
			}
		}
		settings, err := json.Marshal(entry)
		if err != nil {
			return nil, err
		}
		compiled.entries = append(compiled.entries, entryRules{
			settings: settings, changeFilters: slices.Concat(changeFilters, ownChanges), filters: slices.Concat(ownFields, ownChanges),
		})
	}
	return compiled, compiled.addOutput(p.Spec, at)
}

// add checks the edits at one place of the spec, and returns its filters.
func (r *rules) add(edits worker.Edits, changeFilters []v1alpha1.FieldFilter) (fields, changes filter.Rules, err error) {
	compiled, err := worker.Settings{Edits: []worker.Edits{edits}}.Compile()
	if err != nil {
		return nil, nil, err
	}
	r.replacements = append(r.replacements, compiled.Replacements...)
	changes, err = filter.Compile(changeFilters, field.NewPath(edits.At, "changeFilters"))
	return compiled.FieldFilters, changes, err
}

func (r *rules) addOutput(spec v1alpha1.RenderPlanSpec, at *field.Path) error {
	invalid := func(at *field.Path, err error) error { return fault.New(fault.InvalidPlan, "%s: %w", at, err) }
	var mirrored []string
	for _, granted := range spec.Build.Remotes {
		if granted.Mirror != "" {
			mirrored = append(mirrored, granted.Prefix)
		}
	}
	for i, granted := range spec.Build.Remotes {
		if err := remote.CheckPrefix(granted.Prefix); err != nil {
			return invalid(at.Child("build", "remotes").Index(i).Child("prefix"), err)
		}
		if err := remote.CheckMirror(granted.Mirror, mirrored); granted.Mirror != "" && err != nil {
			return invalid(at.Child("build", "remotes").Index(i).Child("mirror"), err)
		}
	}
	if out := spec.Output.OCI; out != nil {
		if err := oci.Validate(out.URL, out.Tags); err != nil {
			return invalid(at.Child("output", "oci"), err)
		}
	}
	if git := spec.Output.Git; git != nil && git.Commit.MessageTemplate != "" {
		var err error
		if r.template, err = review.ParseTemplate(git.Commit.MessageTemplate); err != nil {
			return invalid(at.Child("output", "git", "commit", "messageTemplate"), err)
		}
	}
	return nil
}

func settingsOf(p *plan.Plan, t plan.Target, edits ...worker.Edits) worker.Settings {
	settings := worker.Settings{
		Unrestricted: p.Spec.Build.LoadRestrictor == v1alpha1.LoadRestrictorNone,
		// Without this an entry's index would be in its cache key, and moving it would rebuild it.
		Edits:           slices.DeleteFunc(edits, func(e worker.Edits) bool { return len(e.Replacements)+len(e.FieldFilters) == 0 }),
		Secrets:         p.Spec.Checks.Secrets,
		AllowSecrets:    p.Spec.Checks.AllowSecrets,
		Schemas:         p.Spec.Checks.Schemas != v1alpha1.SchemasSkip,
		KeepIntegerKeys: p.Spec.Output.KeepIntegerKeys,
		Stable:          true,
	}
	if p.Spec.Build.Helm != nil {
		settings.Cluster = *p.Spec.Build.Helm
	}
	if t.Spec.Plain {
		settings.Exclude = t.Spec.Exclude
	}
	if t.Spec.Helm != nil {
		settings.Chart = *t.Spec.Helm
	}
	if t.Follows() {
		settings.Follow = followSettings(p, t)
	}
	return settings
}

func followSettings(p *plan.Plan, t plan.Target) *follow.Settings {
	settings := &follow.Settings{
		Flux: t.Spec.Flux, ArgoCD: t.Spec.ArgoCD, URLs: p.SourceURLs(),
		Ref: v1alpha1.GitRef{Branch: p.Ref.Branch, Tag: p.Ref.Tag, SemVer: p.Ref.SemVer, Commit: p.Ref.Commit},
	}
	if t.Repoints() {
		settings.Output = &follow.Output{}
		if p.Git != nil {
			settings.Output.GitURL, settings.Output.GitBranch, settings.Output.GitPath = p.Git.Remote.URL.String(), p.Git.Branch, p.Git.Path
		}
		if out := p.Spec.Output.OCI; out != nil {
			settings.Output.OCIURL, settings.Output.OCITags = out.URL, out.Tags
		}
	}
	return settings
}
