- { op: add, path: /spec/template/spec/hostNetwork, value: true }
# The kubelet holds 10250.
- { op: test, path: /spec/template/spec/containers/0/args/2, value: --port=10250 }
- { op: replace, path: /spec/template/spec/containers/0/args/2, value: --port=10271 }
- { op: test, path: /spec/template/spec/containers/0/args/3, value: --metrics-port=8080 }
- { op: replace, path: /spec/template/spec/containers/0/args/3, value: --metrics-port=10272 }
- { op: replace, path: /spec/template/spec/containers/0/ports/0/containerPort, value: 10271 }
- { op: replace, path: /spec/template/spec/containers/0/ports/1/containerPort, value: 10272 }
# With one replica to a node, there may be no node for a surge pod.
- { op: replace, path: /spec/strategy/rollingUpdate, value: { maxSurge: 0, maxUnavailable: 1 } }
# It need not wait for the pod network.
- op: add
  path: /spec/template/spec/tolerations/-
  value: { key: node.kubernetes.io/network-unavailable, operator: Exists, effect: NoSchedule }
- op: add
  path: /spec/template/spec/tolerations/-
  value: { key: node.cilium.io/agent-not-ready, operator: Exists }
