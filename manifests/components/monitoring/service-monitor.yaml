apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: foothold
  namespace: foothold-system
  labels:
    app.kubernetes.io/name: foothold
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: foothold
  endpoints:
    - port: metrics
      # Keeps an agent's `namespace` label from being replaced by Foothold's own.
      honorLabels: true
