{{- $name := include "renderplan.name" . }}
{{- $role := ternary "ClusterRole" "Role" .Values.watchAllNamespaces }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "renderplan.metadata" (list . "controller") | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $role }}
metadata:
  name: {{ $name }}-controller
  {{- if not .Values.watchAllNamespaces }}
  namespace: {{ quote .Release.Namespace }}
  {{- end }}
  labels:
    {{- include "renderplan.labels" . | nindent 4 }}
rules:
- apiGroups: [""]
  resources: [configmaps, secrets]
  verbs: [get, list, watch]
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
- apiGroups: [renderplan.dev]
  resources: [renderplans]
  verbs: [get, list, patch, watch]
- apiGroups: [renderplan.dev]
  resources: [renderplans/status]
  verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $role }}Binding
metadata:
  name: {{ $name }}-controller
  {{- if not .Values.watchAllNamespaces }}
  namespace: {{ quote .Release.Namespace }}
  {{- end }}
  labels:
    {{- include "renderplan.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $role }}
  name: {{ $name }}-controller
subjects:
- kind: ServiceAccount
  name: {{ $name }}-controller
  namespace: {{ quote .Release.Namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "renderplan.metadata" (list . "leader-election") | nindent 2 }}
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create, get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "renderplan.metadata" (list . "leader-election") | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ $name }}-leader-election
subjects:
- kind: ServiceAccount
  name: {{ $name }}-controller
  namespace: {{ quote .Release.Namespace }}
