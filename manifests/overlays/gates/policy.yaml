apiVersion: foothold.dev/v1alpha1
kind: Policy
mode: enforce
# A gate for another taint needs a toleration for it on the Deployment too.
gates:
  - preset: nodeprep
  - preset: cluster-api
