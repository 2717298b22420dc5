# Tolerates the taints that its author thought of, but not the CNI's, and is not pinned.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: cloud-controller-manager
  namespace: kube-system
spec:
  selector:
    matchLabels: { app: cloud-controller-manager }
  template:
    metadata:
      labels: { app: cloud-controller-manager }
    spec:
      hostNetwork: true
      tolerations:
        - { key: node.cloudprovider.kubernetes.io/uninitialized, value: 'true', effect: NoSchedule }
      containers:
        - name: manager
          image: example.com/cloud-controller-manager:1
