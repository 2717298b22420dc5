# For an API server that cannot reach the pod network, such as EKS with a custom CNI.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - path: deployment.yaml
    target: { kind: Deployment, name: foothold }
  # Only the privileged level allows the host network.
  - patch: |
      apiVersion: v1
      kind: Namespace
      metadata:
        name: foothold-system
        labels:
          pod-security.kubernetes.io/enforce: privileged
          pod-security.kubernetes.io/warn: privileged
