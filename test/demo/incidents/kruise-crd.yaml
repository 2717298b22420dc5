# Just enough for the API server to store the kind. No controller runs.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: daemonsets.apps.kruise.io
spec:
  group: apps.kruise.io
  names: { plural: daemonsets, kind: DaemonSet }
  scope: Namespaced
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema: { type: object, x-kubernetes-preserve-unknown-fields: true }
