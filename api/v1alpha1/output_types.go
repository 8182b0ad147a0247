package v1alpha1

// Layout says how objects are divided into files.
// +kubebuilder:validation:Enum=FilePerObject;SingleFile
type Layout string

// The layouts.
const (
	LayoutFilePerObject Layout = "FilePerObject"
	LayoutSingleFile    Layout = "SingleFile"
)

// Output says where the rendered files go.
type Output struct {
	// Layout is FilePerObject, or SingleFile for one `manifest.yaml` in each target's directory.
	// +kubebuilder:default=FilePerObject
	// +optional
	Layout Layout `json:"layout,omitempty"`

	// Git commits the files to a branch.
	// +optional
	Git *GitOutput `json:"git,omitempty"`
}

// GitOutput is a directory on a branch.
type GitOutput struct {
	// URL is the repository. The default is the source's.
	// +kubebuilder:validation:MaxLength=2048
	// +optional
	URL string `json:"url,omitempty"`

	// Branch receives the commits. It is created, with no history, if it does not exist.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=250
	Branch string `json:"branch"`

	// Path is the directory on the branch.
	// +kubebuilder:default="."
	// +optional
	Path string `json:"path,omitempty"`

	// SecretRef names the credentials to push with. The default is the
	// source's, but only when the repository is the source's.
	// +optional
	SecretRef *SecretRef `json:"secretRef,omitempty"`

	// Adopt takes over existing files that no plan owns.
	// +optional
	Adopt bool `json:"adopt,omitempty"`

	// Commit sets the author, message and signature of commits.
	// +kubebuilder:default={}
	// +optional
	Commit Commit `json:"commit,omitzero"`
}

// Commit sets the author, message and signature of commits.
type Commit struct {
	// Author is the author and the committer.
	// +kubebuilder:default={}
	// +optional
	Author Author `json:"author,omitzero"`
}

// Author is who a commit is from.
type Author struct {
	// Name is the author's name.
	// +kubebuilder:default=renderplan
	// +kubebuilder:validation:Pattern=`^[^<>\x00-\x1f]+$`
	// +optional
	Name string `json:"name,omitempty"`

	// Email is the author's address.
	// +kubebuilder:default="renderplan@example.com"
	// +kubebuilder:validation:Pattern=`^[^<>\x00-\x20]+$`
	// +optional
	Email string `json:"email,omitempty"`
}

// SigningKey is the private key that signs commits.
type SigningKey struct {
	// Type is ssh or gpg.
	// +kubebuilder:validation:Enum=ssh;gpg
	// +kubebuilder:default=gpg
	// +optional
	Type string `json:"type,omitempty"`

	// SecretRef names a Secret with `identity` and `password` for ssh, or `git.asc` and `passphrase` for gpg.
	SecretRef SecretRef `json:"secretRef"`
}

// PullRequest configures the plan's pull request.
type PullRequest struct {
	// Provider is the kind of forge.
	// +kubebuilder:validation:Enum=gitea;github;gitlab
	Provider string `json:"provider"`

	// APIURL is the forge's API address. The default is derived from the repository's URL.
	// +optional
	APIURL string `json:"apiURL,omitempty"`

	// SecretRef names the credentials for the API. The default is the Git credentials.
	// +optional
	SecretRef *SecretRef `json:"secretRef,omitempty"`

	// Labels are put on the pull request.
	// +optional
	Labels []string `json:"labels,omitempty"`

	// Reviewers are the user names to ask for a review.
	// +optional
	Reviewers []string `json:"reviewers,omitempty"`

	// Draft opens the pull request as a draft.
	// +optional
	Draft bool `json:"draft,omitempty"`
}

// Promoter configures output for GitOps Promoter.
type Promoter struct {
	// ActivePath is the PromotionStrategy's activePath, if it has one.
	// +optional
	ActivePath string `json:"activePath,omitempty"`
}

// OCIOutput is a repository in a registry.
type OCIOutput struct {
	// URL is `oci://<registry>/<repository>`, with no tag.
	// +kubebuilder:validation:Pattern=`^oci://.+`
	URL string `json:"url"`

	// Tags point at the artifact, beside a tag for the source commit.
	// +kubebuilder:default={latest}
	// +kubebuilder:validation:MinItems=1
	// +optional
	Tags []string `json:"tags,omitempty"`

	// SecretRef names a `kubernetes.io/dockerconfigjson` Secret, which may also hold `ca.crt`.
	// +optional
	SecretRef *SecretRef `json:"secretRef,omitempty"`

	// Insecure uses plain HTTP.
	// +optional
	Insecure bool `json:"insecure,omitempty"`
}
