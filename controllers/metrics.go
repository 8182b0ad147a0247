package controllers

import (
	"github.com/fluxcd/pkg/apis/meta"
	"github.com/fluxcd/pkg/runtime/conditions"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/apimachinery/pkg/types"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/internal/publish/preview"
)

// metrics has a series for each plan only where an alert needs one.
type metrics struct {
	runs, targets    *prometheus.CounterVec
	stages           *prometheus.HistogramVec
	pushRetries      prometheus.Counter
	ready, suspended *prometheus.GaugeVec
	previews         *prometheus.CounterVec
	previewsReady    *prometheus.GaugeVec
}

func newMetrics(registry prometheus.Registerer, workerRestarts func() int) *metrics {
	factory := promauto.With(registry)
	factory.NewCounterFunc(prometheus.CounterOpts{
		Name: "renderplan_worker_restarts_total", Help: "Build workers that had to be replaced.",
	}, func() float64 { return float64(workerRestarts()) })
	return &metrics{
		runs: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "renderplan_runs_total", Help: "Runs, by result: published, unchanged, idle or failed.",
		}, []string{"result"}),
		targets: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "renderplan_targets_total", Help: "Targets, by result: built, or reused from the cache.",
		}, []string{"result"}),
		stages: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name: "renderplan_stage_duration_seconds", Help: "Time that a run spent in each stage.",
			Buckets: prometheus.ExponentialBucketsRange(0.005, 600, 14),
		}, []string{"stage"}),
		pushRetries: factory.NewCounter(prometheus.CounterOpts{
			Name: "renderplan_push_retries_total", Help: "Pushes that were made again because the branch had moved.",
		}),
		ready: factory.NewGaugeVec(prometheus.GaugeOpts{
			Name: "renderplan_plan_ready", Help: "1 if the plan's last run succeeded, else 0.",
		}, []string{"namespace", "name"}),
		previews: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "renderplan_previews_total", Help: "Renders of pull requests, by result: passed, failed or untouched.",
		}, []string{"result"}),
		previewsReady: factory.NewGaugeVec(prometheus.GaugeOpts{
			Name: "renderplan_plan_previews_ready", Help: "1 if the plan could report on all of its source's pull requests, else 0.",
		}, []string{"namespace", "name"}),
		suspended: factory.NewGaugeVec(prometheus.GaugeOpts{
			Name: "renderplan_plan_suspended", Help: "1 if the plan is suspended, else 0.",
		}, []string{"namespace", "name"}),
	}
}

func (m *metrics) observeRun(run outcome) {
	result := "unchanged"
	switch {
	case run.failure != nil:
		result = "failed"
	case run.Idle:
		result = "idle"
	case run.Changed:
		result = "published"
	}
	m.runs.WithLabelValues(result).Inc()
	// An idle run's report repeats the last real one's.
	if run.Idle {
		return
	}
	for stage, took := range run.Stages {
		m.stages.WithLabelValues(string(stage)).Observe(took.Seconds())
	}
	m.pushRetries.Add(float64(run.Retries))
	m.targets.WithLabelValues("built").Add(float64(run.Built))
	// A failed run may not have come to all of its targets.
	if run.failure == nil {
		m.targets.WithLabelValues("reused").Add(float64(max(run.Targets-run.Built, 0)))
	}
}

func (m *metrics) observePlan(rp *v1alpha1.RenderPlan) {
	value := map[bool]float64{true: 1}
	m.ready.WithLabelValues(rp.Namespace, rp.Name).Set(value[conditions.IsTrue(rp, meta.ReadyCondition)])
	m.suspended.WithLabelValues(rp.Namespace, rp.Name).Set(value[rp.Spec.Suspend])
}

func (m *metrics) observePreviews(rp *v1alpha1.RenderPlan, outcome preview.Outcome, err error) {
	m.previews.WithLabelValues("passed").Add(float64(outcome.Passed))
	m.previews.WithLabelValues("failed").Add(float64(outcome.Failed))
	m.previews.WithLabelValues("untouched").Add(float64(outcome.Untouched))
	m.previewsReady.WithLabelValues(rp.Namespace, rp.Name).Set(map[bool]float64{true: 1}[err == nil])
}

func (m *metrics) forget(plan types.NamespacedName) {
	m.ready.DeleteLabelValues(plan.Namespace, plan.Name)
	m.suspended.DeleteLabelValues(plan.Namespace, plan.Name)
}
