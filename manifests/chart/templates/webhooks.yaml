{{- if eq .Release.Namespace "kube-system" }}
{{- fail "Foothold skips its own namespace, and must see kube-system: install with -n foothold-system --create-namespace" }}
{{- end }}
{{- /* No caBundle here, not even an empty one: that would make Helm a second owner of the field. */}}
{{- range $route, $kind := dict "mutate" "Mutating" "validate" "Validating" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ $kind }}WebhookConfiguration
metadata:
  {{- include "foothold.clusterMetadata" (list $ "foothold") | nindent 2 }}
  annotations:
    admissions.enforcer/disabled: 'true'
    {{- if eq $.Values.tls.managedBy "cert-manager" }}
    cert-manager.io/inject-ca-from: {{ include "foothold.namespace" $ }}/foothold
    {{- end }}
webhooks:
  - name: {{ $route }}.foothold.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: {{ and (eq $route "validate") $.Values.webhook.failClosed | ternary "Fail" "Ignore" }}
    timeoutSeconds: {{ $.Values.webhook.timeoutSeconds }}
    matchPolicy: Equivalent
    {{- if eq $route "mutate" }}
    reinvocationPolicy: IfNeeded
    {{- end }}
    clientConfig:
      service:
        name: foothold
        namespace: {{ include "foothold.namespace" $ | quote }}
        port: 443
        path: /{{ $route }}
    namespaceSelector:
      matchExpressions:
        - { key: kubernetes.io/metadata.name, operator: NotIn, values: [{{ include "foothold.namespace" $ | quote }}] }
        - { key: foothold.dev/mode, operator: NotIn, values: ['off'] }
    rules:
      {{- range (include "foothold.kinds" $ | fromYaml).rows }}
      - apiGroups: [{{ .group | quote }}]
        apiVersions: {{ toJson .versions }}
        resources: {{ toJson .resources }}
        operations: [CREATE, UPDATE]
        scope: Namespaced
      {{- end }}
{{- end }}
