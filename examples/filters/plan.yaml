# To see the output, and what each field filter removed:
#
#   renderplan render -f examples/filters/plan.yaml --source examples/filters --explain
#
# Change filters compare with published files, so they act in `publish` and `diff`.
apiVersion: renderplan.dev/v1alpha1
kind: RenderPlan
metadata:
  name: filters
spec:
  source:
    url: https://git.example.com/shop/config.git
  targets:
  - path: app
  fieldFilters:
  # An autoscaler owns the replicas, and the debugger is for development only.
  - select: {kind: Deployment}
    exclude:
    - spec.replicas
    - spec.template.spec.containers.[name=debugger]
  # Only the production settings are published.
  - select: {kind: ConfigMap, name: settings}
    include: [data.region, 'data.[app.properties]']
  changeFilters:
  # A new chart version alone makes no commit.
  - exclude: ['metadata.labels.[helm.sh/chart]']
  # During a freeze, only images and resources change.
  - select: {labelSelector: freeze=true}
    include:
    - spec.template.spec.containers.*.image
    - spec.template.spec.containers.*.resources
  output:
    git:
      branch: rendered
