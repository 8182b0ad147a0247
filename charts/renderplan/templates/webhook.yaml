{{- $service := printf "%s-webhook" (include "renderplan.name" .) }}
apiVersion: v1
kind: Service
metadata:
  {{- include "renderplan.metadata" (list . "webhook") | nindent 2 }}
spec:
  # Every replica of every shard can take a webhook for any plan.
  selector:
    app.kubernetes.io/name: renderplan
  ports:
  - {name: http, port: 80, targetPort: webhook}
{{- with .Values.webhook.ingress }}
{{- if .enabled }}
{{- $host := required "webhook.ingress.enabled needs webhook.ingress.host" .host }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "renderplan.metadata" (list $ "webhook") | nindent 2 }}
  {{- with .annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- with .className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with .tlsSecretName }}
  tls:
  - hosts: [{{ quote $host }}]
    secretName: {{ quote . }}
  {{- end }}
  rules:
  - host: {{ quote $host }}
    http:
      paths:
      - path: {{ quote .path }}
        pathType: Prefix
        backend:
          service:
            name: {{ $service }}
            port: {name: http}
{{- end }}
{{- end }}
{{- with .Values.webhook.httpRoute }}
{{- if .enabled }}
{{- if not .parentRefs }}
{{- fail "webhook.httpRoute.enabled needs a Gateway in webhook.httpRoute.parentRefs" }}
{{- end }}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  {{- include "renderplan.metadata" (list $ "webhook") | nindent 2 }}
  {{- with .annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  parentRefs:
  {{- toYaml .parentRefs | nindent 2 }}
  {{- with .hostnames }}
  hostnames:
  {{- toYaml . | nindent 2 }}
  {{- end }}
  rules:
  - matches:
    - path: {type: PathPrefix, value: {{ quote .path }}}
    backendRefs:
    - {name: {{ $service }}, port: 80}
{{- end }}
{{- end }}
