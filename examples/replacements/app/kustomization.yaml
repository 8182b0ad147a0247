apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namePrefix: shop-
resources:
- settings.yaml
- workloads.yaml
