# Every option of the chart but those that need a CRD.
image: {tag: "1.10", digest: "sha256:0000000000000000000000000000000000000000000000000000000000000000", pullPolicy: Always}
imagePullSecrets: [{name: pull}]
resources:
  limits: {memory: 6Gi}
maxWorkerMemory: 1Gi
allowedHosts: ["*.example.com", 127.0.0.1]
cache:
  maxSize: 4Gi
  persistence: {enabled: true, storageClassName: fast, size: 10Gi}
webhook:
  ingress: {enabled: true, host: "*.example.com", path: /hook, className: nginx, tlsSecretName: tls, annotations: {limit: "5"}}
networkPolicy:
  enabled: true
  metricsFrom: [{namespaceSelector: {matchLabels: {team: monitoring}}}]
  egress: [{ports: [{port: 443}]}]
extraArgs: [--concurrent=3]
extraEnv: [{name: SSL_CERT_DIR, value: /ca}]
extraVolumes: [{name: ca, configMap: {name: ca}}]
extraVolumeMounts: [{name: ca, mountPath: /ca}]
podAnnotations: {note: "a: b # c"}
podLabels: {team: "no"}
nodeSelector: {pool: system}
tolerations: [{operator: Exists}]
affinity:
  podAntiAffinity:
    requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname}]
priorityClassName: system-cluster-critical
