# To see the output, and what each replacement matched:
#
#   renderplan render -f examples/replacements/plan.yaml --source examples/replacements --explain
apiVersion: renderplan.dev/v1alpha1
kind: RenderPlan
metadata:
  name: replacements
spec:
  source:
    url: https://git.example.com/shop/config.git
  targets:
  - path: app
  replacements:
  # The workers run the image of web, which is called shop-web after the build.
  - source: {kind: Deployment, name: web, fieldPath: spec.template.spec.containers.0.image}
    targets:
    - select: {kind: Deployment|StatefulSet, name: worker-.*}
      reject: [{labelSelector: pinned=true}]
      fieldPaths: ['spec.template.spec.containers.[name=app].image']

  # Images from Docker Hub come from a mirror, and others stay.
  - sourceValue: mirror.example.com/$1
    targets:
    - select: {kind: Deployment|StatefulSet}
      fieldPaths: [spec.template.spec.containers.*.image]
      options: {regex: '^docker\.io/(.*)'}

  # One part of a field goes to a new label.
  - source:
      name: web
      fieldPath: spec.template.spec.containers.0.image
      options: {delimiter: ":", index: 1}
    targets:
    - select: {name: web}
      fieldPaths: ['metadata.labels.[app.kubernetes.io/version]']
      options: {create: true}

  # A map goes to each workload that there is.
  - value: {limits: {memory: 256Mi}}
    targets:
    - select: {kind: StatefulSet}
      fieldPaths: [spec.template.spec.containers.*.resources]
      options: {create: true}
    - select: {kind: Job}
      fieldPaths: [spec.template.spec.containers.*.resources]
      options: {create: true, optional: true}

  # One value changes in JSON that a string holds.
  - sourceValue: db.prod.example.com
    targets:
    - select: {kind: ConfigMap, name: settings}
      fieldPaths: ['data.[app.json].database.host']
  output:
    git:
      branch: rendered
