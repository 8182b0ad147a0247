package controllers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/fluxcd/pkg/runtime/conditions"
	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/internal/engine"
)

// The reasons of events. A failure has that of its Ready condition.
const (
	reasonPublished = "Published"
	reasonRecovered = "Recovered"
	reasonWarnings  = "NewWarnings"
	reasonRemoved   = "Removed"
	reasonOrphaned  = "Orphaned"

	reasonPreviewFailed    = "PreviewFailed"
	reasonPreviewRecovered = "PreviewRecovered"
)

// A notice is one event.
type notice struct{ kind, reason, message string }

// announce tells what a run has changed. A run that ends as the last one did is silent.
func (r *reconciler) announce(ctx context.Context, before, after *v1alpha1.RenderPlan, report engine.Report) {
	for _, n := range notices(before, after, report) {
		r.emit(ctx, after, n, report)
	}
}

func notices(before, after *v1alpha1.RenderPlan, report engine.Report) (all []notice) {
	const ready = meta.ReadyCondition
	reason, message := conditions.GetReason(after, ready), conditions.GetMessage(after, ready)
	switch {
	case report.Changed && !report.Idle:
		all = append(all, notice{corev1.EventTypeNormal, reasonPublished, describePublished(report)})
	case conditions.IsFalse(before, ready) && conditions.IsTrue(after, ready):
		all = append(all, notice{corev1.EventTypeNormal, reasonRecovered, message})
	}
	if conditions.IsFalse(after, ready) && (reason != conditions.GetReason(before, ready) || message != conditions.GetMessage(before, ready)) {
		all = append(all, notice{corev1.EventTypeWarning, reason, message})
	}
	known := func(warning string) bool { return slices.Contains(before.Status.Warnings, warning) }
	if fresh := slices.DeleteFunc(slices.Clone(after.Status.Warnings), known); len(fresh) > 0 {
		all = append(all, notice{corev1.EventTypeWarning, reasonWarnings, strings.Join(fresh, "\n")})
	}
	return all
}

func describePublished(report engine.Report) string {
	var results []string
	if report.Commit != "" {
		results = append(results, "commit "+report.Commit)
	}
	if report.PullRequest != "" {
		results = append(results, "pull request "+report.PullRequest)
	}
	if report.OCIDigest != "" {
		results = append(results, "artifact "+report.OCIDigest)
	}
	return fmt.Sprintf("Published %s as %s", report.SourceRevision, strings.Join(results, " and "))
}

// emit logs a notice and records it as an event.
func (r *reconciler) emit(ctx context.Context, rp *v1alpha1.RenderPlan, n notice, report engine.Report) {
	message := bound(n.message, maxMessageBytes)
	if log := ctrl.LoggerFrom(ctx); n.kind == corev1.EventTypeWarning {
		log.Error(errors.New(message), n.reason)
	} else {
		log.Info(message, "reason", n.reason)
	}
	// notification-controller drops the keys that lack the object's API group.
	metadata := map[string]string{}
	for key, value := range map[string]string{
		"revision": report.SourceRevision, "outputCommit": report.Commit, "pullRequest": report.PullRequest, "ociDigest": report.OCIDigest,
	} {
		if value != "" {
			metadata[v1alpha1.GroupVersion.Group+"/"+key] = value
		}
	}
	r.events.AnnotatedEventf(rp, nil, metadata, n.kind, n.reason, "Render", "%s", message)
}
