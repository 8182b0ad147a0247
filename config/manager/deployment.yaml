apiVersion: apps/v1
kind: Deployment
metadata:
  name: renderplan-controller
  namespace: renderplan-system
  labels:
    app.kubernetes.io/name: renderplan
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: renderplan
      app.kubernetes.io/instance: renderplan
  template:
    metadata:
      labels:
        app.kubernetes.io/name: renderplan
        app.kubernetes.io/instance: renderplan
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8080"
    spec:
      serviceAccountName: renderplan-controller
      # Longer than the 30 seconds that the controller gives its runs to stop.
      terminationGracePeriodSeconds: 40
      nodeSelector:
        kubernetes.io/os: linux
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
      - name: manager
        image: renderplan:dev
        args:
        - controller
        - --leader-elect
        - --cache-dir=/cache
        - --max-worker-memory=768Mi # for one build; the memory limit below is the budget for all
        - --webhook-bind-address=:9292
        ports:
        - {name: metrics, containerPort: 8080}
        - {name: health, containerPort: 8081}
        - {name: webhook, containerPort: 9292}
        livenessProbe:
          httpGet: {path: /healthz, port: health}
          timeoutSeconds: 5
        readinessProbe:
          httpGet: {path: /readyz, port: health}
          timeoutSeconds: 5
        resources:
          requests: {cpu: 100m, memory: 256Mi}
          # The CPU limit also sets the number of build workers.
          limits: {cpu: "2", memory: 3Gi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop: [ALL]
        volumeMounts:
        - {name: cache, mountPath: /cache}
      volumes:
      - name: cache
        emptyDir: {}
