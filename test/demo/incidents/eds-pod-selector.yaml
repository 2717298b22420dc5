# spec.selector is written as in a DaemonSet, but this controller applies it to nodes.
apiVersion: datadoghq.com/v1alpha1
kind: ExtendedDaemonSet
metadata:
  name: metrics-agent
spec:
  selector:
    matchLabels: { app: metrics-agent }
  template:
    metadata:
      labels: { app: metrics-agent }
    spec:
      containers:
        - name: agent
          image: example.com/metrics-agent:1
