package controllers

import (
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/internal/base/fault"
)

// After a restart, a plan behind hundreds of hung ones may not end a run for an hour.
func TestAPlanThatWasFailingHasAMetricWhileItsHostIsSilent(t *testing.T) {
	registry, rp := prometheus.NewRegistry(), &v1alpha1.RenderPlan{}
	markFailed(rp, fault.New(fault.GitOperationFailed, "down"))
	p := &progress{reconciler: &reconciler{metrics: newMetrics(registry, func() int { return 0 })}, rp: rp}
	p.reportSilence(t.Context(), []string{"hung"})

	families, err := registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	for _, family := range families {
		if family.GetName() == "renderplan_plan_ready" && family.GetMetric()[0].GetGauge().GetValue() == 0 {
			return
		}
	}
	t.Error("no series says that the plan is not Ready")
}
