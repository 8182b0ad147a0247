apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: renderplan-leader-election
  namespace: renderplan-system
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create, get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: renderplan-leader-election
  namespace: renderplan-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: renderplan-leader-election
subjects:
- kind: ServiceAccount
  name: renderplan-controller
  namespace: renderplan-system
