# What Foothold needs to keep its own certificates. The Secret is not in the manifests, and the
# registrations have no caBundle, so applying them again touches neither.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: foothold-tls
  namespace: foothold-system
rules:
  # The Secret is created by server-side apply, for which `create` can be limited to one name.
  - apiGroups: ['']
    resources: [secrets]
    resourceNames: [foothold-tls]
    verbs: [get, watch, create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: foothold-tls
  namespace: foothold-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: foothold-tls
subjects:
  - kind: ServiceAccount
    name: foothold
    namespace: foothold-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: foothold-tls
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [foothold]
    verbs: [get, watch, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: foothold-tls
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: foothold-tls
subjects:
  - kind: ServiceAccount
    name: foothold
    namespace: foothold-system
