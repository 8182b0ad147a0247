apiVersion: renderplan.dev/v1alpha1
kind: RenderPlan
metadata:
  name: shop
spec:
  source:
    url: https://git.example.com/shop/config.git
    secretRef: {name: git} # username and password, with the right to push
  targets:
  - path: apps/*/overlays/prod
    into: $1
  output:
    git:
      branch: rendered/prod
