// Package follow turns Flux's and Argo CD's objects into further targets. A
// worker builds one object's directory and reports the objects in it that lead
// on. The parent keeps a Tree of those reports, which tells what to build next.
package follow

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/internal/manifest"
)

// A Tool is a program whose objects can be followed. Its value is its field in a plan's target.
type Tool string

// The tools.
const (
	Flux   Tool = "flux"
	ArgoCD Tool = "argocd"
)

// The kinds that can be followed.
const (
	Kustomization  = "Kustomization"
	HelmRelease    = "HelmRelease"
	ResourceSet    = "ResourceSet"
	Application    = "Application"
	ApplicationSet = "ApplicationSet"
)

// EntryDir holds the entry directory's own objects, and PreviewDir the previews. Both lie in the entry's `into`.
const (
	EntryDir   = "entry"
	PreviewDir = "helmreleases"
)

// A kind is a type of object that makes a controller apply further objects.
type kind struct {
	tool Tool
	// dir is the directory for what such objects apply, if they have one.
	dir string
	// preview is set if that directory is only shown, and never applied from the output.
	preview bool
}

var kinds = map[[2]string]kind{
	{"kustomize.toolkit.fluxcd.io", Kustomization}: {tool: Flux, dir: "kustomizations"},
	{"helm.toolkit.fluxcd.io", HelmRelease}:        {tool: Flux, dir: PreviewDir, preview: true},
	{"fluxcd.controlplane.io", ResourceSet}:        {tool: Flux, dir: "resourcesets", preview: true},
	{"argoproj.io", Application}:                   {tool: ArgoCD, dir: "applications"},
	{"argoproj.io", ApplicationSet}:                {tool: ArgoCD, dir: "applicationsets", preview: true},
}

func kindOf(id manifest.ID) kind { return kinds[[2]string{id.Group, id.Kind}] }

// ToolOf returns the tool that applies further objects for this one, or "".
func ToolOf(id manifest.ID) Tool { return kindOf(id).tool }

// IsPreview reports whether the object's directory is only shown. That of an ApplicationSet has the Applications that it generates.
func IsPreview(id manifest.ID) bool { return kindOf(id).preview }

// Previews reports whether a unit's directory is only shown.
func Previews(unit manifest.UnitID) bool { return kindNamed(unit.Kind).preview }

// ToolOfKind is ToolOf for the kind of a followed unit.
func ToolOfKind(name string) Tool { return kindNamed(name).tool }

func kindNamed(name string) kind {
	for key, k := range kinds {
		if key[1] == name {
			return k
		}
	}
	return kind{}
}

// Dir is the directory for what the object applies, below the entry's `into`. For an object that
// cannot be followed it is only a name, which is that of no other object's directory.
func Dir(id manifest.ID) string {
	return kindDir(id) + "/" + url.PathEscape(id.Namespace) + "/" + url.PathEscape(id.Name)
}

func kindDir(id manifest.ID) string { return cmp.Or(kindOf(id).dir, strings.ToLower(id.Kind)+"s") }

// Settings are what a plan says about one following entry. Exactly one of Flux and ArgoCD is set.
type Settings struct {
	Flux   *v1alpha1.FluxTarget   `json:",omitempty"`
	ArgoCD *v1alpha1.ArgoCDTarget `json:",omitempty"`
	// URLs are the source's URL and its aliases, and Ref is the plan's ref without `refs/...` prefixes.
	URLs []string
	Ref  v1alpha1.GitRef
	// Output is set only under repoint.
	Output *Output `json:",omitempty"`
}

// Output is where a repointed object finds the render.
type Output struct {
	// GitURL is empty without a Git output. GitPath is output.git.path.
	GitURL, GitBranch, GitPath string
	// OCIURL is empty without an OCI output. An artifact's files have no GitPath before them.
	OCIURL  string
	OCITags []string
	// InSource is set if the Git output is in the source's repository.
	InSource bool `json:",omitempty"`
	// Verified is set if the plan checks the source's signatures. Signature is the type of key that signs its commits, if any.
	Verified  bool   `json:",omitempty"`
	Signature string `json:",omitempty"`
	// Layout and ChangeFilters are those that the parent applies to the entry's directories.
	Layout        v1alpha1.Layout        `json:",omitempty"`
	ChangeFilters []v1alpha1.FieldFilter `json:",omitempty"`
}

// Tool tells whose objects the entry follows.
func (s *Settings) Tool() Tool {
	if s.Flux != nil {
		return Flux
	}
	return ArgoCD
}

// AsMirror returns the settings without repoint.
func (s Settings) AsMirror() *Settings {
	if s.Output = nil; s.Flux != nil {
		s.Flux = new(*s.Flux)
		s.Flux.Repoint = nil
	} else {
		s.ArgoCD = new(*s.ArgoCD)
		s.ArgoCD.Repoint = nil
	}
	return &s
}

func (s *Settings) skip() []v1alpha1.Selector {
	if s.Flux != nil {
		return s.Flux.Skip
	}
	return s.ArgoCD.Skip
}

// A Job is the part of a worker's job that says what to follow. The job's directory is the entry.
type Job struct {
	// Into is the entry's output directory.
	Into string
	// DefaultBranch is the source's. It is empty where that is not known.
	DefaultBranch string
	// Lead is nil for the entry directory itself.
	Lead *Lead
}

// Key is all of the job that a result may depend on, and "" for nil.
func (j *Job) Key() string {
	if j == nil {
		return ""
	}
	key := fmt.Sprintf("%q %q", j.Into, j.DefaultBranch)
	if j.Lead != nil {
		key += fmt.Sprintf(" %q %s", j.Lead.ID.Namespace, j.Lead.texts())
	}
	return key
}

// TakesEdits is false where a controller makes the objects from its own source, whatever the output has. To write a
// plan's values into those would show what no cluster gets. j may be nil.
func (j *Job) TakesEdits() bool {
	return j == nil || j.Lead == nil || !j.Lead.Unsynced && (!IsPreview(j.Lead.ID) || j.Lead.ID.Kind == ApplicationSet)
}

// A Lead is an object to follow.
type Lead struct {
	// ID has the namespace that the object is applied in.
	ID manifest.ID
	// Text is the object after setters, replacements and field filters, and before it is repointed.
	Text []byte
	// Published is set if the output has the object in another form than Text; see Outcome.Applied.
	Published []byte `json:",omitempty"`
	// Spec is a digest of the object's spec.
	Spec  string
	Reach Reach `json:",omitzero"`
	// Index is the object's position in the build that reported it, or Generated.
	Index int
	// Spoke is set if a kubeConfig has put the object into another cluster than the entry's; see SpokeOf.
	Spoke string `json:",omitempty"`
	// Unsynced is set under repoint if the object does not reach its cluster from the output, and so cannot be repointed.
	Unsynced bool `json:",omitempty"`
	// History is set only under repoint, where the build must know whether a change filter selects the object.
	History manifest.History `json:",omitzero"`
}

// texts is all of the object that a build may depend on.
func (l *Lead) texts() string {
	return fmt.Sprintf("%s\x00%s\x00%s\x00%t %t %#v", l.Text, l.Published, l.Spoke, l.Unsynced, l.Index == Generated, l.History)
}

// Generated is the Index of an Application that an ApplicationSet generates.
const Generated = -1

// An Outcome is what a build learnt for following.
type Outcome struct {
	Leads []Lead `json:",omitempty"`
	// Unfollowed are objects of this build that lead on and cannot be followed.
	Unfollowed []Unfollowed `json:",omitempty"`
	// Skipped are those that the plan says not to follow.
	Skipped []Lead `json:",omitempty"`
	// Reason is set if the job's own lead cannot be followed. It then has no directory.
	Reason string `json:",omitempty"`
	// Entry is set if the lead's path is the entry directory. Its objects then replace the entry's.
	Entry bool `json:",omitempty"`
	// Repointed is the text to publish for the lead, under repoint.
	Repointed []byte  `json:",omitempty"`
	Syncing   Syncing `json:",omitzero"`
	// Omitted and Hidden are set under repoint. They have a message for each Secret that
	// the directory lacks, and for each object in it that the tool would pass over.
	Omitted []string `json:",omitempty"`
	Hidden  []string `json:",omitempty"`
	// Namespace is where the objects that name none are applied.
	Namespace string `json:",omitempty"`
	// ChartVersion is that of sourcemap.Directory.
	ChartVersion string `json:",omitempty"`
	// Spoke is the Lead.Spoke of the objects. Only the lookups of that cluster find them.
	Spoke string `json:",omitempty"`
	// Incomplete is set if the objects were built without a plugin that the tool would run.
	Incomplete bool `json:",omitempty"`
	// OtherCluster is set if the objects are applied to another cluster, which is not followed. Lookups do not find them.
	OtherCluster bool `json:",omitempty"`
	// Applied holds, by position, the objects that reach the cluster in another form than the output has, such as
	// with variables that are substituted there. Leads and lookups get these.
	Applied map[int]manifest.Rendered `json:",omitempty"`
	APIs    APIs                      `json:",omitzero"`
	// Unpublished are objects that lookups find, and that the output leaves out.
	Unpublished []manifest.Rendered `json:",omitempty"`
}

// Unfollowed is an object whose effect on the cluster the output does not show.
type Unfollowed struct {
	ID     manifest.ID
	Reason string
	// Lead is the object, if it is of a kind that leads on.
	Lead *Lead `json:",omitempty"`
	// By is the step that applies the object. Only a Tree sets it, and not for a root that is outside of it.
	By *Step `json:"-"`
}

// An Unfollowable is why an object cannot be followed. Unlike other errors it does not fail the run.
type Unfollowable string

func (u Unfollowable) Error() string { return string(u) }

// Cannot returns an Unfollowable.
func Cannot(format string, args ...any) error { return Unfollowable(fmt.Sprintf(format, args...)) }
