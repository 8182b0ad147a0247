{{- with .Values.metrics.prometheusRule }}
{{- if .enabled }}
{{- if not $.Values.metrics.serviceMonitor.enabled }}
{{- fail "metrics.prometheusRule.enabled needs metrics.serviceMonitor.enabled, which sets the job label that the rules select" }}
{{- end }}
{{- $job := include "renderplan.job" $ }}
{{- $ours := printf "{job=%q}" $job }}
{{- $plan := "{{ $labels.namespace }}/{{ $labels.name }}" }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "renderplan.name" $ }}-alerts
  namespace: {{ quote $.Release.Namespace }}
  labels:
    {{- merge (deepCopy (.labels | default dict)) (include "renderplan.labels" $ | fromYaml) | toYaml | nindent 4 }}
spec:
  groups:
  - name: renderplan
    rules:
    - alert: RenderPlanNotReady
      expr: |-
        max by (namespace, name) (renderplan_plan_ready{{ $ours }}) == 0
        unless on (namespace, name) renderplan_plan_suspended{{ $ours }} == 1
      for: {{ quote .for }}
      labels: {severity: warning}
      annotations:
        summary: The plan {{ $plan }} is not Ready.
        description: Changes to its source may not be published. Its Ready condition gives the reason.
    - alert: RenderPlanPreviewsFailing
      expr: |-
        max by (namespace, name) (renderplan_plan_previews_ready{{ $ours }}) == 0
        unless on (namespace, name) renderplan_plan_suspended{{ $ours }} == 1
      for: {{ quote .for }}
      labels: {severity: warning}
      annotations:
        summary: The plan {{ $plan }} cannot report on pull requests.
        description: Its PreviewFailed event gives the reason.
    - alert: RenderPlanControllerDown
      expr: absent(leader_election_master_status{{ $ours }} == 1)
      for: {{ quote .for }}
      labels: {severity: critical, namespace: {{ quote $.Release.Namespace }}}
      annotations:
        summary: No replica of {{ $job }} is running plans.
        description: No pod holds the leader's lease, or Prometheus cannot scrape the pod that does.
{{- end }}
{{- end }}
