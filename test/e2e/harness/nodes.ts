export const CONTROL_PLANE = 'node-role.kubernetes.io/control-plane';

export interface NodeOptions {
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  /** As kubectl spells them: `key=value:Effect` or `key:Effect`. */
  taints?: string[];
  unschedulable?: boolean;
}

export function taint(text: string) {
  const [pair = '', effect] = text.split(':');
  const [key, value] = pair.split('=');
  return { key, ...(value === undefined ? {} : { value }), effect };
}

/** A Ready Linux node with room for the scheduler to use. No kubelet stands behind it. */
export function node(name: string, { labels, annotations, taints = [], unschedulable }: NodeOptions = {}) {
  const resources = { cpu: '16', memory: '64Gi', pods: '1000' };
  return {
    apiVersion: 'v1',
    kind: 'Node',
    metadata: {
      name,
      annotations,
      labels: {
        'kubernetes.io/hostname': name,
        'kubernetes.io/os': 'linux',
        'kubernetes.io/arch': 'amd64',
        ...labels,
      },
    },
    spec: { taints: taints.map(taint), unschedulable },
    status: { capacity: resources, allocatable: resources, conditions: [{ type: 'Ready', status: 'True' }] },
  };
}

/** Three tainted control-plane nodes, `cp-1` to `cp-3`, and `worker-1` to `worker-4`. */
export function kubeadmNodes() {
  const controlPlane = { labels: { [CONTROL_PLANE]: '' }, taints: [`${CONTROL_PLANE}:NoSchedule`] };
  return [
    ...[1, 2, 3].map((n) => node(`cp-${n}`, controlPlane)),
    ...[1, 2, 3, 4].map((n) => node(`worker-${n}`)),
  ];
}
