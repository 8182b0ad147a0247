{{/* The prefix of every name. The release "renderplan" has the names of config/. */}}
{{- define "renderplan.name" -}}
{{- ternary .Release.Name (printf "%s-renderplan" .Release.Name) (contains "renderplan" .Release.Name) | trunc 52 | trimSuffix "-" -}}
{{- end }}

{{- define "renderplan.selector" -}}
app.kubernetes.io/name: renderplan
app.kubernetes.io/instance: {{ quote .Release.Name }}
{{- end }}

{{- define "renderplan.labels" -}}
{{ include "renderplan.selector" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" | trunc 63 | trimAll "-_." }}
{{- end }}

{{/* The metadata of a namespaced object. It takes (list $ SUFFIX), and ends in the labels. */}}
{{- define "renderplan.metadata" -}}
{{- $root := first . -}}
name: {{ include "renderplan.name" $root }}-{{ last . }}
namespace: {{ quote $root.Release.Namespace }}
labels:
  {{- include "renderplan.labels" $root | nindent 2 }}
{{- end }}

{{- define "renderplan.image" -}}
{{- $image := .Values.image -}}
{{- required "set image.repository to where you pushed the image; none is published" $image.repository -}}
{{- if or $image.tag (not $image.digest) }}:{{ $image.tag | default .Chart.AppVersion }}{{ end -}}
{{- with $image.digest }}@{{ . }}{{ end -}}
{{- end }}

{{/* The job label of this release's series, by which its alerts leave out those of other releases. */}}
{{- define "renderplan.job" -}}
{{ .Release.Namespace }}/{{ include "renderplan.name" . }}
{{- end }}
