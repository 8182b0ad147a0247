# A plan can use any Secret of its namespace, so this joins only the built-in
# roles that may read Secrets already.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: renderplan-edit
  labels:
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
  name: renderplan-view
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
- apiGroups: [renderplan.dev]
  resources: [renderplans]
  verbs: [get, list, watch]
