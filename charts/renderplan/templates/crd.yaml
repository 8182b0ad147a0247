{{- /*
Helm never upgrades what is in crds/, and the API server drops the fields that an old CRD lacks, so this is a template.
It outlives the release because deleting it deletes every plan. `make generate` writes files/crd.yaml.
*/}}
{{- if .Values.crds.install }}
{{- $crd := .Files.Get "files/crd.yaml" | fromYaml }}
{{- $_ := set $crd.metadata.annotations "helm.sh/resource-policy" "keep" }}
{{- $_ := set $crd.metadata.annotations "argocd.argoproj.io/sync-options" "Delete=false,Prune=false" }}
{{ toYaml $crd }}
{{- end }}
