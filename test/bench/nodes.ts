// A cluster as operators build them: pools, zones, a few taints, and some nodes starting or leaving.
import { CONTROL_PLANE, node } from '../e2e/harness/index.js';

export const ZONES = ['eu-1a', 'eu-1b', 'eu-1c'];
export const TEAMS = Array.from({ length: 12 }, (_, index) => `team-${index}`);

interface Pool {
  name: string;
  /** Out of 50 nodes. */
  share: number;
  labels?: Record<string, string>;
  taints?: string[];
}

const POOLS: Pool[] = [
  { name: 'general', share: 18 },
  { name: 'memory', share: 6 },
  { name: 'spot', share: 6, taints: ['example.com/spot=true:NoSchedule'] },
  {
    name: 'gpu',
    share: 3,
    labels: { 'nvidia.com/gpu.present': 'true' },
    taints: ['nvidia.com/gpu=present:NoSchedule'],
  },
  {
    name: 'arm',
    share: 2,
    labels: { 'kubernetes.io/arch': 'arm64' },
    taints: ['kubernetes.io/arch=arm64:NoSchedule'],
  },
  { name: 'windows', share: 1, labels: { 'kubernetes.io/os': 'windows' }, taints: ['os=windows:NoSchedule'] },
  { name: 'system', share: 1, taints: ['CriticalAddonsOnly=true:NoSchedule'] },
  { name: 'storage', share: 1, taints: ['example.com/storage:NoExecute'] },
  ...TEAMS.map((name) => ({ name, share: 1, taints: [`dedicated=${name}:NoSchedule`] })),
];
const ROTATION = POOLS.flatMap((pool) => Array<Pool>(pool.share).fill(pool));
const MASTERS: Pool = {
  name: 'control',
  share: 0,
  labels: { [CONTROL_PLANE]: '' },
  taints: [`${CONTROL_PLANE}:NoSchedule`],
};

export const nodeName = (index: number) => `node-${index.toString().padStart(6, '0')}.eu-1.example.internal`;

export function benchNode(index: number) {
  const pool = index < 3 ? MASTERS : ROTATION[index % ROTATION.length]!;
  const taints = [...(pool.taints ?? [])];
  if (index % 211 === 100) taints.push('node.kubernetes.io/not-ready:NoSchedule');
  if (index % 307 === 100) taints.push(`ToBeDeletedByClusterAutoscaler=${1_700_000_000 + index}:NoSchedule`);
  const labels = {
    pool: pool.name,
    'beta.kubernetes.io/os': pool.labels?.['kubernetes.io/os'] ?? 'linux',
    'node.kubernetes.io/instance-type': `${pool.name}.${2 << (index % 4)}xlarge`,
    'topology.kubernetes.io/region': 'eu-1',
    'topology.kubernetes.io/zone': ZONES[index % ZONES.length]!,
    'example.com/rack': `rack-${index >> 5}`,
    'example.com/image': `base-2026-0${1 + (index % 3)}`,
    ...pool.labels,
  };
  return node(nodeName(index), { labels, taints, unschedulable: index % 101 === 50 || undefined });
}

export function conditions(heartbeat: Date) {
  return ['MemoryPressure', 'DiskPressure', 'PIDPressure', 'Ready'].map((type) => ({
    type,
    status: type === 'Ready' ? 'True' : 'False',
    reason: `Kubelet${type}`,
    message: `the kubelet reports on ${type} as it should`,
    lastHeartbeatTime: heartbeat.toISOString(),
    lastTransitionTime: '2026-01-01T00:00:00Z',
  }));
}

/** With the status that a kubelet reports: 50 images, conditions, addresses and versions. */
export function fullNode(index: number) {
  const small = benchNode(index);
  const images = Array.from({ length: 50 }, (_, image) => {
    const name = `images.example.invalid/platform/service-${(index + image) % 400}`;
    return {
      names: [
        `${name}@sha256:${(index * 50 + image).toString(16).padStart(64, 'a')}`,
        `${name}:v1.${image}.0`,
      ],
      sizeBytes: 1e8 + image,
    };
  });
  const id = index.toString(16).padStart(32, '0');
  const annotations = {
    'node.alpha.kubernetes.io/ttl': '0',
    'volumes.kubernetes.io/controller-managed-attach-detach': 'true',
    'csi.volume.kubernetes.io/nodeid': JSON.stringify({ 'disk.csi.example.com': `i-${id}` }),
  };
  return {
    ...small,
    metadata: { ...small.metadata, annotations },
    spec: { ...small.spec, providerID: `example:///eu-1/i-${id}` },
    status: {
      ...small.status,
      images,
      conditions: conditions(new Date()),
      addresses: [{ type: 'Hostname', address: small.metadata.name }],
      nodeInfo: {
        machineID: id,
        systemUUID: id,
        bootID: id,
        kernelVersion: '6.8.0',
        osImage: 'Linux',
        kubeletVersion: 'v1.34.3',
      },
    },
  };
}
