apiVersion: v1
kind: ServiceAccount
metadata:
  name: foothold
  namespace: foothold-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: foothold
rules:
  - apiGroups: ['']
    resources: [nodes, namespaces]
    verbs: [list, watch]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [list, watch]
  - apiGroups: [karpenter.sh]
    resources: [nodepools]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [daemonsets, deployments, statefulsets]
    verbs: [list, watch]
  - apiGroups: [datadoghq.com]
    resources: [extendeddaemonsets]
    verbs: [list, watch]
  - apiGroups: [apps.kruise.io]
    resources: [daemonsets]
    verbs: [list, watch]
  - apiGroups: ['']
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: foothold
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: foothold
subjects:
  - kind: ServiceAccount
    name: foothold
    namespace: foothold-system
