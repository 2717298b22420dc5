# Updates the host's image. Nodes opt in with a label, some time after the install.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: bootc-daemon
spec:
  selector:
    matchLabels: { app: bootc-daemon }
  template:
    metadata:
      labels: { app: bootc-daemon }
    spec:
      nodeSelector:
        bootc.dev/managed: ''
      hostPID: true
      containers:
        - name: daemon
          image: example.com/bootc-daemon:1
          securityContext: { privileged: true }
