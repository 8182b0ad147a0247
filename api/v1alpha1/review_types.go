package v1alpha1

// Review sets how changes are shown to people. It never changes what is published.
type Review struct {
	// Ignore lists field paths, such as "metadata.labels.[helm.sh/chart]". Their changes are
	// counted but not shown in commit messages, pull requests and diffs. JSON keeps them.
	// +kubebuilder:validation:MaxItems=100
	// +listType=atomic
	// +optional
	Ignore []string `json:"ignore,omitempty"`
}
