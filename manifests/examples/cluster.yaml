# A sample cluster, in the form that `kubectl get nodes,ns,ds,deploy -A -o yaml` prints, less the fields
# that Foothold does not read: three tainted control-plane nodes, four workers and a tainted GPU pool.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Node
    metadata:
      name: cp-1
      labels:
        kubernetes.io/hostname: cp-1
        kubernetes.io/os: linux
        kubernetes.io/arch: amd64
        topology.kubernetes.io/zone: zone-a
        node-role.kubernetes.io/control-plane: ''
    spec:
      taints:
        - { key: node-role.kubernetes.io/control-plane, effect: NoSchedule }
    status:
      conditions: [{ type: Ready, status: 'True' }]
  - apiVersion: v1
    kind: Node
    metadata:
      name: cp-2
      labels:
        kubernetes.io/hostname: cp-2
        kubernetes.io/os: linux
        kubernetes.io/arch: amd64
        topology.kubernetes.io/zone: zone-b
        node-role.kubernetes.io/control-plane: ''
    spec:
      taints:
        - { key: node-role.kubernetes.io/control-plane, effect: NoSchedule }
    status:
      conditions: [{ type: Ready, status: 'True' }]
  - apiVersion: v1
    kind: Node
    metadata:
      name: cp-3
      labels:
        kubernetes.io/hostname: cp-3
        kubernetes.io/os: linux
        kubernetes.io/arch: amd64
        topology.kubernetes.io/zone: zone-c
        node-role.kubernetes.io/control-plane: ''
    spec:
      taints:
        - { key: node-role.kubernetes.io/control-plane, effect: NoSchedule }
    status:
      conditions: [{ type: Ready, status: 'True' }]
  - apiVersion: v1
    kind: Node
    metadata:
      name: worker-1
      labels:
        kubernetes.io/hostname: worker-1
        kubernetes.io/os: linux
        kubernetes.io/arch: amd64
        topology.kubernetes.io/zone: zone-a
        pool: general
    status:
      conditions: [{ type: Ready, status: 'True' }]
  - apiVersion: v1
    kind: Node
    metadata:
      name: worker-2
      labels:
        kubernetes.io/hostname: worker-2
        kubernetes.io/os: linux
        kubernetes.io/arch: amd64
        topology.kubernetes.io/zone: zone-b
        pool: general
    status:
      conditions: [{ type: Ready, status: 'True' }]
  - apiVersion: v1
    kind: Node
    metadata:
      name: worker-3
      labels:
        kubernetes.io/hostname: worker-3
        kubernetes.io/os: linux
        kubernetes.io/arch: amd64
        topology.kubernetes.io/zone: zone-c
        pool: general
    status:
      conditions: [{ type: Ready, status: 'True' }]
  - apiVersion: v1
    kind: Node
    metadata:
      name: worker-4
      labels:
        kubernetes.io/hostname: worker-4
        kubernetes.io/os: linux
        kubernetes.io/arch: amd64
        topology.kubernetes.io/zone: zone-a
        pool: general
    status:
      conditions: [{ type: Ready, status: 'True' }]
  - apiVersion: v1
    kind: Node
    metadata:
      name: gpu-1
      labels:
        kubernetes.io/hostname: gpu-1
        kubernetes.io/os: linux
        kubernetes.io/arch: amd64
        topology.kubernetes.io/zone: zone-a
        pool: gpu
    spec:
      taints:
        - { key: nvidia.com/gpu, value: present, effect: NoSchedule }
    status:
      conditions: [{ type: Ready, status: 'True' }]
  - apiVersion: v1
    kind: Node
    metadata:
      name: gpu-2
      labels:
        kubernetes.io/hostname: gpu-2
        kubernetes.io/os: linux
        kubernetes.io/arch: amd64
        topology.kubernetes.io/zone: zone-b
        pool: gpu
    spec:
      taints:
        - { key: nvidia.com/gpu, value: present, effect: NoSchedule }
    status:
      conditions: [{ type: Ready, status: 'True' }]
  - apiVersion: v1
    kind: Node
    metadata:
      name: gpu-3
      labels:
        kubernetes.io/hostname: gpu-3
        kubernetes.io/os: linux
        kubernetes.io/arch: amd64
        topology.kubernetes.io/zone: zone-c
        pool: gpu
    spec:
      taints:
        - { key: nvidia.com/gpu, value: present, effect: NoSchedule }
    status:
      conditions: [{ type: Ready, status: 'True' }]
  - apiVersion: v1
    kind: Node
    metadata:
      name: gpu-4
      labels:
        kubernetes.io/hostname: gpu-4
        kubernetes.io/os: linux
        kubernetes.io/arch: amd64
        topology.kubernetes.io/zone: zone-a
        pool: gpu
    spec:
      taints:
        - { key: nvidia.com/gpu, value: present, effect: NoSchedule }
    status:
      conditions: [{ type: Ready, status: 'True' }]

  - { apiVersion: v1, kind: Namespace, metadata: { name: default } }
  - { apiVersion: v1, kind: Namespace, metadata: { name: kube-system } }
  - { apiVersion: v1, kind: Namespace, metadata: { name: logging } }
  - { apiVersion: v1, kind: Namespace, metadata: { name: monitoring } }
  - { apiVersion: v1, kind: Namespace, metadata: { name: ml } }
  - apiVersion: v1
    kind: Namespace
    metadata: { name: sandbox, labels: { foothold.dev/mode: warn } }

  # Runs everywhere.
  - apiVersion: apps/v1
    kind: DaemonSet
    metadata: { name: kube-proxy, namespace: kube-system }
    spec:
      selector: { matchLabels: { app: kube-proxy } }
      template:
        metadata: { labels: { app: kube-proxy } }
        spec:
          hostNetwork: true
          priorityClassName: system-node-critical
          tolerations: [{ operator: Exists }]
          containers:
            - name: kube-proxy
              image: example.com/kube-proxy:1.0

  # The pod network. Runs everywhere.
  - apiVersion: apps/v1
    kind: DaemonSet
    metadata: { name: calico-node, namespace: kube-system }
    spec:
      selector: { matchLabels: { app: calico-node } }
      template:
        metadata: { labels: { app: calico-node } }
        spec:
          hostNetwork: true
          priorityClassName: system-node-critical
          tolerations: [{ operator: Exists }]
          containers:
            - name: calico-node
              image: example.com/calico-node:1.0

  # Written before the GPU pool was added, so it misses those four nodes.
  - apiVersion: apps/v1
    kind: DaemonSet
    metadata: { name: node-exporter, namespace: monitoring }
    spec:
      selector: { matchLabels: { app: node-exporter } }
      template:
        metadata: { labels: { app: node-exporter } }
        spec:
          hostNetwork: true
          hostPID: true
          tolerations: [{ key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule }]
          containers:
            - name: node-exporter
              image: example.com/node-exporter:1.0

  # Tolerates nothing: it reports 4 of 4 ready on a cluster of 11 nodes.
  - apiVersion: apps/v1
    kind: DaemonSet
    metadata: { name: fluent-bit, namespace: logging }
    spec:
      selector: { matchLabels: { app: fluent-bit } }
      template:
        metadata: { labels: { app: fluent-bit } }
        spec:
          containers:
            - name: fluent-bit
              image: example.com/fluent-bit:1.0
              volumeMounts: [{ name: logs, mountPath: /var/log, readOnly: true }]
          volumes: [{ name: logs, hostPath: { path: /var/log } }]

  # An ordinary app.
  - apiVersion: apps/v1
    kind: Deployment
    metadata: { name: coredns, namespace: kube-system }
    spec:
      replicas: 2
      selector: { matchLabels: { app: coredns } }
      template:
        metadata: { labels: { app: coredns } }
        spec:
          tolerations: [{ key: CriticalAddonsOnly, operator: Exists }]
          containers:
            - name: coredns
              image: example.com/coredns:1.0
