{{- $name := include "foothold.namespace" . }}
{{- if ne $name .Release.Namespace }}
{{- /* One that was there before the release is not Helm's to adopt, or to delete. */}}
{{- $existing := lookup "v1" "Namespace" "" $name }}
{{- if or (not $existing) (eq (dig "metadata" "annotations" "meta.helm.sh/release-name" "" $existing) .Release.Name) }}
apiVersion: v1
kind: Namespace
metadata:
  {{- include "foothold.clusterMetadata" (list . $name) | nindent 2 }}
    pod-security.kubernetes.io/enforce: {{ .Values.hostNetwork | ternary "privileged" "restricted" }}
    pod-security.kubernetes.io/warn: {{ .Values.hostNetwork | ternary "privileged" "restricted" }}
{{- end }}
{{- end }}
