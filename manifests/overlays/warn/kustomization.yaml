# Adds and rejects nothing, and says what it would do.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base
configMapGenerator:
  - name: foothold-policy
    namespace: foothold-system
    behavior: replace
    files:
      - policy.yaml
