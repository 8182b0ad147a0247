package v1alpha1

import apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

// Selector chooses objects. All the fields that are set must match, so an
// empty selector matches every object.
type Selector struct {
	// Group is an anchored RE2 expression for the API group. The core group is "^$".
	// +optional
	Group string `json:"group,omitempty"`

	// Version is an anchored RE2 expression for the API version, without the group.
	// +optional
	Version string `json:"version,omitempty"`

	// Kind is an anchored RE2 expression for the kind, such as
	// "Deployment|StatefulSet". It matches in any letter case.
	// +optional
	Kind string `json:"kind,omitempty"`

	// Name is an anchored RE2 expression for the name. It also matches what the
	// object was called before kustomize added a prefix, a suffix or a hash.
	// +optional
	Name string `json:"name,omitempty"`

	// Namespace is an anchored RE2 expression for the namespace. It also matches
	// the namespace that the object had before kustomize changed it, and the one
	// that its Application or HelmRelease puts it into if it names none.
	// +optional
	Namespace string `json:"namespace,omitempty"`

	// AppliedBy is an anchored RE2 expression for the followed object that applies
	// this one directly, such as an Application or a Kustomization. It matches
	// that object's name, or its NAMESPACE/NAME.
	// +optional
	AppliedBy string `json:"appliedBy,omitempty"`

	// LabelSelector is a Kubernetes label selector, such as "tier in (web,api),!canary".
	// +optional
	LabelSelector string `json:"labelSelector,omitempty"`

	// AnnotationSelector has the syntax of a label selector, and tests annotations.
	// +optional
	AnnotationSelector string `json:"annotationSelector,omitempty"`
}

// Replacement writes one value to fields of a target's built objects, in the
// syntax of kustomize's replacements. It takes exactly one of source,
// sourceValue and value.
type Replacement struct {
	// Source copies the value from a field of an object in the same build.
	// A copied string stays a string.
	// +optional
	Source *ReplacementSource `json:"source,omitempty"`

	// SourceValue gives the value as text. A number or boolean field stays one
	// if the text is one. Every other field becomes a string.
	// +optional
	SourceValue *string `json:"sourceValue,omitempty"`

	// Value gives the value with its type: a string, number, boolean, map or list.
	// +optional
	Value *apiextensionsv1.JSON `json:"value,omitempty"`

	// Targets are the fields to write, in order.
	// +kubebuilder:validation:MinItems=1
	// +listType=atomic
	// +required
	Targets []ReplacementTarget `json:"targets"`
}

// ReplacementSource names one field of one object. Its selector must match
// exactly one object in each build that has something to change.
type ReplacementSource struct {
	Selector `json:",inline"`

	// FieldPath is the field to copy. The default is metadata.name.
	// +optional
	FieldPath string `json:"fieldPath,omitempty"`

	// Options can narrow the value to one part, with delimiter and index.
	// +optional
	Options *FieldOptions `json:"options,omitempty"`
}

// ReplacementTarget names fields in any number of objects.
type ReplacementTarget struct {
	// Select chooses the objects. It is an error if it chooses none in the whole
	// plan, unless options.optional is set.
	// +required
	Select *Selector `json:"select"`

	// Reject leaves out each object that matches all the fields of one item.
	// +listType=atomic
	// +optional
	Reject []Selector `json:"reject,omitempty"`

	// FieldPaths are the fields to write, such as
	// "spec.template.spec.containers.[name=app].image". A path may lead into JSON
	// or YAML that is held in a string. The default is metadata.name.
	// +listType=atomic
	// +optional
	FieldPaths []string `json:"fieldPaths,omitempty"`

	// Options say which part of each field to write, and what to do about a missing one.
	// +optional
	Options *FieldOptions `json:"options,omitempty"`
}

// FieldOptions refine how a replacement reads or writes a field.
type FieldOptions struct {
	// Delimiter splits the field into parts, of which index chooses one.
	// +optional
	Delimiter string `json:"delimiter,omitempty"`

	// Index is the part to read or write, from 0. In a target, a negative index
	// adds a part at the front, and an index past the end adds one at the back.
	// +optional
	Index int `json:"index,omitempty"`

	// Create adds a target's field, and the maps and list elements that lead to
	// it, where they are missing. An index can add one element, at the end of its list. Under a missing
	// parent, 0 begins a list and a longer number is a map's key. Write `[1]` to make any number a key.
	// +optional
	Create bool `json:"create,omitempty"`

	// Regex is an RE2 expression, not anchored. Only the parts of a target's
	// field that match it are replaced. In sourceValue and value, $1 stands for a
	// group, whose number may be in braces, and two dollar signs stand for one.
	// It cannot be combined with delimiter or create.
	// +optional
	Regex string `json:"regex,omitempty"`

	// Optional allows a target to select no object, and an object to lack the field.
	// +optional
	Optional bool `json:"optional,omitempty"`

	// Encoding has no effect, as in kustomize. Setting it gives a warning.
	// +optional
	Encoding string `json:"encoding,omitempty"`
}
