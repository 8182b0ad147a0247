package review

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"renderplan.dev/renderplan/internal/base/distinct"
	"renderplan.dev/renderplan/internal/base/phrase"
	"renderplan.dev/renderplan/internal/change/delta"
	"renderplan.dev/renderplan/internal/manifest/fieldpath"
	"renderplan.dev/renderplan/internal/manifest/finding"
)

// An outline is a delta with the changed fields of each object. Every format reads it.
type outline struct {
	delta   *delta.Delta
	context Context
	// objects are sorted by action and then by output directory.
	objects                       []*objectChange
	ignoredFields, ignoredObjects int
	// compared is set if the sides are two parts of one render.
	compared bool
}

type objectChange struct {
	delta.Change
	place place
	class class
	// all are the changed fields that are not ignored. fields are those of them that people are shown.
	all, fields []fieldChange
	ignored     int
	// routines are the sorts of the fields that are only counted.
	routines []routine
	// definition takes the place of a CRD's fields.
	definition *definitionChange
	// refused is set if an error says that the cluster will not take the object, so that its effect does not come about.
	refused, refusedBefore bool
}

func newOutline(d *delta.Delta, c Context) (*outline, error) {
	o := &outline{delta: d, context: c}
	renamed := rehashes{}
	for _, change := range d.Changes {
		if rehashed(change) {
			renamed[change.New.ID.Name] = distinct.Append(renamed[change.New.ID.Name], change.Old.ID.Name)
		}
	}
	refused := c.refusals()
	// Environments often have the very same object, which is then parsed once.
	compared := map[[2]string]objectChange{}
	for _, change := range slices.Concat(group(d)...) {
		side := latest(change)
		var object objectChange
		if change.Old != nil && change.New != nil {
			texts := [2]string{string(change.Old.Text), string(change.New.Text)}
			var known bool
			if object, known = compared[texts]; !known {
				diff, err := diffObject(change, c.Ignore)
				if err != nil {
					return nil, err
				}
				object = sortFields(diff, classOf(side.ID), renamed, c.Ignore)
				compared[texts] = object
			}
		}
		object.Change, object.class, object.place = change, classOf(side.ID), c.placeOf(side.Dir(), side.Target, change.Cluster)
		// What is deleted first is gone all the same.
		anew, isRefused := refused[finding.Subject{Target: side.Dir(), Object: side.ID}]
		object.refused = isRefused && change.New != nil && !change.Effect.Destroys() && (anew || change.Effect != delta.None)
		object.refusedBefore = object.refused && !anew
		o.objects = append(o.objects, &object)
		o.ignoredFields += object.ignored
		o.ignoredObjects += min(object.ignored, 1)
	}
	return o, nil
}

// sortFields tells the fields that are shown from those that are ignored, counted or summed up.
func sortFields(diff objectDiff, kind class, renamed rehashes, ignore []fieldpath.Path) (c objectChange) {
	isIgnored := func(f fieldChange) bool { return f.ignored }
	c.all = slices.DeleteFunc(slices.Clone(diff.fields), isIgnored)
	c.ignored = len(diff.fields) - len(c.all)
	fields := c.all
	if old := renamed.apply(diff.old, diff.next); old != nil && len(c.all) > 0 {
		c.routines, fields = []routine{generatedName}, slices.DeleteFunc(diffTrees(old, diff.next, ignore).fields, isIgnored)
	}
	for _, f := range fields {
		if r := routineOf(f); r == "" {
			c.fields = append(c.fields, f)
		} else {
			c.routines = distinct.Append(c.routines, r)
		}
	}
	if kind == schemas && len(c.fields) > 0 {
		c.definition, c.fields = newDefinitionChange(diff.old, c.fields), nil
	}
	return c
}

// isRoutine reports whether nothing but routine fields change, and the cluster does no more than store them.
func (c *objectChange) isRoutine() bool {
	return !c.refused && len(c.routines) > 0 && len(c.fields) == 0 && c.definition == nil && !c.movedAway() && !rehashed(c.Change) &&
		!slices.Contains([]delta.Effect{delta.Restart, delta.Recreate, delta.Delete, delta.Orphan}, c.Effect)
}

// shows reports whether a changed field is among those that people are shown.
func (c *objectChange) shows(f fieldChange) bool {
	return slices.ContainsFunc(c.fields, func(shown fieldChange) bool { return shown.Path == f.Path })
}

// movedAway reports whether the object goes to another directory. Within one, it changes files only with its name.
func (c *objectChange) movedAway() bool { return c.Moved() && c.Old.Dir() != c.New.Dir() }

// remarks are the sentences that follow the verdict.
func (o *outline) remarks() (sentences []string) {
	if held := o.context.Held; held > 0 {
		sentences = append(sentences, "Change filters keep "+phrase.Count(held, "field")+" as published.")
	}
	if o.ignoredFields > 0 {
		sentences = append(sentences, fmt.Sprintf("spec.review.ignore hides %s in %s.", phrase.Count(o.ignoredFields, "changed field"), phrase.Count(o.ignoredObjects, "object")))
	}
	return append(sentences, o.context.standing()...)
}

const layoutOnly = "comments or layout only"

// note is what a template is told of an object beside its fields. It is not escaped.
func (c *objectChange) note() string {
	switch {
	case c.Restored:
		return "restored after a hand edit"
	case c.Moved():
		return "was in " + c.Old.Path
	case actionOf(c.Change) == changed && len(c.all)+c.ignored == 0 && !bytes.Equal(c.Old.Text, c.New.Text):
		return layoutOnly
	default:
		return ""
	}
}

// remark is what people are told of an object beside its fields and its effect. It is not escaped.
func (c *objectChange) remark() string {
	var parts []string
	// The heading names the owner that an object goes with.
	if c.Cause != delta.OwnerGoes || c.Effect != delta.Delete {
		parts = append(parts, cause(c.Change))
	}
	if rehashed(c.Change) {
		parts = append(parts, "new hash")
	}
	if c.movedAway() || !rehashed(c.Change) && (!c.Moved() || len(c.all) == 0) {
		parts = append(parts, c.note())
	}
	switch {
	case c.definition != nil && c.Effect == delta.None:
	case c.definition != nil:
		parts = append(parts, c.definition.String())
	case len(c.fields) == 0 && len(c.routines) > 0 && !rehashed(c.Change):
		parts = append(parts, "new "+strings.Join(phrase.Each(c.routines, func(r routine) string { return string(r) }), " and "))
	}
	return joinPresent(parts, "; ")
}

// named lists what name gives for the objects, each once.
func named(objects []*objectChange, name func(*delta.Object) string) []string {
	return distinct.Of(phrase.Each(objects, func(c *objectChange) string { return name(latest(c.Change)) }))
}
