// Placement by looking at every node in turn, written from the Kubernetes rules and sharing no code with the index.
import { podOf, REQUIRED } from './core.js';

function meets({ key, operator, values = [] }: any, labels: any): boolean {
  const value = Object.hasOwn(labels, key) ? labels[key] : undefined;
  if (operator === 'In') return values.includes(value);
  if (operator === 'NotIn') return !values.includes(value);
  if (operator === 'Exists') return value !== undefined;
  if (operator === 'DoesNotExist') return value === undefined;
  if (!/^\d+$/.test(value ?? '') || !/^\d+$/.test(values[0])) return false;
  return operator === 'Gt' ? Number(value) > Number(values[0]) : Number(value) < Number(values[0]);
}

function selects(pod: any, { metadata: { name, labels } }: any): boolean {
  const required = pod.affinity?.nodeAffinity?.[REQUIRED]?.nodeSelectorTerms;
  const matches = (term: any) => {
    const [expressions, fields] = [term.matchExpressions ?? [], term.matchFields ?? []];
    return (
      expressions.length + fields.length > 0 &&
      expressions.every((each: any) => meets(each, labels)) &&
      fields.every((each: any) => meets(each, { 'metadata.name': name }))
    );
  };
  return (
    Object.entries(pod.nodeSelector ?? {}).every(([key, value]) => labels[key] === value) &&
    (!required || required.some(matches))
  );
}

function tolerates({ key, operator, value = '', effect }: any, taint: any): boolean {
  if ((effect && effect !== taint.effect) || (key && key !== taint.key)) return false;
  if (operator === 'Gt') return Number(taint.value) > Number(value);
  if (operator === 'Lt') return Number(taint.value) < Number(value);
  return operator === 'Exists' || value === (taint.value ?? '');
}

function implicit(workload: any): string[] {
  const unhealthy = ['not-ready:NoExecute', 'unreachable:NoExecute'];
  if (!workload.kind.endsWith('DaemonSet')) return unhealthy;
  const names = ['disk-pressure', 'memory-pressure', 'unschedulable'];
  if (workload.kind === 'DaemonSet') names.push('pid-pressure');
  if (workload.kind !== 'DaemonSet' || podOf(workload).hostNetwork) names.push('network-unavailable');
  return [...unhealthy, ...names.map((name) => `${name}:NoSchedule`)];
}

export function plainScan(workload: any, nodes: Iterable<any>): string[] {
  const pod = podOf(workload);
  const nodeName = workload.kind === 'ExtendedDaemonSet' ? undefined : pod.nodeName;
  const skipsScheduler = nodeName && !workload.kind.endsWith('DaemonSet');
  const blocks = (taint: any) =>
    (taint.effect === 'NoExecute' || (taint.effect === 'NoSchedule' && !skipsScheduler)) &&
    !implicit(workload).some((each) => `node.kubernetes.io/${each}` === `${taint.key}:${taint.effect}`) &&
    !(pod.tolerations ?? []).some((toleration: any) => tolerates(toleration, taint));
  const cordon = { key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule' };
  return [...nodes]
    .filter((node) => (!nodeName || nodeName === node.metadata.name) && selects(pod, node))
    .filter(({ spec }) => ![...spec.taints, ...(spec.unschedulable ? [cordon] : [])].some(blocks))
    .map((node) => node.metadata.name)
    .sort();
}
