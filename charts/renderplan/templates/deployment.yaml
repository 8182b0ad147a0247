{{- $name := include "renderplan.name" . }}
{{- $persistence := .Values.cache.persistence }}
{{- $unshared := and $persistence.enabled (ne $persistence.accessMode "ReadWriteMany") }}
{{- if and $unshared (gt (int .Values.replicas) 1) }}
{{- fail "several replicas can share a cache volume only if cache.persistence.accessMode is ReadWriteMany" }}
{{- end }}
{{- $annotations := deepCopy (.Values.podAnnotations | default dict) }}
{{- if not .Values.metrics.serviceMonitor.enabled }}
{{- $annotations = merge $annotations (dict "prometheus.io/scrape" "true" "prometheus.io/port" "8080") }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "renderplan.metadata" (list . "controller") | nindent 2 }}
spec:
  replicas: {{ int .Values.replicas }}
  {{- if $unshared }}
  # The old pod must give up the volume first. An upgrade cannot switch a Deployment to Recreate by server-side apply.
  strategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  {{- end }}
  selector:
    matchLabels:
      {{- include "renderplan.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "renderplan.selector" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with $annotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ $name }}-controller
      terminationGracePeriodSeconds: 40
      {{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
      {{- with get $.Values $field }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        {{- if $persistence.enabled }}
        fsGroupChangePolicy: OnRootMismatch
        {{- end }}
        seccompProfile:
          type: RuntimeDefault
      containers:
      - name: manager
        image: {{ include "renderplan.image" . | quote }}
        {{- with .Values.image.pullPolicy }}
        imagePullPolicy: {{ . }}
        {{- end }}
        args:
        - controller
        - --leader-elect
        - --cache-dir=/cache
        - --max-worker-memory={{ .Values.maxWorkerMemory }}
        - --webhook-bind-address=:9292
        {{- if not .Values.watchAllNamespaces }}
        - --watch-all-namespaces=false
        {{- end }}
        {{- with .Values.cache.maxSize }}
        - --cache-size={{ . }}
        {{- end }}
        {{- with .Values.allowedHosts }}
        - {{ printf "--allowed-hosts=%s" (join "," .) | quote }}
        {{- end }}
        {{- with .Values.extraArgs }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
        {{- with .Values.extraEnv }}
        env:
        {{- toYaml . | nindent 8 }}
        {{- end }}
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
          {{- toYaml .Values.resources | nindent 10 }}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop: [ALL]
        volumeMounts:
        - {name: cache, mountPath: /cache}
        {{- with .Values.extraVolumeMounts }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      volumes:
      - name: cache
        {{- if $persistence.enabled }}
        persistentVolumeClaim:
          claimName: {{ $persistence.existingClaim | default (printf "%s-cache" $name) | quote }}
        {{- else }}
        emptyDir: {}
        {{- end }}
      {{- with .Values.extraVolumes }}
      {{- toYaml . | nindent 6 }}
      {{- end }}
