---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: renderplan-controller
rules:
- apiGroups:
  - ""
  resources:
  - configmaps
  - secrets
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - renderplan.dev
  resources:
  - renderplans
  verbs:
  - get
  - list
  - patch
  - watch
- apiGroups:
  - renderplan.dev
  resources:
  - renderplans/status
  verbs:
  - patch
