package manifest

import "path"

// A UnitID names what one part of a render is built from. The zero value is an unknown one.
type UnitID struct {
	// Dir is a directory of the repository. For a followed object it is the entry directory.
	Dir string `json:",omitempty"`
	// Chart is set in the place of Dir for a remote chart. It is only the name, so that a new version or repository continues the unit.
	Chart string `json:",omitempty"`
	// Kind, Namespace and Name are those of the followed object that applies the unit.
	Kind      string `json:",omitempty"`
	Namespace string `json:",omitempty"`
	Name      string `json:",omitempty"`
	// Spoke is a path, and is set if that object lies in another cluster than the entry's.
	Spoke string `json:",omitempty"`
}

// ChartPrefix begins the text of a remote chart's UnitID.
const ChartPrefix = "chart:"

// String is "DIR", "DIR#Kind/namespace/name[/SPOKE]" or "chart:NAME". Lock files store it.
func (u UnitID) String() string {
	switch {
	case u.Chart != "":
		return ChartPrefix + u.Chart
	case u.Followed():
		return u.Dir + "#" + path.Join(u.Kind, u.Namespace, u.Name, u.Spoke)
	default:
		return u.Dir
	}
}

// Known is false for the zero value.
func (u UnitID) Known() bool { return u != UnitID{} }

// Followed reports whether one of Flux's or Argo CD's objects applies the unit.
func (u UnitID) Followed() bool { return u.Kind != "" }

// InRepository reports whether the unit is a directory of the repository and no more.
func (u UnitID) InRepository() bool { return u.Dir != "" && !u.Followed() }

// Entry is the unit of the entry directory that a followed unit was reached from, and any other unit itself.
func (u UnitID) Entry() UnitID { return UnitID{Dir: u.Dir, Chart: u.Chart} }

// AppliedBy returns the unit that an object applies within the entry.
func (u UnitID) AppliedBy(owner ID) UnitID {
	return UnitID{Dir: u.Dir, Kind: owner.Kind, Namespace: owner.Namespace, Name: owner.Name}
}

// Owner is the kind, namespace and name of the object that applies the unit. It is zero unless the unit is followed.
func (u UnitID) Owner() ID { return ID{Kind: u.Kind, Namespace: u.Namespace, Name: u.Name} }

// IsOwner reports whether the object may be the one that applies the unit. One that names no namespace may land in any.
func (u UnitID) IsOwner(id ID) bool {
	return u.Followed() && u.Kind == id.Kind && u.Name == id.Name && (id.Namespace == "" || id.Namespace == u.Namespace)
}
