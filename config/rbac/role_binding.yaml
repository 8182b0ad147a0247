apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: renderplan-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: renderplan-controller
subjects:
- kind: ServiceAccount
  name: renderplan-controller
  namespace: renderplan-system
