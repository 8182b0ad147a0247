package live

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"renderplan.dev/renderplan/internal/change/delta"
	"renderplan.dev/renderplan/internal/change/layout"
	"renderplan.dev/renderplan/internal/follow/owner"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/finding"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// A difference is one object as the cluster has it, and as it would be. Either may be nil.
type difference struct {
	*directory
	old, next *object
	effect    delta.Effect
	why       string
}

// record counts an object, and keeps it if it would change.
func (k *comparison) record(d difference) {
	d.old, d.next = d.comparable(d.old), d.comparable(d.next)
	k.mutex.Lock()
	defer k.mutex.Unlock()
	if d.next != nil {
		k.result.Compared++
	}
	if d.effect == delta.Update {
		if same(d.old, d.next) {
			return
		}
		template := func(o *object) map[string]any {
			fields, _, _ := unstructured.NestedMap(o.Object, "spec", "template")
			return fields
		}
		if d.next.GroupVersionKind().Group == "apps" && d.next.GetKind() != "ReplicaSet" && !reflect.DeepEqual(template(d.old), template(d.next)) {
			d.effect = delta.Restart
		}
	}
	k.differences = append(k.differences, d)
}

// identity returns an object without its content.
func identity(o *object) *object {
	bare := &object{}
	bare.SetGroupVersionKind(o.GroupVersionKind())
	bare.SetNamespace(o.GetNamespace())
	bare.SetName(o.GetName())
	return bare
}

// comparable leaves out the server's bookkeeping, and the fields that the owner is told to ignore.
func (d difference) comparable(o *object) *object {
	if o == nil {
		return nil
	}
	kept := identity(o)
	for key, value := range o.Object {
		if key != "metadata" && key != "status" {
			kept.Object[key] = value
		}
	}
	annotations := o.GetAnnotations()
	if delete(annotations, corev1.LastAppliedConfigAnnotation); len(annotations) > 0 {
		kept.SetAnnotations(annotations)
	}
	if labels := o.GetLabels(); len(labels) > 0 {
		kept.SetLabels(labels)
	}
	for _, rule := range d.owner.IgnoreRules(idOf(o)) {
		for _, pointer := range rule.Pointers {
			if rule.Certain {
				kept = without(kept, pointer)
			}
		}
	}
	return kept
}

// without returns o itself if it has nothing at the pointer.
func without(o *object, pointer string) *object {
	path, errPath := json.Marshal(pointer)
	patch, errPatch := jsonpatch.DecodePatch(fmt.Appendf(nil, `[{"op": "remove", "path": %s}]`, path))
	text, errText := o.MarshalJSON()
	if cmp.Or(errPath, errPatch, errText) != nil {
		return o
	}
	rest := &object{}
	if text, err := patch.Apply(text); err != nil || rest.UnmarshalJSON(text) != nil || rest.GetName() == "" {
		return o
	}
	return rest
}

// finish looks for what would be pruned, and puts all differences in the form that descriptions read.
func (k *comparison) finish(ctx context.Context, dirs []*directory) (Result, error) {
	seen := map[manifest.ID]bool{}
	for _, d := range dirs {
		// Without its variables, the names of its objects are not known.
		if d.live != nil && !d.unknown {
			if err := k.prune(ctx, d, d.owner, d.live.inventory, owner.Pruned, seen); err != nil {
				return Result{}, err
			}
		}
	}
	all := &delta.Delta{Published: k.result.Compared, Rendered: k.result.Compared}
	for _, d := range k.differences {
		one, err := k.deltaOf(d)
		if err != nil {
			return Result{}, err
		}
		all.Files, all.Changes = append(all.Files, one.Files...), append(all.Changes, one.Changes...)
	}
	slices.SortFunc(all.Files, func(a, b delta.FileChange) int { return cmp.Compare(a.Path, b.Path) })
	slices.SortFunc(all.Changes, func(a, b delta.Change) int { return cmp.Compare(cmp.Or(a.New, a.Old).Path, cmp.Or(b.New, b.Old).Path) })
	slices.SortFunc(k.result.Findings, func(a, b finding.Finding) int { return cmp.Compare(a.String(), b.String()) })
	slices.SortFunc(k.result.Gaps, func(a, b finding.Gap) int { return cmp.Compare(a.Target+a.Message, b.Target+b.Message) })
	k.result.Delta = all
	return k.result, nil
}

func (k *comparison) deltaOf(d difference) (*delta.Delta, error) {
	published, files := map[string]delta.PublishedFile{}, []manifest.File(nil)
	old, next := hide(d.old, d.next, d.variables, k.hadOtherSecrets(d))
	for _, o := range []*object{old, next} {
		if o == nil {
			continue
		}
		k.cover.object(o)
		text, err := yaml.Marshal(o.Object)
		if err != nil {
			return nil, err
		}
		roots, err := yamltext.ParseObject(text, k.limits)
		if err != nil {
			return nil, fmt.Errorf("%s in the cluster is past the limits of one object", idOf(o))
		}
		arranged, err := layout.Arrange("", d.ID.String(), d.Dir, []manifest.Rendered{{ID: manifest.IDOf(roots[0]), Text: text}})
		if err != nil {
			return nil, err
		}
		if o == old {
			published[arranged[0].Path] = delta.Bytes(text)
		} else {
			files = arranged
		}
	}
	one, err := delta.Compare(published, files, nil, k.limits)
	if err != nil {
		return nil, err
	}
	for i := range one.Changes {
		change := &one.Changes[i]
		change.Cluster, change.Namespace, change.Effect, change.Why = d.Cluster, cmp.Or(old, next).GetNamespace(), d.effect, k.cover.Replace(d.why)
	}
	return one, nil
}
