# Selects the GPU pool, but does not tolerate its taint.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: trainer
spec:
  replicas: 1
  selector:
    matchLabels: { app: trainer }
  template:
    metadata:
      labels: { app: trainer }
    spec:
      nodeSelector:
        pool: gpu
      containers:
        - name: trainer
          image: example.com/trainer:1
