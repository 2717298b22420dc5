{{- if ne .Values.tls.managedBy "cert-manager" }}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "foothold.metadata" (list . "foothold-tls") | nindent 2 }}
rules:
  - apiGroups: ['']
    resources: [secrets]
    resourceNames: [foothold-tls]
    verbs: [get, watch{{ if eq .Values.tls.managedBy "foothold" }}, create, patch{{ end }}]
---
{{ include "foothold.binding" (list . "Role" "foothold-tls") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "foothold.clusterMetadata" (list . "foothold-tls") | nindent 2 }}
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [foothold]
    verbs: [get, watch, patch]
---
{{ include "foothold.binding" (list . "ClusterRole" "foothold-tls") }}
{{- end }}
