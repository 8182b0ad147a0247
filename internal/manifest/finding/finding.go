// Package finding is what a render and its checks have to say, as data: findings and gaps.
package finding

import (
	"fmt"
	"slices"

	"renderplan.dev/renderplan/internal/manifest"
)

// A Severity is Error only where the failure is certain.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
	Note    Severity = "note"
)

// Rank sorts the gravest first.
func (s Severity) Rank() int { return slices.Index([]Severity{Error, Warning, Note}, s) }

// A Place is a line of a file in the source. Line is 0 if only the file is known.
type Place struct {
	File string `json:"file"`
	Line int    `json:"line,omitempty"`
}

func (p Place) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// A Finding is one thing that a reviewer should know. It never holds a Secret's value.
type Finding struct {
	Code     Code
	Severity Severity
	// New is set if the change brings the finding in.
	New bool `json:",omitempty"`
	// Recurs is set if each change of its target brings it in again, as for an upgrade that fails.
	Recurs bool `json:",omitempty"`
	// Cluster and Target, which is an output directory, say where Object is. A worker leaves them to its parent.
	Cluster string `json:",omitempty"`
	Target  string `json:",omitempty"`
	// Object is zero for a finding about a whole target or plan.
	Object manifest.ID `json:",omitzero"`
	// Aim is what a patch is meant for, as its target says, or else what Object was called in its manifest. checks.ignore selects by it as by Object.
	Aim manifest.ID `json:",omitzero"`
	// Applier is for checks.ignore, and is set only for a plan that has that.
	Applier manifest.Applier `json:",omitzero"`
	// Field is a path in Object, as fieldpath writes it.
	Field string `json:",omitempty"`
	// Message says what is wrong, and repeats neither Object nor Field. Remedy says what to do.
	Message string
	Remedy  string `json:",omitempty"`
	// Origin is traced from Object and Field if the finding's maker leaves it empty.
	Origin Place `json:",omitzero"`
}

// A Subject is an object in an output directory.
type Subject struct {
	Target string
	Object manifest.ID
}

// Subject is what the finding is about.
func (f Finding) Subject() Subject { return Subject{f.Target, f.Object} }

// IsRefusal reports whether the finding says that the cluster would not take the object.
func (f Finding) IsRefusal() bool { return f.Code == Rejected || f.Code == Immutable }

// String is the finding as one line, without its target.
func (f Finding) String() string {
	text := f.Message
	if f.Field != "" {
		text = f.Field + ": " + text
	}
	if f.Object != (manifest.ID{}) {
		text = f.Object.String() + ": " + text
	}
	if f.Remedy != "" {
		text += ": " + f.Remedy
	}
	return text
}

// Each makes a warning of each message.
func Each(code Code, messages ...string) []Finding {
	findings := make([]Finding, len(messages))
	for i, message := range messages {
		findings[i] = Finding{Code: code, Severity: Warning, Message: message}
	}
	return findings
}

// Fails reports whether the change brings in an error.
func Fails(findings []Finding) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return f.New && f.Severity == Error })
}
