package follow

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/manifest"
)

const (
	// maxDepth bounds a chain of objects that each apply the next.
	maxDepth = 20
	// maxRounds bounds builds that keep changing each other's lookups.
	maxRounds = 5 * maxDepth
	// maxSteps bounds the objects of one entry, which templates can multiply.
	maxSteps = 50_000
)

// A Tree is all that one entry directory leads to. A build may look up objects
// that only a later build gives, so a step is built again until its lookups stop changing.
type Tree struct {
	entry  *Step
	known  map[identity]*Step
	rounds int

	// Of the last call of Next:
	steps     []*Step
	root      *Step
	inventory *Inventory
	conflicts []error
}

// identity is an object's ID without its version, and its cluster.
type identity struct{ kind, namespace, name, spoke string }

func (l *Lead) identity() identity { return identity{l.ID.Kind, l.ID.Namespace, l.ID.Name, l.Spoke} }

// A Step is the entry directory or one followed object.
type Step struct {
	// Lead is nil for the entry.
	Lead *Lead
	// Result is nil until the caller of Next has built the step.
	Result *Result

	parent *Step
	// root is set for the first object whose path is the entry.
	root bool
	// reported is the text that the parent gave. Lead has another once the object applies itself.
	reported string
	standing
}

// A Result is a step's build. One that failed has only Lookups and Err.
type Result struct {
	Outcome
	Objects []manifest.Rendered
	Lookups []Lookup
	Err     error
}

// Preview reports whether the step is a HelmRelease, whose objects seldom matter to another step.
func (s *Step) Preview() bool { return s.Lead != nil && s.Lead.ID.Kind == HelmRelease }

// Dir is the step's directory below the entry's `into`, or "" if it has none. The step has been built.
func (s *Step) Dir() string {
	switch {
	case s.Lead == nil || s.root:
		return EntryDir
	case s.Result.Reason != "":
		return ""
	case s.Result.Incomplete:
		return s.Lead.UnsyncedDir()
	case s.mirrored():
		return MirrorDir + "/" + Dir(s.Lead.ID)
	default:
		return s.Lead.Dir()
	}
}

// Parent is the step whose build gave this one's object, and nil for the entry.
func (s *Step) Parent() *Step { return s.parent }

func (s *Step) String() string {
	if s.Lead == nil {
		return "the entry directory"
	}
	return s.Lead.ID.String()
}

// NewTree returns a tree in which only the entry is known.
func NewTree() *Tree { return &Tree{entry: &Step{}, known: map[identity]*Step{}} }

// Next returns the steps to build now, and the inventory that their lookups see.
// The caller sets the Result of each and calls Next again, until there are none.
func (t *Tree) Next() ([]*Step, *Inventory, error) {
	if t.rounds++; t.rounds > maxRounds {
		return nil, nil, fault.New(fault.BuildFailed, "following does not come to an end: an object keeps changing the source or the variables that it is built from")
	}
	if err := t.walk(); err != nil {
		return nil, nil, err
	}
	t.inventory = newInventory(t.Steps())
	var due, previews []*Step
	for _, step := range t.steps {
		switch {
		case step.Result != nil && t.inventory.Of(step.Lead).Repeats(step.Result.Lookups):
		case step.Preview():
			previews = append(previews, step)
		default:
			due = append(due, step)
		}
	}
	if len(due) > 0 {
		return due, t.inventory, nil
	}
	if len(t.conflicts) > 0 {
		return nil, nil, errors.Join(t.conflicts...)
	}
	if len(previews) == 0 {
		t.settle()
	}
	// Previews are slow, so they come last. Only one that asks for the APIs that the others add is built again.
	return previews, t.inventory, nil
}

// walk lists the steps that the results so far lead to, breadth first.
func (t *Tree) walk() error {
	t.steps, t.root, t.conflicts = []*Step{t.entry}, nil, nil
	reached := map[identity]*Step{}
	for i := 0; i < len(t.steps); i++ {
		from := t.steps[i]
		from.root = false
		if from.Result == nil {
			continue
		}
		if self := t.appliedBySelf(from); self != nil && self.texts() != from.Lead.texts() {
			// The cluster ends up with the definition that the object applies.
			from.Lead, from.Result = self, nil
			continue
		}
		if from.Result.Entry && t.root == nil {
			t.root, from.root = from, true
		}
		for _, lead := range t.leadsOf(from) {
			if first := reached[lead.identity()]; first != nil {
				t.meetAgain(first, from, lead)
				continue
			}
			step := t.stepFor(lead, from)
			if chain := step.chain(nil); len(chain) > maxDepth {
				return fault.New(fault.LimitExceeded, "following goes more than %d objects deep: %s", maxDepth, strings.Join(chain, " applies "))
			}
			reached[lead.identity()], t.steps = step, append(t.steps, step)
		}
		if len(t.steps) > maxSteps {
			return fault.New(fault.LimitExceeded, "the entry leads to more than %d objects to follow", maxSteps)
		}
	}
	return nil
}

// leadsOf gives for the entry only the object whose path is the entry, if it holds one. What
// that object applies may differ from the bare directory, as when it patches its siblings.
func (t *Tree) leadsOf(s *Step) []Lead {
	if s == t.entry {
		for _, lead := range s.Result.Leads {
			if known := t.known[lead.identity()]; known != nil && known.reported == lead.texts() && known.Result != nil && known.Result.Entry {
				return []Lead{lead}
			}
		}
	}
	return s.Result.Leads
}

func (t *Tree) appliedBySelf(s *Step) *Lead {
	for _, lead := range s.Result.Leads {
		if s.Lead != nil && lead.identity() == s.Lead.identity() {
			return &lead
		}
	}
	return nil
}

// stepFor keeps a known step, with its result, if the lead has not changed.
func (t *Tree) stepFor(lead Lead, parent *Step) *Step {
	step := t.known[lead.identity()]
	if step == nil || step.reported != lead.texts() {
		step = &Step{Lead: &lead, reported: lead.texts()}
		t.known[lead.identity()] = step
	}
	step.parent = parent
	return step
}

// meetAgain judges a second definition, in from, of the object that first follows.
func (t *Tree) meetAgain(first, from *Step, lead Lead) {
	switch chain := from.chain(first); {
	case first == from:
	// An ApplicationSet may generate the Application that syncs it.
	case chain != nil && !from.Result.Entry && first.Lead.ID.Kind != ApplicationSet:
		t.conflicts = append(t.conflicts, fault.New(fault.BuildFailed,
			"these objects form a cycle: %s applies %s. Remove one of them from the other's path, or skip it", strings.Join(chain, " applies "), first))
	case lead.Spec != first.Lead.Spec:
		t.conflicts = append(t.conflicts, fault.New(fault.BuildFailed,
			"%s is applied by both %s and %s, with different specs: remove one of them, or skip it", first, first.parent, from))
	}
}

// chain names the objects from top down to s, or from the first one if top is nil. It is nil if top is not above s.
func (s *Step) chain(top *Step) []string {
	var names []string
	for ; s.Lead != nil; s = s.parent {
		if names = append(names, s.String()); s == top {
			top = nil
			break
		}
	}
	if top != nil {
		return nil
	}
	slices.Reverse(names)
	return names
}

// Steps returns the tree, which is finished once Next returns no step. The bare entry is left out if an object's path is the entry.
func (t *Tree) Steps() []*Step {
	if t.root != nil {
		return t.steps[1:]
	}
	return t.steps
}

// Repointed returns the texts that replace some of a step's objects, by their positions.
func (t *Tree) Repointed(s *Step) map[int][]byte {
	texts := map[int][]byte{}
	for _, lead := range s.Result.Leads {
		if followed := t.known[lead.identity()]; lead.Index != Generated && followed != nil && followed.synced {
			texts[lead.Index] = followed.Result.Repointed
		}
	}
	return texts
}

// Unfollowed lists the objects whose effects are not shown, each once.
func (t *Tree) Unfollowed() []Unfollowed {
	all := t.outsideRoot()
	for _, step := range t.Steps() {
		if reason := step.Result.Reason; reason != "" {
			if step.Lead.Index == Generated && step.parent.Result.Repointed != nil {
				reason += ", so " + step.parent.String() + " keeps its source"
			}
			all = append(all, Unfollowed{ID: step.Lead.ID, Reason: reason, Lead: step.Lead, By: step.Parent()})
		}
		for _, o := range step.Result.Unfollowed {
			o.By = step
			all = append(all, o)
		}
	}
	return once(all)
}

// Skipped lists the objects that the plan says not to follow, each once.
func (t *Tree) Skipped() []Unfollowed {
	var all []Unfollowed
	for _, step := range t.Steps() {
		for _, lead := range step.Result.Skipped {
			all = append(all, Unfollowed{ID: lead.ID, Lead: &lead, By: step})
		}
	}
	return once(all)
}

func once(all []Unfollowed) []Unfollowed {
	type key struct {
		id            manifest.ID
		reason, spoke string
	}
	seen := map[key]bool{}
	return slices.DeleteFunc(all, func(u Unfollowed) bool {
		k := key{u.ID, u.Reason, cmp.Or(u.Lead, &Lead{}).Spoke}
		repeated := seen[k]
		seen[k] = true
		return repeated
	})
}
