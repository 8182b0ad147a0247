package effect

import (
	"bytes"
	"slices"

	"renderplan.dev/renderplan/internal/apiserver"
	"renderplan.dev/renderplan/internal/change/delta"
	"renderplan.dev/renderplan/internal/follow/owner"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// An edit is how an object's two texts differ.
type edit struct {
	differs, restarts bool
	// forced is set if the API server refuses the update, and the owner then deletes the object.
	forced bool
}

// update judges an object that its owner applies over the one in the cluster.
func (s *settlement) update(it *item) outcome {
	now := s.applier(it.New.Dir())
	if !s.differs(it) {
		return outcome{effect: delta.None}
	}
	// A new hash is a new name, and so an object that is not there yet.
	switch role := now.Role(it.New.Owned()); {
	case role == owner.Inert:
		return passedOver(now)
	case it.Old.ID.Name != it.New.ID.Name:
		return outcome{effect: delta.Update}
	case role == owner.CreateOnly:
		return outcome{delta.None, delta.NotApplied, now.String() + " creates it, and never updates it"}
	case role == owner.Hook:
		return s.rerun(it)
	case it.edit.forced:
		return outcome{effect: delta.Recreate, why: "the API server refuses the update, and " + now.String() + " forces it"}
	case it.edit.restarts:
		return outcome{effect: delta.Restart}
	default:
		return outcome{effect: delta.Update}
	}
}

// rerun judges a hook that its owner applies.
func (s *settlement) rerun(it *item) outcome {
	again := outcome{effect: delta.Recreate, why: s.after.Owner(it.New.Dir()).String() + " makes it anew each time"}
	// An object that is marked to be replaced is no hook, and may well be a workload.
	if it.New.Owned().IsHook() {
		again.cause = delta.Rerun
	}
	if s.before.Owner(it.Old.Dir()).Transient(it.Old.Owned()) {
		again.effect = delta.Create
	}
	return again
}

// differs reports whether a pair differs in a value.
func (s *settlement) differs(it *item) bool {
	if it.edit == nil {
		it.edit = s.compare(it.Old, it.New, s.after.Owner(it.New.Dir()))
	}
	return it.edit.differs
}

func (s *settlement) compare(a, b *delta.Object, by owner.Owner) *edit {
	if bytes.Equal(a.Text, b.Text) {
		return &edit{}
	}
	old, _ := a.Root()
	next, _ := b.Root()
	if old == nil || next == nil {
		return &edit{differs: true}
	}
	// Both land in one namespace, whether or not they name it.
	if namespace := next.Get("metadata", "namespace"); namespace != nil && old.Get("metadata") != nil {
		old.Get("metadata").Set("namespace", namespace.Clone())
	} else if metadata := old.Get("metadata"); metadata != nil {
		metadata.Delete("namespace")
	}
	if same(old, next) {
		return &edit{}
	}
	return &edit{
		differs: true, restarts: s.restarts(b, old.Get("spec"), next.Get("spec")),
		forced: (by.Forces(b.Owned()) || by.Forces(a.Owned())) && s.refusesUpdate(b, by, old, next),
	}
}

func (s *settlement) refusesUpdate(o *delta.Object, by owner.Owner, old, next *yamltext.Node) bool {
	r := apiserver.Request{Old: old, New: next, Namespace: s.after.Place(o).ID.Namespace, ServerSide: by.ServerSide(o.Owned())}
	if definitions, _ := s.after.Definitions(o); definitions != nil {
		r.Definition = definitions[0]
	}
	return apiserver.Refuses(r)
}

// restarts reports whether a controller replaces the pods of a workload's template.
func (s *settlement) restarts(o *delta.Object, old, next *yamltext.Node) bool {
	switch o.ID.Group + "/" + o.ID.Kind {
	case "apps/Deployment", "apps/StatefulSet", "apps/DaemonSet", "argoproj.io/Rollout":
	default:
		return false
	}
	return !same(old.Get("template"), next.Get("template")) && (rolls(next) && old.Text("replicas") != "0" || s.isRunByRollout(o))
}

// rolls reports whether a workload with this spec has pods, and replaces them by itself.
func rolls(spec *yamltext.Node) bool {
	return spec.Text("paused") != "true" && spec.Text("updateStrategy", "type") != "OnDelete" && spec.Text("replicas") != "0"
}

// isRunByRollout reports whether an Argo Rollout takes its template from the workload, which then usually has no replicas of its own.
func (s *settlement) isRunByRollout(o *delta.Object) bool {
	place, near := s.after.Place(o), s.after.Objects(o.Dir())
	if place.Cluster != "" {
		near = s.after.In(place.Cluster)
	}
	return slices.ContainsFunc(near, func(rollout *delta.Object) bool {
		if rollout.ID.Group != "argoproj.io" || rollout.ID.Kind != "Rollout" || s.after.Place(rollout).ID.Namespace != place.ID.Namespace {
			return false
		}
		root, _ := rollout.Root()
		ref := root.Get("spec", "workloadRef")
		return ref.Text("kind") == o.ID.Kind && ref.Text("name") == o.ID.Name && rolls(root.Get("spec"))
	})
}
