// Package manifest is the vocabulary for Kubernetes objects as they pass through the stages.
package manifest

import (
	"regexp"
	"strings"

	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// ID identifies an object.
type ID struct {
	Group, Version, Kind, Namespace, Name string
	// Generated is set if the object has no name, and Name is its generateName.
	// Several objects may share such an ID, since the API server names each one.
	Generated bool `json:",omitempty"`
}

// IDOf reads the identity of the object whose top-level map is root.
func IDOf(root *yamltext.Node) ID {
	group, version, grouped := strings.Cut(root.Text("apiVersion"), "/")
	if !grouped {
		group, version = "", group
	}
	id := ID{
		Group: group, Version: version, Kind: root.Text("kind"),
		Namespace: root.Text("metadata", "namespace"), Name: root.Text("metadata", "name"),
	}
	if id.Name == "" {
		id.Name = root.Text("metadata", "generateName")
		id.Generated = id.Name != ""
	}
	return id
}

// String names the object in messages: "Deployment shop/cart".
func (id ID) String() string {
	if id.Generated {
		id.Name += "*"
	}
	if id.Namespace == "" {
		return id.Kind + " " + id.Name
	}
	return id.Kind + " " + id.Namespace + "/" + id.Name
}

// IsSecret reports whether the object is a core Secret.
func (id ID) IsSecret() bool { return id.Group == "" && id.Kind == "Secret" }

var hashSuffix = regexp.MustCompile(`-[2456789bcdfghkmt]{10}$`)

// WithoutHash removes from the name what has the form of a generator's content hash.
func (id ID) WithoutHash() ID {
	if id.Group == "" && (id.Kind == "ConfigMap" || id.Kind == "Secret") {
		id.Name = hashSuffix.ReplaceAllString(id.Name, "")
	}
	return id
}

// A Name is what an object was called at one point of a build.
type Name struct {
	Namespace, Name string
}

// History is what a build knows of an object beyond its fields.
type History struct {
	// Previous lists the names before each prefix, suffix, namespace change or hash.
	Previous []Name
	// Hashed is set if the name ends in a generator's content hash.
	Hashed  bool
	Applier Applier `json:",omitzero"`
}

// An Applier is the followed object that applies another. It is zero in an ordinary target.
type Applier struct {
	Name
	// Default is the namespace that it gives to the objects that name none, if it has one.
	Default string `json:",omitempty"`
}

// ApplierOf returns the Applier for the object with this ID.
func ApplierOf(id ID, defaultNamespace string) Applier {
	return Applier{Name: Name{Namespace: id.Namespace, Name: id.Name}, Default: defaultNamespace}
}

// An Object is a built object that later stages may still edit.
type Object struct {
	Root *yamltext.Node
	History
}

// ID reads the object's current identity.
func (o *Object) ID() ID { return IDOf(o.Root) }

// Rendered is a finished object: one YAML document that ends in a newline.
type Rendered struct {
	ID ID
	History
	Text []byte
}

// A File is one file of a plan's output.
type File struct {
	// Path is slash-separated and relative to the output's root.
	Path string
	// Target is the source directory that the file was built from.
	Target  string
	Objects []Rendered
	// Data is the objects' texts, with "---\n" between them.
	Data []byte
}

// An Edit is one thing that a setter, replacement or filter matched, for `render --explain`.
type Edit struct {
	Rule     string // such as "spec.replacements[0].targets[1]" or "setter tag"
	Location string // an object and a field path, or a file and a line
	Old, New string // for display; a Secret's values are Hidden
}

// Hidden stands in for a Secret's value wherever one would be shown.
const Hidden = "(hidden)"
