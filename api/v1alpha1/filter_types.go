package v1alpha1

// FieldFilter names fields of the selected objects, with exactly one of exclude
// and include. Under fieldFilters it chooses which fields are written. Under
// changeFilters it chooses which fields of a published object may change.
// It never affects apiVersion, kind, metadata.name or metadata.namespace.
type FieldFilter struct {
	// Select chooses the objects. The default is every object.
	// +optional
	Select *Selector `json:"select,omitempty"`

	// Exclude lists field paths, such as "spec.replicas". A field filter removes
	// these fields. A change filter keeps them as they are published.
	// +kubebuilder:validation:MinItems=1
	// +listType=atomic
	// +optional
	Exclude []string `json:"exclude,omitempty"`

	// Include lists field paths, such as "spec.template.spec.containers.*.image".
	// A field filter removes all other fields. A change filter keeps all other
	// fields as they are published.
	// +kubebuilder:validation:MinItems=1
	// +listType=atomic
	// +optional
	Include []string `json:"include,omitempty"`
}
