package live

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"

	"renderplan.dev/renderplan/internal/change/delta"
	"renderplan.dev/renderplan/internal/follow"
	"renderplan.dev/renderplan/internal/follow/owner"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/finding"
)

// dryRun asks the API server what applying one rendered object would do.
func (k *comparison) dryRun(ctx context.Context, d *directory, o manifest.Rendered) error {
	rules := owner.Object{Rendered: o, Limits: k.limits}
	role := d.owner.Role(rules)
	if role == owner.Inert || role == owner.Hook || o.ID.Generated {
		return nil
	}
	desired, opaque, err := k.desired(ctx, d, o)
	if err != nil {
		return err
	}
	id := k.lands(d, idOf(desired))
	k.mutex.Lock()
	k.rendered[id] = o
	k.mutex.Unlock()
	desired.SetNamespace(id.Namespace)
	id.Version = o.ID.Version
	if _, namespaced, _ := k.resource(id); namespaced && id.Namespace == "" {
		k.note(d.Unit, finding.Finding{Code: finding.Rejected, Severity: finding.Error, Object: id, Message: "it has no namespace"})
		return nil
	}
	current, err := k.get(ctx, id)
	switch {
	case apierrors.IsForbidden(err):
		k.unknown(d, id, "you may not read it")
		return nil
	case err != nil:
		return err
	case current != nil && (role != owner.Managed || d.owner.Tool() == follow.Flux && exempt(current)):
		return nil
	case opaque && current == nil:
		k.record(difference{directory: d, next: identity(desired), effect: delta.Create})
		return nil
	case opaque:
		k.note(d.Unit, finding.Finding{Code: finding.Uncertain, Severity: finding.Note, Object: id, Message: "it is encrypted, so it is only known to exist"})
		return nil
	}
	if err := k.keepSource(desired, current); err != nil {
		return err
	}
	applied, err := k.send(ctx, d, id, desired, current, d.owner.ServerSide(rules))
	return k.judge(d, id, d.owner.Forces(rules), difference{directory: d, old: current, next: applied}, desired, err)
}

// exempt reports whether the object is marked in the cluster for Flux to leave alone.
func exempt(current *object) bool {
	marked := func(key, value string) bool {
		return strings.EqualFold(current.GetAnnotations()[fluxGroup+key], value) || strings.EqualFold(current.GetLabels()[fluxGroup+key], value)
	}
	return marked("/reconcile", "disabled") || marked("/ssa", "Ignore")
}

// unknown makes an object that could not be dry-run a gap that counts, since nothing is known of what would happen to it.
func (k *comparison) unknown(d *directory, id manifest.ID, why string) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	k.gap(d.Unit, finding.Unfollowed, true, k.cover.id(id).String()+" was not compared: "+why)
}

// send dry-runs the request that the owner's tool would make.
func (k *comparison) send(ctx context.Context, d *directory, id manifest.ID, desired, current *object, serverSide bool) (*object, error) {
	resource, _, err := k.resource(id)
	if err != nil {
		return nil, err
	}
	options := metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}, FieldManager: "argocd-controller"}
	if d.owner.Tool() == follow.Flux {
		options.FieldManager = "kustomize-controller"
		asFlux(d.owner, desired)
	} else {
		keepTracking(d.owner, desired, current)
	}
	patch, err := desired.MarshalJSON()
	kind := types.ApplyPatchType
	if serverSide || current == nil {
		options.Force = new(true)
	} else if err == nil {
		kind, patch, err = threeWay(patch, current)
	}
	if err != nil {
		return nil, err
	}
	return resource.Patch(ctx, id.Name, kind, patch, options)
}

// asFlux adds kustomize-controller's labels. Like it, it passes a built-in kind through its Go type, which drops unknown fields.
func asFlux(kustomization owner.Owner, o *object) {
	if typed, err := scheme.Scheme.New(o.GroupVersionKind()); err == nil && !strings.HasSuffix(o.GetKind(), "Role") &&
		runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, typed) == nil {
		if fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed); err == nil {
			o.Object = fields
		}
	}
	delete(o.Object, "status")
	if kustomization.Known() {
		o.SetLabels(with(with(o.GetLabels(), fluxGroup+"/name", kustomization.ID.Name), fluxGroup+"/namespace", kustomization.ID.Namespace))
	}
}

// keepTracking copies the marks by which Argo CD knows its objects. Which ones it uses is a setting of its own.
func keepTracking(app owner.Owner, desired, current *object) {
	if current == nil {
		return
	}
	for _, key := range []string{"argocd.argoproj.io/tracking-id", "argocd.argoproj.io/installation-id"} {
		if value, marked := current.GetAnnotations()[key]; marked {
			desired.SetAnnotations(with(desired.GetAnnotations(), key, value))
		}
	}
	for key, value := range current.GetLabels() {
		if strings.HasSuffix(key, "/instance") && (value == app.ID.Name || value == app.ID.Namespace+"_"+app.ID.Name) {
			desired.SetLabels(with(desired.GetLabels(), key, value))
		}
	}
}

func with(values map[string]string, key, value string) map[string]string {
	if values == nil {
		values = map[string]string{}
	}
	values[key] = value
	return values
}

// threeWay makes the patch of `kubectl apply`, which removes only what the last such patch had set.
func threeWay(desired []byte, current *object) (types.PatchType, []byte, error) {
	last := []byte(current.GetAnnotations()[corev1.LastAppliedConfigAnnotation])
	now, err := json.Marshal(current.Object)
	if err != nil {
		return "", nil, err
	}
	if typed, err := scheme.Scheme.New(current.GroupVersionKind()); err == nil {
		schema, err := strategicpatch.NewPatchMetaFromStruct(typed)
		if err != nil {
			return "", nil, err
		}
		patch, err := strategicpatch.CreateThreeWayMergePatch(last, desired, now, schema, true)
		if err != nil {
			// The message would quote the object.
			return "", nil, apierrors.NewBadRequest("one of its lists has an element without its key, or of the wrong type")
		}
		return types.StrategicMergePatchType, patch, nil
	}
	patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch(last, desired, now)
	return types.MergePatchType, patch, err
}

// judge records the outcome of a dry run. It returns an error only if the cluster gave no answer.
func (k *comparison) judge(d *directory, id manifest.ID, forces bool, outcome difference, desired *object, err error) error {
	refusal, answered := errors.AsType[*apierrors.StatusError](err)
	rejected := finding.Finding{Code: finding.Rejected, Severity: finding.Error, Object: id}
	switch {
	case err == nil && outcome.old != nil:
		outcome.effect = delta.Update
	case err == nil, (meta.IsNoMatchError(err) || apierrors.IsNotFound(err)) && k.awaitsRender(id):
		outcome.next, outcome.effect = desired, delta.Create
	case meta.IsNoMatchError(err):
		rejected.Message = "the cluster does not serve " + desired.GetAPIVersion() + " " + id.Kind
	case !answered || apierrors.IsUnauthorized(err) || apierrors.IsTooManyRequests(err) || apierrors.IsServiceUnavailable(err) || apierrors.IsTimeout(err):
		return err
	case apierrors.IsForbidden(err) && strings.Contains(err.Error(), " cannot "):
		k.unknown(d, id, "a dry run takes the right to patch it, which you lack")
		return nil
	case outcome.old != nil && immutable(refusal) && forces:
		outcome.next, outcome.effect = desired, delta.Recreate
	default:
		if outcome.old != nil && immutable(refusal) {
			rejected.Code = finding.Immutable
		}
		rejected.Field, rejected.Message = explain(refusal.Status(), id.IsSecret() || d.variables.isSecret(fmt.Sprint(desired.Object)))
	}
	if rejected.Message != "" {
		k.note(d.Unit, rejected)
	} else {
		k.record(outcome)
	}
	return nil
}

// awaitsRender reports whether the render has the Namespace or the CRD that an object needs.
func (k *comparison) awaitsRender(id manifest.ID) bool {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	if _, _, err := k.resource(id); err == nil {
		_, rendered := k.rendered[manifest.ID{Kind: "Namespace", Name: id.Namespace}]
		return rendered
	}
	for _, u := range k.units {
		if slices.ContainsFunc(u.Objects, func(o manifest.Rendered) bool {
			return o.ID.Kind == "CustomResourceDefinition" && strings.HasSuffix(o.ID.Name, "."+id.Group)
		}) {
			return true
		}
	}
	return false
}

func immutable(refusal *apierrors.StatusError) bool {
	message := refusal.Error()
	return apierrors.IsInvalid(refusal) && (strings.Contains(message, "immutable") || strings.Contains(message, "updates to ") || strings.Contains(message, "cannot change"))
}

// explain words a refusal. The server's own message may quote the object's values, so a secret one gets only the reason.
func explain(status metav1.Status, secret bool) (field, message string) {
	const longest = 300
	reason, message := string(status.Reason), status.Message
	if status.Details != nil && len(status.Details.Causes) > 0 && status.Details.Causes[0].Field != "" {
		cause := status.Details.Causes[0]
		field, reason, message = cause.Field, string(cause.Type), cause.Message
	}
	switch {
	case secret:
		message = reason + " (the message is hidden, since it may quote a Secret)"
	case len(message) > longest:
		message = strings.ToValidUTF8(message[:longest/2]+" [...] "+message[len(message)-longest/2:], "")
	}
	return field, "the API server refuses it: " + message
}
