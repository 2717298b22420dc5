# Named like a cloud-controller-manager, but each node needs its own.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: cloud-node-manager
  namespace: kube-system
spec:
  selector:
    matchLabels: { app: cloud-node-manager }
  template:
    metadata:
      labels: { app: cloud-node-manager }
    spec:
      hostNetwork: true
      nodeSelector:
        kubernetes.io/os: linux
      containers:
        - name: manager
          image: example.com/azure-cloud-node-manager:1
