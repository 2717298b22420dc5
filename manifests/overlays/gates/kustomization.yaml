apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base
components:
  - ../../components/gates
configMapGenerator:
  - name: foothold-policy
    namespace: foothold-system
    behavior: replace
    files:
      - policy.yaml
