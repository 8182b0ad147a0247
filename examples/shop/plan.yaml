# Renders each overlay into a directory of its name on the branch `rendered`.
# To see the output without a repository:
#
#   renderplan render -f examples/shop/plan.yaml --source examples/shop
apiVersion: renderplan.dev/v1alpha1
kind: RenderPlan
metadata:
  name: shop
spec:
  source:
    url: https://git.example.com/shop/config.git
  targets:
  - path: overlays/*
    into: $1
  setters:
  - name: region # fills the marker in base/deployment.yaml
    value: eu-west-1
  output:
    git:
      branch: rendered
