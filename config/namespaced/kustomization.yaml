# A controller that sees only the namespace it runs in, and has no rights
# outside it. Set `namespace` in an overlay. The CRD is installed separately.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: renderplan-system
resources:
- ../rbac
- ../manager
patches:
- target: {kind: ClusterRole}
  options: {allowKindChange: true}
  patch: |
    - {op: replace, path: /kind, value: Role}
- target: {kind: ClusterRoleBinding}
  options: {allowKindChange: true}
  patch: |
    - {op: replace, path: /kind, value: RoleBinding}
    - {op: replace, path: /roleRef/kind, value: Role}
- target: {kind: Deployment}
  patch: |
    - {op: add, path: /spec/template/spec/containers/0/args/-, value: --watch-all-namespaces=false}
