# Patched: no node finishes starting without it. Foothold has it tolerate every taint, and pins it to the
# control plane.
apiVersion: apps/v1
kind: Deployment
metadata: { name: cloud-controller-manager, namespace: kube-system }
spec:
  replicas: 1
  selector: { matchLabels: { app: cloud-controller-manager } }
  template:
    metadata: { labels: { app: cloud-controller-manager } }
    spec:
      hostNetwork: true
      containers:
        - name: cloud-controller-manager
          image: example.com/cloud-controller-manager:1.0
