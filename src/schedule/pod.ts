// A pod as the scheduler will see it: the template, and what its controller and pod admission add.
import { type Additions, NOTHING } from '../additions/additions.js';
import { HIGHEST_USER_PRIORITY } from '../api/classes.js';
import type { HostPort } from '../api/host-port.js';
import type { Labels, Toleration } from '../api/kubernetes.js';
import type { Namespace } from '../api/namespace.js';
import type { PodTemplate } from '../api/pod-template.js';
import type { Resources } from '../api/quantity.js';
import { NO_DEFAULTS, totalRequests } from '../api/resources.js';
import { asRequirements } from '../api/scheduling.js';
import type { Selectors } from '../api/selectors.js';
import type { ClaimSpec } from '../api/volume.js';
import { type ClusterFacts, factsOf } from '../cluster/facts.js';
import type { PodKind, PodSet } from '../cluster/pod-sets.js';
import type { NewPod } from '../cluster/trial.js';
import type { ClusterView } from '../cluster/view.js';
import { type Workload, workloadKey } from '../kinds/workload.js';
import type { PlacementRules } from '../policy/rules.js';
import { isEqual } from '../util/json.js';
import { spend } from '../util/steps.js';
import {
  containerDefaults,
  type LateAdditions,
  lateAdditions,
  priorityClassOf,
  runtimeClassOf,
} from './pod-admission.js';

/** A claim by name, with its template if it is made for the pod. */
export type PodClaim = readonly [name: string, template: ClaimSpec | undefined];

/** A workload in a cluster, with what Foothold knows about it. */
export interface PodSource {
  readonly workload: Workload;
  readonly view: ClusterView;
  readonly policy: PlacementRules;
  /** The template without Foothold's own additions. */
  readonly authored: PodTemplate;
  readonly components: readonly string[];
  readonly record: Additions;
  /** The running pods that this one is like. They show what a template cannot, such as injected containers. */
  readonly like?: PodKind;
  /** What it asks of a node, where that is not what its template asks. */
  readonly requests?: Resources;
  /** Its claims, where it is not simply the workload's next pod. */
  readonly claims?: readonly PodClaim[];
}

/** The source of a workload whose template is taken as it stands, additions and all. */
export function sourceOf(
  workload: Workload,
  view: ClusterView,
  policy: PlacementRules,
  components: readonly string[] = [],
): PodSource {
  return { workload, view, policy, components, authored: workload.template, record: NOTHING };
}

/** The claims of one pod of a workload. `ordinal` counts a StatefulSet's pods from 0. */
export function claimsOf({ name, template, claimTemplates }: Workload, ordinal: number): PodClaim[] {
  const { specs = [], firstOrdinal = 0, replaced } = claimTemplates ?? {};
  spend(5 * specs.length);
  return [
    ...template.claims
      .filter((claim) => !replaced?.includes(claim))
      .map((claim): PodClaim => [claim, undefined]),
    ...template.ephemeralClaims.map((spec): PodClaim => [`<pod>-${spec.name}`, spec]),
    ...specs.map((spec): PodClaim => [`${spec.name}-${name}-${firstOrdinal + ordinal}`, spec]),
  ];
}

/** A StatefulSet's claims are read for this many pods. */
const MOST_ORDINALS = 200;

/** The claims of each replica of a StatefulSet. Any other workload has one entry, for all its pods. */
export function claimsByOrdinal(workload: Workload): PodClaim[][] {
  const length = workload.claimTemplates ? Math.min(workload.replicas ?? 0, MOST_ORDINALS) : 1;
  return Array.from({ length }, (_, ordinal) => claimsOf(workload, ordinal));
}

export function usesClaims({ template, claimTemplates }: Workload): boolean {
  return template.claims.length + template.ephemeralClaims.length > 0 || claimTemplates !== undefined;
}

const REMEMBERED_QUESTIONS = 4;

/** One pod on one view. Each part is worked out on first use, and is good until the view's nodes change. */
export class IncomingPod {
  readonly workload: Workload;
  readonly view: ClusterView;
  readonly facts: ClusterFacts;
  readonly namespace: Namespace | undefined;
  readonly late: LateAdditions;
  /** The template's selectors, and those added to its pods later. */
  readonly selectors: Selectors;
  /** The template's tolerations, and those added to its pods later. */
  readonly tolerations: readonly Toleration[];
  #requests: Resources | undefined;
  #claims: readonly PodClaim[] | undefined;
  #key: string | undefined;
  #set: PodKind | undefined;
  #memos: Map<unknown, unknown[]> | undefined;

  /** `twin` is the same pod with other claims or on another view, whose work is reused. */
  constructor(
    readonly source: PodSource,
    twin?: IncomingPod,
  ) {
    const { workload, view, policy } = source;
    spend(200);
    this.workload = workload;
    this.view = view;
    this.facts = factsOf(view, policy);
    this.namespace = view.namespaces.get(workload.namespace);
    this.late = twin?.late ?? lateAdditions(workload, view, policy);
    this.selectors = twin?.selectors ?? this.selectorsOf(workload.template);
    this.tolerations = twin?.tolerations ?? [...workload.template.tolerations, ...this.late.tolerations];
    if (!twin || twin.source.like !== source.like || twin.source.requests !== source.requests) return;
    this.#requests = twin.#requests;
    this.#set = twin.#set;
    if (twin.view === view) this.#memos = twin.#memos ??= new Map<unknown, unknown[]>();
  }

  /** Keeps what follows from the pod and the nodes alone. */
  once<T>(compute: (pod: IncomingPod) => T): T {
    const known = (this.#memos ??= new Map<unknown, unknown[]>()).get(compute);
    if (known) return known[0] as T;
    const value = compute(this);
    this.#memos.set(compute, [value]);
    return value;
  }

  /** Keeps what a filter has worked out about one of the pod's rules, for the last few values of `question`. */
  memo<T>(rule: unknown, question: unknown, compute: () => T): T {
    const known = (this.#memos ??= new Map<unknown, unknown[]>()).get(rule) ?? [];
    for (let index = 0; index < known.length; index += 2)
      if (isEqual(known[index], question)) return known[index + 1] as T;
    const value = compute();
    this.#memos.set(rule, [...known.slice(-2 * REMEMBERED_QUESTIONS), question, value]);
    return value;
  }

  /** Lets go of what it has worked out, which a command that holds thousands of pods has no room for. No answer changes. */
  forget(): void {
    this.#memos = undefined;
  }

  /** Its controller makes one pod for each node. */
  get perNode(): boolean {
    return this.workload.kind.shape === 'daemon';
  }

  get labels(): Labels {
    return (this.source.like?.spec ?? this.workload.template).labels;
  }

  get ports(): readonly HostPort[] {
    return (this.source.like?.spec ?? this.workload.template).ports;
  }

  /** A StatefulSet's next pod is the first that has no node. */
  get claims(): readonly PodClaim[] {
    if ((this.#claims ??= this.source.claims)) return this.#claims;
    const { namespace, name, claimTemplates } = this.workload;
    let ordinal = 0;
    while (
      claimTemplates &&
      this.view.pods.get(namespace, `${name}-${claimTemplates.firstOrdinal + ordinal}`)?.host
    )
      ordinal++;
    return (this.#claims = claimsOf(this.workload, ordinal));
  }

  /** What it asks of a node, with the namespace's defaults and the RuntimeClass's overhead. Its pod slot is in it, as `pods`. */
  get requests(): Resources {
    if ((this.#requests ??= this.source.requests ?? this.source.like?.spec.requests)) return this.#requests;
    const { view } = this;
    const { namespace, template, kind } = this.workload;
    const runtimeClass = kind.admitted ? undefined : runtimeClassOf(template, view);
    const defaults = kind.admitted ? NO_DEFAULTS : containerDefaults(namespace, view, this.facts.rules);
    return (this.#requests = totalRequests(
      template.resources,
      defaults,
      runtimeClass?.overhead ?? template.resources.overhead,
    ));
  }

  /** Its priority. A class that the view lacks may be any, so it counts as the highest. */
  get priority(): number {
    const { template, kind } = this.workload;
    return (
      this.source.like?.spec.priority ??
      (kind.admitted ? template.priority : undefined) ??
      priorityClassOf(template, this.view, this.facts.rules)?.value ??
      (this.ownPods.length > 0
        ? Math.max(...this.ownPods.map(({ spec }) => spec.priority))
        : HIGHEST_USER_PRIORITY)
    );
  }

  /** The priority under which it preempts other pods. It is -Infinity for a pod that never preempts. */
  get preempts(): number {
    const found = priorityClassOf(this.workload.template, this.view, this.facts.rules);
    return this.skipsScheduler || found?.preempts === false ? -Infinity : this.priority;
  }

  /** The pod as a trial binds it. */
  asBound(name: string): NewPod {
    const { labels, ports, priority, requests, workload } = this;
    const { antiAffinity, deviceClaims, nodeSelector, tolerations } = workload.template;
    const own = { namespace: workload.namespace, owner: undefined, fixed: false, nodeSelector, tolerations };
    this.#set ??= this.source.like ?? {
      spec: { ...own, labels, ports, priority, requests, antiAffinity, deviceClaims },
      workload: this.key,
    };
    return {
      name,
      set: this.#set,
      claims: this.claims.flatMap(([claim, template]) => (template ? [] : claim)),
    };
  }

  /** The `workloadKey` of the workload whose pods are its own. */
  get key(): string {
    return (this.#key ??= this.workload.madeBy ?? workloadKey(this.workload));
  }

  /** Whether the workload is the object in the cluster, and not a manifest or a write that would replace it. */
  get isStored(): boolean {
    return this.view.workloads.get(this.key) === this.workload;
  }

  /** The pods that the stored workload has, of any revision. */
  get ownPods(): readonly PodSet[] {
    return this.view.pods.ofWorkload(this.key);
  }

  owns({ workload, spec }: PodKind): boolean {
    return workload === this.key || spec === this.source.like?.spec;
  }

  /** A replica that names its node never meets the scheduler. */
  get skipsScheduler(): boolean {
    return !this.perNode && this.selectors.nodeName !== undefined;
  }

  selectorsOf({ nodeName, nodeSelector, required }: PodTemplate): Selectors {
    return {
      nodeName: this.workload.kind.ignoresNodeName ? undefined : nodeName,
      nodeSelector: [...asRequirements(nodeSelector), ...this.late.nodeSelector],
      required,
    };
  }
}
