// The cluster and the manifests that the demo and the end-to-end tests share.
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { parse } from 'yaml';
import { kubeadmNodes, node } from '../e2e/harness/nodes.js';

export const INCIDENTS = fileURLToPath(new URL('incidents/', import.meta.url));
export const GPU_TAINT = 'nvidia.com/gpu=present:NoSchedule';

export const incidentText = (name: string) => readFileSync(`${INCIDENTS}${name}.yaml`, 'utf8');

/** A fresh copy, with `metadata` laid over its own. */
export function incident(name: string, metadata: object = {}): any {
  const object = parse(incidentText(name));
  Object.assign(object.metadata, metadata);
  return object;
}

/** Three tainted control-plane nodes, four workers in pool `general`, and two tainted ones in pool `gpu`. */
export function incidentNodes() {
  const nodes = kubeadmNodes();
  for (const { metadata } of nodes) {
    if (metadata.name.startsWith('worker-')) Object.assign(metadata.labels, { pool: 'general' });
  }
  return [...nodes, ...[1, 2].map((n) => node(`gpu-${n}`, { labels: { pool: 'gpu' }, taints: [GPU_TAINT] }))];
}

/** Follows a rejection's advice to the letter: appends the value it gives to the list it names. */
export function pasteFix(object: any, message: string): any {
  const [, path, value] = /add to ([\w.]+): (.*)/.exec(message) ?? [];
  if (!path || !value) throw new Error(`No fix to paste in: ${message}`);
  const fixed = structuredClone(object);
  const keys = path.split('.');
  const last = keys.pop()!;
  const parent = keys.reduce((object, key) => object[key], fixed);
  parent[last] = [parent[last] ?? [], parse(value)].flat();
  return fixed;
}
