{{- with .Values.metrics.serviceMonitor }}
{{- if .enabled }}
apiVersion: v1
kind: Service
metadata:
  {{- include "renderplan.metadata" (list $ "metrics") | nindent 2 }}
    app.kubernetes.io/component: metrics
spec:
  selector:
    {{- include "renderplan.selector" $ | nindent 4 }}
  ports:
  - {name: metrics, port: 8080, targetPort: metrics}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "renderplan.name" $ }}-metrics
  namespace: {{ quote $.Release.Namespace }}
  labels:
    {{- merge (deepCopy (.labels | default dict)) (include "renderplan.labels" $ | fromYaml) | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "renderplan.selector" $ | nindent 6 }}
      app.kubernetes.io/component: metrics
  endpoints:
  - port: metrics
    interval: {{ quote .interval }}
    # The label "namespace" must stay the plan's, and not become the pod's.
    honorLabels: true
    relabelings:
    - action: replace
      targetLabel: job
      replacement: {{ include "renderplan.job" $ | quote }}
{{- end }}
{{- end }}
