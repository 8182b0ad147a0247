image:
  # Required. `make dist IMG=...` sets the image in the chart that it packages.
  repository: ""
  # The default is the chart's appVersion.
  tag: ""
  digest: ""
  pullPolicy: ""
imagePullSecrets: []

# One replica runs plans. The others stand by and take webhooks.
replicas: 1

resources:
  requests: {cpu: 100m, memory: 256Mi}
  # The CPU limit also sets the number of build workers. A memory limit is required.
  limits: {cpu: "2", memory: 3Gi}
# The most memory that one build may take.
maxWorkerMemory: 768Mi

# The hosts that plans may name: host, host:port or *.domain. An empty list allows any host.
allowedHosts: []

# If false, the controller has rights only in the release's namespace, and runs only the plans there.
watchAllNamespaces: true

crds:
  # An upgrade updates the CRD, and an uninstall keeps it.
  install: true

cache:
  # The size at which the controller drops old entries. The default is 2Gi.
  maxSize: ""
  # Without this the cache is an emptyDir.
  persistence:
    enabled: false
    # Use this PersistentVolumeClaim, and create none.
    existingClaim: ""
    storageClassName: ""
    accessMode: ReadWriteOnce
    size: 5Gi

webhook:
  ingress:
    enabled: false
    host: ""
    path: /
    className: ""
    tlsSecretName: ""
    annotations: {}
  httpRoute:
    enabled: false
    parentRefs: []
    hostnames: []
    path: /
    annotations: {}

# These need the Prometheus Operator's CRDs.
metrics:
  serviceMonitor:
    enabled: false
    interval: 1m
    labels: {}
  prometheusRule:
    enabled: false
    # How long a fault lasts before its alert fires.
    for: 15m
    labels: {}

networkPolicy:
  enabled: false
  # The peers that may reach each port. An empty list allows all.
  webhookFrom: []
  metricsFrom: []
  # If there are rules here, only they and DNS are allowed. Include the API server.
  egress: []

extraArgs: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
podAnnotations: {}
podLabels: {}
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
priorityClassName: ""
