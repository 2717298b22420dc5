// What controllers and pod admission add between the template and the scheduler.
import type { Requirement, Toleration } from '../model/kubernetes.js';
import { matchesWorkload } from '../model/matcher.js';
import type { PlacementRules } from '../model/rules.js';
import type { Workload } from '../model/workload.js';
import { addresses } from './tolerations.js';
import type { ClusterView } from './view.js';

export interface LateAdditions {
  readonly nodeSelector: readonly Requirement[];
  readonly tolerations: readonly Toleration[];
}

export function lateAdditions(workload: Workload, view: ClusterView, rules: PlacementRules): LateAdditions {
  const { kind, pod } = workload;
  const namespace = view.namespaces.get(workload.namespace);
  const implicit = pod.hostNetwork
    ? [...kind.implicitTolerations, ...kind.hostNetworkTolerations]
    : kind.implicitTolerations;
  // A daemon's nodes are chosen before any pod exists, so pod admission comes too late to help it.
  if (kind.shape === 'daemon')
    return { nodeSelector: namespace?.projectSelector ?? [], tolerations: implicit };

  const nodeSelector = [...(namespace?.nodeSelector ?? [])];
  const tolerations = implicit.filter(
    ({ key = '', effect = '', tolerationSeconds }) =>
      tolerationSeconds === undefined || !pod.tolerations.some((own) => addresses(own, key, effect)),
  );
  if (namespace) tolerations.push(...namespace.defaultTolerations);
  for (const key of pod.extendedResources)
    tolerations.push({ key, operator: 'Exists', effect: 'NoSchedule' });
  const runtimeClass =
    pod.runtimeClassName === undefined ? undefined : view.runtimeClasses.get(pod.runtimeClassName);
  const defaults = rules.podDefaults.filter(({ match }) => matchesWorkload(match, workload));
  for (const source of runtimeClass ? [runtimeClass, ...defaults] : defaults) {
    nodeSelector.push(...source.nodeSelector);
    tolerations.push(...source.tolerations);
  }
  return { nodeSelector, tolerations };
}
