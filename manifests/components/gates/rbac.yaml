apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: foothold-gates
  labels:
    app.kubernetes.io/name: foothold
rules:
  - apiGroups: ['']
    resources: [nodes]
    verbs: [get, patch]
  - apiGroups: ['']
    resources: [pods]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: foothold-gates
  labels:
    app.kubernetes.io/name: foothold
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: foothold-gates
subjects:
  - kind: ServiceAccount
    name: foothold
    namespace: foothold-system
