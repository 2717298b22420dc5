{{- if eq .Values.tls.managedBy "cert-manager" }}
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "foothold.metadata" (list . "foothold-selfsigned") | nindent 2 }}
spec:
  selfSigned: {}
---
{{- /* A CA that outlives the serving certificate and keeps its key, so that a renewal never breaks trust. */}}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "foothold.metadata" (list . "foothold-ca") | nindent 2 }}
spec:
  isCA: true
  commonName: foothold-ca
  secretName: foothold-ca
  duration: 87600h
  privateKey: { algorithm: ECDSA, rotationPolicy: Never }
  issuerRef: { name: foothold-selfsigned }
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "foothold.metadata" (list . "foothold-ca") | nindent 2 }}
spec:
  ca: { secretName: foothold-ca }
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "foothold.metadata" (list . "foothold") | nindent 2 }}
spec:
  secretName: foothold-tls
  dnsNames:
    - foothold.{{ include "foothold.namespace" . }}.svc
  privateKey: { algorithm: ECDSA, rotationPolicy: Always }
  issuerRef: { name: foothold-ca }
{{- end }}
