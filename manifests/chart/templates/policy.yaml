apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "foothold.metadata" (list . "foothold-policy") | nindent 2 }}
data:
  policy.yaml: |
    apiVersion: foothold.dev/v1alpha1
    kind: Policy
    {{- with omit .Values.policy "apiVersion" "kind" }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
