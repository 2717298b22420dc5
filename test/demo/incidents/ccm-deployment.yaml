apiVersion: apps/v1
kind: Deployment
metadata:
  name: acme-cloud-controller-manager
  namespace: kube-system
spec:
  replicas: 1
  selector:
    matchLabels: { app: acme-cloud-controller-manager }
  template:
    metadata:
      labels: { app: acme-cloud-controller-manager }
    spec:
      hostNetwork: true
      containers:
        - name: manager
          image: example.com/acme-cloud-controller-manager:1
