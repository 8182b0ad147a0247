{{- /* A plan can use any Secret of its namespace, so only the roles that may read Secrets may write plans. */}}
{{- if .Values.watchAllNamespaces }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "renderplan.name" . }}-edit
  labels:
    {{- include "renderplan.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
- apiGroups: [renderplan.dev]
  resources: [renderplans]
  verbs: [create, delete, deletecollection, get, list, patch, update, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "renderplan.name" . }}-view
  labels:
    {{- include "renderplan.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
- apiGroups: [renderplan.dev]
  resources: [renderplans]
  verbs: [get, list, watch]
{{- end }}
