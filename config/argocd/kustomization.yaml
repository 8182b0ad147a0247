# Adds the health check for RenderPlan to the argocd-cm of an Argo CD installation.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configMapGenerator:
- name: argocd-cm
  behavior: merge
  files:
  - resource.customizations.health.renderplan.dev_RenderPlan=health.lua
  options:
    disableNameSuffixHash: true
