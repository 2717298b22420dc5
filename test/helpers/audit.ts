// Clusters for explain and audit, and the built command run on them.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { MAIN } from '../e2e/harness/foothold.js';
import { type Env, run, temporaryFolder } from '../e2e/harness/processes.js';
import { agent, controlPlane, CP, daemonSet, deployment, exists, node, nodes } from './core.js';

export const EVERYTHING = { tolerations: [{ operator: 'Exists' }] };
export const LINUX = { nodeSelector: { 'kubernetes.io/os': 'linux' } };
export const HOSTILE = `</script><img src=x onerror="window.hit=1">'\u001b[31m\u202e`;

const SYSTEM = { namespace: 'kube-system' };
const ready = (object: any, amount: number) => ({
  ...object,
  status: { desiredNumberScheduled: amount, numberReady: amount },
});

/** The kOps case: Cilium, and a cloud-controller-manager that does not tolerate Cilium's taint. */
export const addOns = (ccm: object = {}) => [
  daemonSet('cilium', { hostNetwork: true, ...LINUX, ...EVERYTHING }, SYSTEM),
  deployment('cilium-operator', { hostNetwork: true, ...LINUX, ...EVERYTHING }, SYSTEM),
  daemonSet(
    'cloud-controller-manager',
    {
      hostNetwork: true,
      nodeSelector: { [CP]: '' },
      tolerations: [CP, 'node.cloudprovider.kubernetes.io/uninitialized', 'node.kubernetes.io/not-ready'].map(
        (key) => exists(key),
      ),
      ...ccm,
    },
    SYSTEM,
  ),
];

/** 61 Linux nodes, of which fluent-bit covers 48, and two Windows nodes. */
export const fleet = () => [
  ...controlPlane(),
  ...nodes('general', 36, { pool: 'general' }),
  ...nodes('batch', 12, { pool: 'batch' }),
  ...nodes('gpu', 6, { pool: 'gpu' }, ['nvidia.com/gpu=present:NoSchedule']),
  ...nodes('db', 4, { pool: 'db' }, ['dedicated=db:NoExecute']),
  ...nodes('win', 2, { pool: 'windows', 'kubernetes.io/os': 'windows' }, ['os=windows:NoSchedule']),
  ready(agent('fluent-bit', LINUX, { namespace: 'logs' }), 48),
  ready(
    agent(
      'node-exporter',
      { ...LINUX, tolerations: [{ operator: 'Exists', effect: 'NoSchedule' }] },
      { namespace: 'monitoring' },
    ),
    57,
  ),
  ready(agent('kube-proxy', { ...LINUX, ...EVERYTHING }, SYSTEM), 61),
  ready(agent('device-plugin', { nodeSelector: { pool: 'gpu' }, ...EVERYTHING }, SYSTEM), 6),
  ready(daemonSet('image-cache', LINUX), 48),
  deployment('web', LINUX),
  deployment('trainer', { nodeSelector: { pool: 'gpu' } }, { namespace: 'ml' }),
];

/** Nodes in `pools` pools, every third of them tainted, and agents that tolerate some of the taints. */
export function large(size: number, agents: number, pools = 36) {
  const taintOf = (pool: number) => `example.com/team-${pool}`;
  const machines = Array.from({ length: size }, (_, index) => {
    const pool = Math.floor(pools * (index / size) ** 2);
    const taints = pool % 3 === 2 ? [`${taintOf(pool)}=true:NoSchedule`] : [];
    const labels = { pool: `pool-${pool}`, zone: 'abc'[index % 3] };
    return node(
      `node-${index}`,
      labels,
      index % 997 === 5 ? [...taints, 'ToBeDeletedByClusterAutoscaler=1:NoSchedule'] : taints,
    );
  });
  const daemons = Array.from({ length: agents }, (_, index) => {
    const some = Array.from({ length: Math.min(pools, 40) }, (_, pool) => pool).filter(
      (pool) => (pool + index) % 7 > 1,
    );
    const pod = [
      EVERYTHING,
      { tolerations: some.map((pool) => exists(taintOf(pool))) },
      { nodeSelector: { pool: `pool-${index % pools}` }, ...EVERYTHING },
      { nodeSelector: { zone: 'a' } },
    ][index % 4];
    return agent(`agent-${index}`, pod, { namespace: `team-${index % 9}` });
  });
  return [...machines, ...daemons];
}

let folder: string | undefined;
let files = 0;

export function save(content: object[] | string, extension = 'json'): string {
  const file = join((folder ??= temporaryFolder()), `file-${++files}.${extension}`);
  const list = { apiVersion: 'v1', kind: 'List', items: content };
  writeFileSync(file, typeof content === 'string' ? content : JSON.stringify(list));
  return file;
}

/** With no cluster but the one in `objects`. A string is split at spaces. */
export function offline(objects: object[] | undefined, env: Env = {}) {
  const cluster = objects ? ['--cluster', save(objects)] : [];
  const isolated = { KUBECONFIG: '/dev/null', KUBERNETES_SERVICE_HOST: undefined, COLUMNS: undefined };
  return (args: string | string[]) =>
    run(process.execPath, [MAIN, ...(typeof args === 'string' ? args.split(' ') : args), ...cluster], {
      env: { ...isolated, ...env },
    });
}
