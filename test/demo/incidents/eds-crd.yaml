# Just enough for the API server to store the kind. No controller runs.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: extendeddaemonsets.datadoghq.com
spec:
  group: datadoghq.com
  names: { plural: extendeddaemonsets, kind: ExtendedDaemonSet }
  scope: Namespaced
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema: { type: object, x-kubernetes-preserve-unknown-fields: true }
