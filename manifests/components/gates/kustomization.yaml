# The rights that gates need. The gates themselves go in the policy.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - rbac.yaml
