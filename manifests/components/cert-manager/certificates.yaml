apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: foothold-selfsigned
  namespace: foothold-system
  labels:
    app.kubernetes.io/name: foothold
spec:
  selfSigned: {}
---
# A CA that outlives the serving certificate and keeps its key, so that a renewal never breaks trust.
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: foothold-ca
  namespace: foothold-system
  labels:
    app.kubernetes.io/name: foothold
spec:
  isCA: true
  commonName: foothold-ca
  secretName: foothold-ca
  duration: 87600h
  privateKey:
    algorithm: ECDSA
    rotationPolicy: Never
  issuerRef:
    name: foothold-selfsigned
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: foothold-ca
  namespace: foothold-system
  labels:
    app.kubernetes.io/name: foothold
spec:
  ca:
    secretName: foothold-ca
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: foothold
  namespace: foothold-system
  labels:
    app.kubernetes.io/name: foothold
spec:
  secretName: foothold-tls
  dnsNames: [foothold.foothold-system.svc]
  privateKey:
    algorithm: ECDSA
    rotationPolicy: Always
  issuerRef:
    name: foothold-ca
