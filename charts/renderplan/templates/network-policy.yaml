{{- with .Values.networkPolicy }}
{{- if .enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "renderplan.metadata" (list $ "controller") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "renderplan.selector" $ | nindent 6 }}
  policyTypes: [Ingress{{ if .egress }}, Egress{{ end }}]
  ingress:
  {{- range $port, $peers := dict "webhook" .webhookFrom "metrics" .metricsFrom }}
  - ports: [{port: {{ $port }}, protocol: TCP}]
    {{- with $peers }}
    from:
    {{- toYaml . | nindent 4 }}
    {{- end }}
  {{- end }}
  {{- with .egress }}
  egress:
  - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}
{{- end }}
