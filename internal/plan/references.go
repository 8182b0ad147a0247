package plan

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/git/gitrepo"
)

// Inputs are the Secrets and ConfigMaps of the plan's namespace.
type Inputs interface {
	Secret(ctx context.Context, name string) (data map[string][]byte, found bool, err error)
	ConfigMap(ctx context.Context, name string) (data map[string]string, found bool, err error)
}

// References lists the Secrets and ConfigMaps whose change may change a run, sorted.
func References(rp *v1alpha1.RenderPlan) (secrets, configMaps []string) {
	s := rp.Spec
	refs := []*v1alpha1.SecretRef{s.Source.SecretRef}
	if s.Source.Verify != nil {
		refs = append(refs, &s.Source.Verify.SecretRef)
	}
	if s.Source.PullRequests != nil {
		refs = append(refs, s.Source.PullRequests.SecretRef)
	}
	for _, remote := range s.Build.Remotes {
		refs = append(refs, remote.SecretRef)
	}
	if git := s.Output.Git; git != nil {
		refs = append(refs, git.SecretRef)
		if git.Commit.SigningKey != nil {
			refs = append(refs, &git.Commit.SigningKey.SecretRef)
		}
		if git.PullRequest != nil {
			refs = append(refs, git.PullRequest.SecretRef)
		}
	}
	if s.Output.OCI != nil {
		refs = append(refs, s.Output.OCI.SecretRef)
	}
	for _, ref := range refs {
		if ref != nil {
			secrets = append(secrets, ref.Name)
		}
	}
	setters := s.Setters
	for _, target := range s.Targets {
		setters = slices.Concat(setters, target.Setters)
	}
	for _, setter := range setters {
		if setter.ValueFrom != nil {
			configMaps = append(configMaps, setter.ValueFrom.ConfigMapKeyRef.Name)
		}
	}
	slices.Sort(secrets)
	slices.Sort(configMaps)
	return slices.Compact(secrets), slices.Compact(configMaps)
}

// A resolver reads references, each once. It remembers the first error and then reads nothing.
type resolver struct {
	in         Inputs
	use        Use
	namespace  string
	secrets    map[string]Secret
	configMaps map[string]map[string]string
	unsupplied []string
	err        error
}

func (r *resolver) fill(ctx context.Context, p *Plan) error {
	r.secrets, r.configMaps = map[string]Secret{}, map[string]map[string]string{}
	if r.use.FetchSource {
		p.Source.Secret = r.credentials(ctx, spec.Child("source"), p.Spec.Source.SecretRef)
		if verify := p.Spec.Source.Verify; verify != nil {
			p.Signers = r.secret(ctx, spec.Child("source", "verify"), verify.SecretRef.Name, false)
		}
	}
	if pr := p.Spec.Source.PullRequests; r.use.Preview && pr != nil {
		p.PreviewSecret = r.credentials(ctx, spec.Child("source", "pullRequests"), pr.SecretRef)
	}
	if r.use.Render {
		shared := r.setters(ctx, spec, p.Spec.Setters, nil)
		for i, t := range p.Targets {
			p.Targets[i].Setters = r.setters(ctx, t.At, t.Spec.Setters, shared)
		}
		for i, remote := range p.Spec.Build.Remotes {
			at := spec.Child("build", "remotes").Index(i)
			p.Remotes = append(p.Remotes, Remote{Prefix: remote.Prefix, Mirror: remote.Mirror, Secret: r.credentials(ctx, at, remote.SecretRef)})
		}
	}
	if r.use.ReadOutput && p.Git != nil {
		r.fillGit(ctx, p)
	}
	if oci := p.Spec.Output.OCI; r.use.ReadOutput && oci != nil {
		p.RegistrySecret = r.credentials(ctx, spec.Child("output", "oci"), oci.SecretRef)
	}
	p.Unsupplied = r.unsupplied
	return r.err
}

func (r *resolver) fillGit(ctx context.Context, p *Plan) {
	git, at := p.Spec.Output.Git, spec.Child("output", "git")
	// The source's credentials follow only to the same repository over the same protocol.
	if git.SecretRef == nil && p.Git.InSource && p.Git.Remote.URL.Scheme == p.Source.URL.Scheme {
		p.Git.Remote.Secret = r.credentials(ctx, spec.Child("source"), p.Spec.Source.SecretRef)
	} else {
		p.Git.Remote.Secret = r.credentials(ctx, at, git.SecretRef)
	}
	p.Git.ForgeSecret = p.Git.Remote.Secret
	if !r.use.WriteOutput {
		return
	}
	if pr := git.PullRequest; pr != nil && pr.SecretRef != nil {
		p.Git.ForgeSecret = r.secret(ctx, at.Child("pullRequest"), pr.SecretRef.Name, false)
	}
	if key := git.Commit.SigningKey; key != nil {
		at := at.Child("commit", "signingKey")
		if secret := r.secret(ctx, at, key.SecretRef.Name, false); r.err == nil {
			var err error
			if p.Git.Signer, err = gitrepo.NewSigner(key.Type, secret); err != nil {
				r.err = fault.New(fault.InvalidReference, "%s: Secret %s: %w", at, key.SecretRef.Name, err)
			}
		}
	}
}

func (r *resolver) credentials(ctx context.Context, at *field.Path, ref *v1alpha1.SecretRef) Secret {
	if ref == nil {
		return nil
	}
	return r.secret(ctx, at, ref.Name, r.use.User)
}

func (r *resolver) secret(ctx context.Context, at *field.Path, name string, optional bool) Secret {
	if known, ok := r.secrets[name]; ok || r.err != nil {
		return known
	}
	data, found, err := r.in.Secret(ctx, name)
	switch {
	case err != nil:
		r.err = fmt.Errorf("reading Secret %s/%s: %w", r.namespace, name, err)
	case found:
		r.secrets[name] = Secret{}
		maps.Copy(r.secrets[name], data)
	case !optional:
		r.err = r.missing(at.Child("secretRef"), "Secret", name)
	case !slices.Contains(r.unsupplied, name):
		r.unsupplied = append(r.unsupplied, name)
	}
	return r.secrets[name]
}

func (r *resolver) missing(at *field.Path, kind, name string) error {
	advice := "create it"
	if r.use.User {
		advice = "supply it with -f"
	}
	return fault.New(fault.InvalidReference, "%s: %s %s/%s was not found: %s", at, kind, r.namespace, name, advice)
}

// setters returns inherited with the given setters over it.
func (r *resolver) setters(ctx context.Context, at *field.Path, setters []v1alpha1.Setter, inherited map[string]string) map[string]string {
	if len(setters) == 0 {
		return inherited
	}
	values := map[string]string{}
	maps.Copy(values, inherited)
	for i, setter := range setters {
		switch {
		case setter.Value != nil:
			values[setter.Name] = *setter.Value
		case setter.ValueFrom != nil:
			values[setter.Name] = r.configValue(ctx, at.Child("setters").Index(i), setter.ValueFrom.ConfigMapKeyRef)
		}
	}
	return values
}

func (r *resolver) configValue(ctx context.Context, at *field.Path, ref v1alpha1.ConfigMapKeyRef) string {
	if r.err != nil {
		return ""
	}
	data, found := r.configMaps[ref.Name]
	if !found {
		var err error
		if data, found, err = r.in.ConfigMap(ctx, ref.Name); err != nil {
			r.err = fmt.Errorf("reading ConfigMap %s/%s: %w", r.namespace, ref.Name, err)
			return ""
		}
		r.configMaps[ref.Name] = data
	}
	value, has := data[ref.Key]
	switch {
	case !found:
		r.err = r.missing(at, "ConfigMap", ref.Name)
	case !has:
		r.err = fault.New(fault.InvalidReference, "%s: ConfigMap %s/%s has no key %q; it has %q",
			at, r.namespace, ref.Name, ref.Key, slices.Sorted(maps.Keys(data)))
	}
	return value
}
