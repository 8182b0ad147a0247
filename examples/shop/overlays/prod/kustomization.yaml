apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: shop
resources:
- ../../base
images:
- name: registry.example.com/shop/cart
  newTag: 1.4.2
replicas:
- name: cart
  count: 3
