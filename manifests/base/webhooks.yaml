apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: foothold
  annotations:
    # Otherwise AKS rewrites namespaceSelector to hide kube-system.
    admissions.enforcer/disabled: 'true'
webhooks:
  - name: mutate.foothold.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 3
    matchPolicy: Equivalent
    reinvocationPolicy: IfNeeded
    clientConfig:
      service:
        name: foothold
        namespace: foothold-system
        port: 443
        path: /mutate
    namespaceSelector:
      matchExpressions:
        - { key: kubernetes.io/metadata.name, operator: NotIn, values: [foothold-system] }
        - { key: foothold.dev/mode, operator: NotIn, values: ['off'] }
    rules:
      - apiGroups: [apps]
        apiVersions: [v1]
        resources: [daemonsets, deployments, statefulsets]
        operations: [CREATE, UPDATE]
        scope: Namespaced
      - apiGroups: [datadoghq.com]
        apiVersions: ['*']
        resources: [extendeddaemonsets]
        operations: [CREATE, UPDATE]
        scope: Namespaced
      - apiGroups: [apps.kruise.io]
        apiVersions: ['*']
        resources: [daemonsets]
        operations: [CREATE, UPDATE]
        scope: Namespaced
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: foothold
  annotations:
    # Otherwise AKS rewrites namespaceSelector to hide kube-system.
    admissions.enforcer/disabled: 'true'
webhooks:
  - name: validate.foothold.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 3
    matchPolicy: Equivalent
    clientConfig:
      service:
        name: foothold
        namespace: foothold-system
        port: 443
        path: /validate
    namespaceSelector:
      matchExpressions:
        - { key: kubernetes.io/metadata.name, operator: NotIn, values: [foothold-system] }
        - { key: foothold.dev/mode, operator: NotIn, values: ['off'] }
    rules:
      - apiGroups: [apps]
        apiVersions: [v1]
        resources: [daemonsets, deployments, statefulsets]
        operations: [CREATE, UPDATE]
        scope: Namespaced
      - apiGroups: [datadoghq.com]
        apiVersions: ['*']
        resources: [extendeddaemonsets]
        operations: [CREATE, UPDATE]
        scope: Namespaced
      - apiGroups: [apps.kruise.io]
        apiVersions: ['*']
        resources: [daemonsets]
        operations: [CREATE, UPDATE]
        scope: Namespaced
