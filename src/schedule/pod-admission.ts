// What controllers and pod admission add between the template and the scheduler.
import { type PriorityClass, type RuntimeClass, SYSTEM_PRIORITY_CLASSES } from '../api/classes.js';
import type { Requirement, Toleration } from '../api/kubernetes.js';
import type { PodTemplate } from '../api/pod-template.js';
import { NO_DEFAULTS, type ResourceRequirements, withFallback } from '../api/resources.js';
import { addresses, keyedToleration } from '../api/tolerations.js';
import { isKnownOn, providerTolerations } from '../cluster/admission-plugins.js';
import { derived } from '../cluster/derived.js';
import type { ClusterView } from '../cluster/view.js';
import type { Workload } from '../kinds/workload.js';
import { matchesWorkload } from '../policy/matcher.js';
import type { PlacementRules } from '../policy/rules.js';
import { flatMap, MultiMap, sortBy } from '../util/collections.js';

export interface LateAdditions {
  readonly nodeSelector: readonly Requirement[];
  readonly tolerations: readonly Toleration[];
  /** The part of `nodeSelector` that a daemon's controller does not see, so it makes pods that stay Pending. */
  readonly afterController: readonly Requirement[];
  /** What PodNodeSelector would add, where it is not known to be on. */
  readonly maybeSelector: readonly Requirement[];
  /** What ExtendedResourceToleration would add, where it is not known to be on. */
  readonly maybeTolerations: readonly Toleration[];
}

const NONE: readonly never[] = [];

/** The selectors that are added late. It reads no node, so what is derived from it outlasts changes to nodes. */
export function lateSelectors(
  workload: Workload,
  view: ClusterView,
  rules: PlacementRules,
): Pick<LateAdditions, 'nodeSelector' | 'afterController' | 'maybeSelector'> {
  const { kind, template, namespace } = workload;
  if (kind.admitted) return { nodeSelector: NONE, afterController: NONE, maybeSelector: NONE };
  const { nodeSelector: annotated = NONE, projectSelector = NONE } = view.namespaces.get(namespace) ?? {};
  const selects =
    annotated.length === 0 || projectSelector.length > 0 || isKnownOn('PodNodeSelector', view, rules);
  const nodeSelector = [
    ...(selects ? annotated : NONE),
    ...(runtimeClassOf(template, view)?.nodeSelector ?? NONE),
    ...flatMap(defaultsFor(workload, rules), (defaults) => defaults.nodeSelector),
  ];
  const isDaemon = kind.shape === 'daemon';
  return {
    nodeSelector,
    afterController: isDaemon ? nodeSelector.filter((each) => !projectSelector.includes(each)) : NONE,
    maybeSelector: selects ? NONE : annotated,
  };
}

/** The tolerations that are added late. */
export function lateTolerations(
  workload: Workload,
  view: ClusterView,
  rules: PlacementRules,
): Pick<LateAdditions, 'tolerations' | 'maybeTolerations'> {
  const { kind, template, namespace } = workload;
  if (kind.admitted) return { tolerations: NONE, maybeTolerations: NONE };
  const implicit = template.hostNetwork
    ? [...kind.implicitTolerations, ...kind.hostNetworkTolerations]
    : kind.implicitTolerations;
  // A daemon's nodes are chosen before any pod exists, so a toleration from pod admission comes too late to help it.
  if (kind.shape === 'daemon') return { tolerations: implicit, maybeTolerations: NONE };

  const isAdded = ({ key = '', effect = '', tolerationSeconds }: Toleration): boolean =>
    tolerationSeconds === undefined || !template.tolerations.some((own) => addresses(own, key, effect));
  const forResources = template.extendedResources.map((key) =>
    keyedToleration({ key, effect: 'NoSchedule' }),
  );
  const tolerates = forResources.length === 0 || isKnownOn('ExtendedResourceToleration', view, rules);
  const tolerations = [
    ...implicit.filter(isAdded),
    ...(view.namespaces.get(namespace)?.defaultTolerations ?? NONE),
    ...(tolerates ? forResources : NONE),
    ...providerTolerations(workload, view),
    ...(runtimeClassOf(template, view)?.tolerations ?? NONE),
    ...flatMap(defaultsFor(workload, rules), (defaults) => defaults.tolerations),
  ];
  return { tolerations, maybeTolerations: tolerates ? NONE : forResources };
}

export function lateAdditions(workload: Workload, view: ClusterView, rules: PlacementRules): LateAdditions {
  const { nodeSelector, afterController, maybeSelector } = lateSelectors(workload, view, rules);
  const { tolerations, maybeTolerations } = lateTolerations(workload, view, rules);
  return { nodeSelector, afterController, maybeSelector, tolerations, maybeTolerations };
}

/** The policy's `podDefaults` that apply. None does to a daemon. */
const defaultsFor = (workload: Workload, { podDefaults }: PlacementRules) =>
  workload.kind.shape === 'daemon'
    ? NONE
    : podDefaults.filter(({ match }) => matchesWorkload(match, workload));

export function runtimeClassOf(
  { runtimeClassName }: PodTemplate,
  view: ClusterView,
): RuntimeClass | undefined {
  return runtimeClassName === undefined ? undefined : view.runtimeClasses.get(runtimeClassName);
}

/** Each namespace's objects by name, which is the order in which the API server lists them. */
function byNamespace<T extends { readonly namespace: string; readonly name: string }>(
  items: Iterable<T>,
): MultiMap<string, T> {
  const found = new MultiMap<string, T>();
  for (const item of sortBy(items, ({ name }) => name)) found.add(item.namespace, item);
  return found;
}

export const limitRangesOf = derived(({ limitRanges }) => byNamespace(limitRanges.values()));
export const quotasOf = derived(({ quotas }) => byNamespace(quotas.values()));

/** What the namespace's LimitRanges give a container. Where several set a resource, the first wins. */
export function containerDefaults(
  namespace: string,
  view: ClusterView,
  rules: PlacementRules,
): ResourceRequirements {
  return limitRangesOf(view, rules)
    .get(namespace)
    .reduce(
      (found, { defaults }) => ({
        requests: withFallback(found.requests, defaults.requests),
        limits: withFallback(found.limits, defaults.limits),
      }),
      NO_DEFAULTS,
    );
}

/** Every PriorityClass, the built-in ones included, lowest first. */
export const priorityClassesOf = derived(({ priorityClasses }): readonly PriorityClass[] =>
  [
    ...priorityClasses.values(),
    ...SYSTEM_PRIORITY_CLASSES.filter(({ name }) => !priorityClasses.get(name)),
  ].sort((a, b) => a.value - b.value || (a.name < b.name ? -1 : 1)),
);

const NO_CLASS: PriorityClass = { name: '', value: 0, globalDefault: false, preempts: true };

/** The class that the template names, or else the default. Undefined for a class that the view lacks. */
export function priorityClassOf(
  { priorityClassName }: PodTemplate,
  view: ClusterView,
  rules: PlacementRules,
): PriorityClass | undefined {
  const classes = priorityClassesOf(view, rules);
  if (priorityClassName === undefined) return classes.find(({ globalDefault }) => globalDefault) ?? NO_CLASS;
  return classes.find(({ name }) => name === priorityClassName);
}
