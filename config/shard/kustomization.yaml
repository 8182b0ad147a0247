# A further controller, beside config/default, for the plans that have the label
# sharding.fluxcd.io/key=shard1. Copy this directory for each shard.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
nameSuffix: -shard1
resources:
- ../manager
labels:
- pairs: {app.kubernetes.io/instance: shard1}
  includeSelectors: true
patches:
- target: {kind: Deployment}
  patch: |
    - {op: add, path: /spec/template/spec/containers/0/args/-, value: --watch-label-selector=sharding.fluxcd.io/key=shard1}
- patch: |
    $patch: delete
    apiVersion: v1
    kind: Service
    metadata: {name: renderplan-webhook, namespace: renderplan-system}
