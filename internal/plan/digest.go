package plan

import (
	"encoding/json"

	ocidigest "github.com/opencontainers/go-digest"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/internal/base/glob"
)

// digested is what Plan.Digest covers. Published commits record the digest, so
// a new field must be left out where it has its default.
type digested struct {
	Targets         []digestedTarget        `json:"targets"`
	Aliases         []string                `json:"aliases,omitempty"`
	LoadRestrictor  v1alpha1.LoadRestrictor `json:"loadRestrictor"`
	Helm            *v1alpha1.HelmBuild     `json:"helm,omitempty"`
	Replacements    []v1alpha1.Replacement  `json:"replacements,omitempty"`
	FieldFilters    []v1alpha1.FieldFilter  `json:"fieldFilters,omitempty"`
	ChangeFilters   []v1alpha1.FieldFilter  `json:"changeFilters,omitempty"`
	OmitSecrets     bool                    `json:"omitSecrets,omitempty"`
	AllowSecrets    []v1alpha1.Selector     `json:"allowSecrets,omitempty"`
	Layout          v1alpha1.Layout         `json:"layout"`
	KeepIntegerKeys bool                    `json:"keepIntegerKeys,omitempty"`
	KeepPublished   bool                    `json:"keepPublished,omitempty"`
}

type digestedTarget struct {
	v1alpha1.Target
	Values map[string]string `json:"values,omitempty"`
}

func (p *Plan) digest() string {
	s := p.Spec
	d := digested{
		Aliases: p.aliases, LoadRestrictor: s.Build.LoadRestrictor, Helm: s.Build.Helm,
		Replacements: s.Replacements, FieldFilters: s.FieldFilters, ChangeFilters: s.ChangeFilters,
		OmitSecrets: s.Checks.Secrets == v1alpha1.SecretsOmit,
		Layout:      s.Output.Layout, KeepIntegerKeys: s.Output.KeepIntegerKeys,
		KeepPublished: s.OnTargetError == v1alpha1.TargetErrorKeepPublished,
	}
	if d.OmitSecrets {
		// Under another policy they decide whether there is an output, but not what is in it.
		d.AllowSecrets = s.Checks.AllowSecrets
	}
	for _, t := range p.Targets {
		entry := t.Spec
		entry.Path, entry.Exclude, entry.Setters = t.Path.String(), nil, nil
		for _, exclude := range t.Exclude {
			entry.Exclude = append(entry.Exclude, exclude.String())
		}
		if entry.Into != "" {
			entry.Into, _ = glob.Clean(entry.Into) // parseTargets has checked it
		}
		d.Targets = append(d.Targets, digestedTarget{Target: entry, Values: t.Setters})
	}
	data, _ := json.Marshal(d) // these types always marshal
	return ocidigest.FromBytes(data).String()
}
