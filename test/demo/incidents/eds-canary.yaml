# The canary is to be picked from the GPU pool, where the template cannot run.
apiVersion: datadoghq.com/v1alpha1
kind: ExtendedDaemonSet
metadata:
  name: trace-agent
spec:
  strategy:
    canary:
      replicas: 1
      nodeSelector:
        matchLabels: { pool: gpu }
  template:
    metadata:
      labels: { app: trace-agent }
    spec:
      nodeSelector:
        pool: general
      containers:
        - name: agent
          image: example.com/trace-agent:1
