// Runs the built command where no cluster is configured.
import { MAIN, run, type RunOptions } from '../e2e/harness/index.js';

export function offline(cwd: string, args: string, options: RunOptions = {}) {
  const env = { HOME: cwd, KUBECONFIG: '', KUBERNETES_SERVICE_HOST: '', ...options.env };
  return run(process.execPath, [MAIN, ...args.split(' ')], { ...options, cwd, env });
}

export const NODES = `apiVersion: v1
kind: NodeList
items:
- metadata: {name: worker, labels: {kubernetes.io/os: linux}}
- metadata: {name: gpu, labels: {kubernetes.io/os: linux, pool: gpu}}
  spec: {taints: [{key: gpu, effect: NoSchedule}]}
`;

/** The pod's spec is on line 7. */
export function workload(kind: string, name: string, ...podLines: string[]): string {
  const lines = [...podLines, 'containers:', '- {name: main, image: main}'];
  return `apiVersion: apps/v1
kind: ${kind}
metadata:
  name: ${name}
spec:
  template:
    spec:
${lines.map((line) => `      ${line}\n`).join('')}`;
}

export const AGENT = workload('DaemonSet', 'agent', 'hostPID: true # to see processes');
export const WEB = workload('Deployment', 'web');
export const TRAINER = workload('Deployment', 'trainer', 'nodeSelector: {pool: gpu}');
export const TOLERATION = '      tolerations:\n      - operator: Exists\n';
