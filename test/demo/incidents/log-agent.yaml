# Should run on every node, but tolerates no taint.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: log-agent
spec:
  selector:
    matchLabels: { app: log-agent }
  template:
    metadata:
      labels: { app: log-agent }
    spec:
      containers:
        - name: agent
          image: example.com/log-agent:1
          volumeMounts:
            - { name: logs, mountPath: /var/log }
      volumes:
        - name: logs
          hostPath: { path: /var/log }
