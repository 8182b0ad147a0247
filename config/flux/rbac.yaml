# An Alert reads a plan's labels, and a Receiver sets its requestedAt annotation.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: renderplan-notification-controller
rules:
- apiGroups: [renderplan.dev]
  resources: [renderplans]
  verbs: [get, list, patch, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: renderplan-notification-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: renderplan-notification-controller
subjects:
- kind: ServiceAccount
  name: notification-controller
  namespace: flux-system
