// Which webhooks and admission policies may add a toleration to a pod, or lower its requests.
import { isControllerLabel, REVISION_LABELS } from '../api/pod-affinity.js';
import type { PodEffect, PodMatch } from '../api/pod-mutator.js';
import type { PodSpec } from '../api/pod.js';
import { NO_RESOURCES } from '../api/quantity.js';
import { Requirements } from '../api/requirements.js';
import { NO_DEFAULTS, requestsItsLimit, totalRequests } from '../api/resources.js';
import { subsumes } from '../api/tolerations.js';
import { isQueued } from '../catalogue/labels.js';
import { KNOWN_MUTATORS } from '../catalogue/pod-mutators.js';
import { derived } from '../cluster/derived.js';
import type { PodSet } from '../cluster/pod-sets.js';
import { PODS, POLICY_BINDINGS } from '../cluster/resources.js';
import { describeUnseen } from '../cluster/unseen.js';
import type { ClusterView } from '../cluster/view.js';
import { CRON_JOB, JOB } from '../kinds/replicated.js';
import { describeWorkload, type Workload, workloadKey } from '../kinds/workload.js';
import type { PlacementRules } from '../policy/rules.js';
import { lateTolerations } from '../schedule/pod-admission.js';
import { MultiMap } from '../util/collections.js';
import { spend } from '../util/steps.js';
import { matchesAny } from '../util/text.js';

interface Mutator {
  readonly type: 'webhook' | 'admission policy';
  readonly name: string;
  /** It is called for a pod that meets every match of any one list. A policy has a list for each binding. */
  readonly calledFor: readonly (readonly PodMatch[])[];
  /** Undefined for a webhook that the catalogue lacks. */
  readonly effects: readonly PodEffect[] | undefined;
  readonly project?: string;
}

/** A mutator that may have an effect. */
export interface Suspect extends Pick<Mutator, 'type' | 'name'> {
  readonly why: string;
}

/** The webhooks and admission policies that are called for some Pods, less those that the policy calls harmless. */
function listMutators(view: ClusterView, { harmlessPodMutators }: PlacementRules): Mutator[] {
  const among = (patterns: readonly string[], ...names: string[]): boolean =>
    names.some((name) => matchesAny(patterns, name));
  const found: Mutator[] = [];
  for (const { name: configuration, webhooks } of view.mutatingWebhooks.values()) {
    for (const { name, match } of webhooks) {
      if (among(harmlessPodMutators, name, configuration)) continue;
      const { effects, project } =
        KNOWN_MUTATORS.find(({ names }) => among(names, name, configuration)) ?? {};
      found.push({ type: 'webhook', name, calledFor: [[match]], effects, project });
    }
  }
  for (const { name, match, effects } of view.mutatingPolicies.values()) {
    if (!match || among(harmlessPodMutators, name)) continue;
    const bound = [...view.policyBindings.values()].flatMap((binding) =>
      binding.policyName === name && binding.match ? [[match, binding.match]] : [],
    );
    const calledFor = view.holds(POLICY_BINDINGS) ? bound : [[match]];
    if (calledFor.length > 0) found.push({ type: 'admission policy', name, calledFor, effects });
  }
  return found.sort((a, b) => (a.name < b.name ? -1 : 1));
}

const mutatorsOf = derived(listMutators);

const NAME_LABEL = 'kubernetes.io/metadata.name';

/**
 * Whether the API server may call the mutator for this pod. A label that cannot be seen may have any value: that of
 * an unknown namespace, or one that the pod's controller adds.
 */
function isCalled(
  { calledFor }: Mutator,
  { namespace, labels }: Pick<PodSpec, 'namespace' | 'labels'>,
  view: ClusterView,
): boolean {
  spend(5);
  const known = view.namespaces.get(namespace)?.labels;
  const meets = ({ namespaceSelector, objectSelector }: PodMatch): boolean =>
    Requirements.of(namespaceSelector).byKey.every((values) =>
      values.key === NAME_LABEL ? values.has(namespace) : !known || values.has(known.get(values.key)),
    ) &&
    Requirements.of(objectSelector).byKey.every(
      (values) =>
        values.has(labels.get(values.key)) || (!labels.has(values.key) && isControllerLabel(values.key)),
    );
  return calledFor.some((matches) => matches.every(meets));
}

type Test = (pod: PodSpec, workload: Workload, view: ClusterView, rules: PlacementRules) => boolean;

/** Whether a pod differs from its template in a way that neither Kubernetes nor the policy accounts for. */
const SHOWS: Record<PodEffect, Test> = {
  tolerations({ tolerations, requests }, workload, view, rules) {
    const { template, kind } = workload;
    // ExtendedResourceToleration adds one for each extended resource.
    const added = tolerations.filter(
      (each) => !requests.has(each.key ?? '') && !template.tolerations.some((own) => subsumes(own, each)),
    );
    if (added.length === 0) return false;
    // A daemon's pods get these too, though too late to help it.
    const late = lateTolerations({ ...workload, kind: { ...kind, shape: 'replicated' } }, view, rules);
    return added.some((each) => !late.tolerations.some((known) => subsumes(known, each)));
  },
  resources({ requests, containers = [] }, { template: { resources } }) {
    const asked = totalRequests(resources, NO_DEFAULTS, NO_RESOURCES);
    if ([...asked].some(([name, amount]) => (requests.get(name) ?? 0) < amount)) return true;
    // An injected sidecar can make up the total. The view keeps no container's name, so they are told apart by size.
    const isLowered = ([name, amount]: [string, number]): boolean =>
      !containers.some((each) => each.get(name) === amount) &&
      containers.some((each) => (each.get(name) ?? Infinity) < amount);
    return (
      containers.length > resources.containers.length &&
      resources.containers.some((each) => [...each.requests].some(isLowered))
    );
  },
};

/**
 * The pods of each CronJob, by its key. Its Jobs are not in the view, and are named after it and a time. That is a
 * guess, so only the evidence about mutators rests on it.
 */
const setsOfCronJobs = derived(({ pods, workloads }) => {
  const found = new MultiMap<string, PodSet>();
  for (const namespace of pods.namespaces())
    for (const set of pods.inNamespace(namespace)) {
      const { owner } = set.spec;
      if (owner?.kind !== JOB.kind || owner.group !== JOB.group || workloads.get(set.workload ?? ''))
        continue;
      const name = /^(.+)-\d+$/.exec(owner.name)?.[1];
      if (name) found.add(workloadKey({ kind: CRON_JOB, namespace, name }), set);
    }
  return found;
});

function runningSets(workload: Workload, view: ClusterView, rules: PlacementRules): PodSet[] {
  const key = workloadKey(workload);
  const sets = workload.kind.kind === CRON_JOB.kind ? setsOfCronJobs(view, rules).get(key) : [];
  return [...view.pods.ofWorkload(key), ...sets].filter(({ pods }) => pods.some(({ host }) => host));
}

/**
 * The sets of the present revision, or all of them if none is known to be of it. During a rollout, the old pods may
 * differ from the template only because it has changed.
 */
function presentSets(sets: readonly PodSet[], { status }: Workload): readonly PodSet[] {
  const revision = status?.updateRevision;
  const present = sets.filter(
    ({ spec }) => revision && REVISION_LABELS.some((key) => spec.labels.get(key) === revision),
  );
  return present.length > 0 ? present : sets;
}

/** The running pods of each workload that has any. */
const runningPods = derived((view, rules) =>
  Array.from(view.workloads.values(), (workload) => ({
    workload,
    sets: runningSets(workload, view, rules),
  })).filter(({ sets }) => sets.length > 0),
);

/** The running pods that show an effect. A queue accounts for the changes to its own pods. */
const podsShowing = (effect: PodEffect) =>
  derived((view, rules) =>
    runningPods(view, rules).flatMap(({ workload, sets }) =>
      presentSets(sets, workload).flatMap(({ spec }) =>
        SHOWS[effect](spec, workload, view, rules) && !isQueued(spec.labels) ? { spec, workload } : [],
      ),
    ),
  );

const EVIDENCE = {
  tolerations: { find: podsShowing('tolerations'), text: 'has a toleration that its template lacks' },
  resources: { find: podsShowing('resources'), text: 'requests less than its template' },
};

/** Those of the mutators that were called for no running pod. It takes one pass, since reading a pod costs more than testing it. */
function untriedOf(mutators: readonly Mutator[], view: ClusterView, rules: PlacementRules): Set<Mutator> {
  const untried = new Set(mutators);
  for (const { sets } of untried.size > 0 ? runningPods(view, rules) : [])
    for (const mutator of untried)
      if (sets.some(({ spec }) => isCalled(mutator, spec, view))) untried.delete(mutator);
  return untried;
}

/** Why the mutator may have the effect. One that is not known is judged by the running pods that it was called for. */
function whySuspect(
  mutator: Mutator,
  effect: PodEffect,
  untried: ReadonlySet<Mutator>,
  view: ClusterView,
  rules: PlacementRules,
): string | undefined {
  const { effects, project } = mutator;
  if (effects) return effects.includes(effect) ? (project ?? `it mentions ${effect}`) : undefined;
  const unseen = view.unseen(PODS);
  if (unseen && !view.holds(PODS)) return describeUnseen(PODS, unseen);
  if (untried.has(mutator)) return 'no running pod shows what it does';
  const known = mutatorsOf(view, rules).filter((other) => other.effects?.includes(effect));
  const { find, text } = EVIDENCE[effect];
  const found = find(view, rules).find(
    ({ spec }) => isCalled(mutator, spec, view) && !known.some((other) => isCalled(other, spec, view)),
  );
  return found && `a pod of ${describeWorkload(found.workload)} ${text}`;
}

/** The mutators that may have the effect on the workload's pods, or on any pod if no workload is given. */
export function suspectsOf(
  effect: PodEffect,
  view: ClusterView,
  rules: PlacementRules,
  workload?: Workload,
): Suspect[] {
  const pod = workload && { namespace: workload.namespace, labels: workload.template.labels };
  // From 1.37, the requests of an injected sidecar take the place of a pod-level limit.
  const anyLowers = effect === 'resources' && workload && requestsItsLimit(workload.template.resources);
  const called = mutatorsOf(view, rules).filter((mutator) => !pod || isCalled(mutator, pod, view));
  const unknown = called.filter(({ effects }) => !effects);
  const untried = untriedOf(unknown, view, rules);
  return called.flatMap((mutator) => {
    const why =
      whySuspect(mutator, effect, untried, view, rules) ??
      (anyLowers ? 'it may add a container with requests' : undefined);
    return why ? { type: mutator.type, name: mutator.name, why } : [];
  });
}
