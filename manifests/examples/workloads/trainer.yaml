# Rejected: it selects the GPU pool, and does not tolerate the taint on every node there.
apiVersion: apps/v1
kind: Deployment
metadata: { name: trainer, namespace: ml }
spec:
  replicas: 2
  selector: { matchLabels: { app: trainer } }
  template:
    metadata: { labels: { app: trainer } }
    spec:
      nodeSelector: { pool: gpu }
      containers:
        - name: trainer
          image: example.com/trainer:1.0
