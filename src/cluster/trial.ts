// The one way to ask "what if": a fork of the view that copies only what it changes.
import type { Node } from '../api/node.js';
import type { PodSpec } from '../api/pod.js';
import { spend } from '../util/steps.js';
import { describeGroup, type NodeGroup } from './groups/node-group.js';
import { NodeIndex } from './node-index.js';
import { Pods, type Promised } from './pod-index.js';
import {
  type Host,
  IndexedPod,
  type PodKind,
  type PodSet,
  PodSets,
  READY,
  type SetLookup,
  SUPPOSED,
  TERMINATING,
} from './pod-sets.js';
import { Room } from './room.js';
import type { ClusterView } from './view.js';

/** A pod for a trial to bind. Pods that are alike should share one `set`. */
export interface NewPod {
  readonly name: string;
  readonly set: PodKind;
  readonly claims: readonly string[];
}

/**
 * A view that can be changed without touching the one that it was forked from. Throw it away to revert. It is good
 * only while that view stays as it is, and a Placement on it only until its nodes or groups next change.
 */
export interface Trial extends ClusterView {
  /** Adds the node, or replaces its namesake. The pods on it stay. */
  setNode(node: Node): void;
  /** Takes the node and its pods away. Where no pod is asked about, `withPods` may be false, which is much quicker. */
  removeNode(name: string, withPods?: boolean): void;
  /** Adds the group, or replaces its namesake. */
  setGroup(group: NodeGroup): void;
  /** Its nodes stay. */
  removeGroup(group: NodeGroup): void;
  /** Puts a Ready pod on the node of this name, or on one that a group has promised. It asks no filter. */
  bind(pod: NewPod, to: string | Host): IndexedPod;
  /** Takes the pod away at once. Nothing happens if it has gone already. */
  evict(pod: IndexedPod): void;
  /** Leaves the pod Terminating on its node, as when no kubelet confirms its end. */
  terminate(pod: IndexedPod): void;
  /** Puts an evicted pod back where it was. */
  restore(pod: IndexedPod): void;
}

/** The pods of another view, with some added and some taken away. */
class TrialPods extends Pods {
  /** This trial's copy of each set that it has changed. */
  readonly #copies = new Map<PodSpec, PodSet & { pods: IndexedPod[] }>();
  /** Those of the copies that the base has no set for. */
  readonly #newSets = new PodSets();
  readonly #byNode = new Map<string, IndexedPod[]>();
  /** The pods that have moved, by namespace and name. Undefined for one that has gone. */
  readonly #moved = new Map<string, Map<string, IndexedPod | undefined>>();
  readonly #promised = new Map<NodeGroup, Promised>();

  constructor(
    trial: ClusterView,
    private readonly base: Pods,
  ) {
    super(trial);
    this.size = base.size;
  }

  get setRevision(): number {
    return this.#newSets.revision;
  }

  promisedBy(group: NodeGroup): Promised | undefined {
    return this.#promised.get(group) ?? this.base.promisedBy(group);
  }

  get(namespace: string, name: string): IndexedPod | undefined {
    const moved = this.#moved.get(namespace);
    return moved?.has(name) ? moved.get(name) : this.base.get(namespace, name);
  }

  onNode(name: string): readonly IndexedPod[] {
    return this.#byNode.get(name) ?? this.base.onNode(name);
  }

  setOf(kind: PodKind): PodSet | undefined {
    return this.#copies.get(kind.spec) ?? this.base.setOf(kind);
  }

  namespaces(): Iterable<string> {
    return new Set([...this.base.namespaces(), ...this.#newSets.namespaces()]);
  }

  lookUp(find: (sets: SetLookup<PodSet>) => readonly PodSet[]): readonly PodSet[] {
    if (this.#copies.size === 0) return this.base.lookUp(find);
    const inBase = this.base.lookUp(find).map((set) => this.#copies.get(set.spec) ?? set);
    return inBase.concat(find(this.#newSets));
  }

  move(pod: IndexedPod, change: 1 | -1): void {
    const lists = [this.#copyOf(pod.set)];
    spend(150 + (change < 0 ? (lists[0]?.length ?? 0) / 32 : 0));
    if (pod.host) lists.push(this.#copyOn(pod.host.name));
    if (change < 0 && !lists.at(-1)?.includes(pod)) return;
    for (const pods of lists) {
      if (change > 0) pods.push(pod);
      else pods.splice(pods.indexOf(pod), 1);
    }
    const moved = this.#moved.get(pod.namespace) ?? new Map<string, IndexedPod | undefined>();
    this.#moved.set(pod.namespace, moved.set(pod.name, change > 0 ? pod : undefined));
    if (pod.host?.promised) this.#promise(pod.host.promised.group, pod.set, change);
    this.moves.push({ pod, change });
    this.size += change;
    this.revision++;
  }

  #promise(group: NodeGroup, { spec, workload }: PodKind, change: number): void {
    const before = this.promisedBy(group);
    const requests = new Map(before?.requests);
    for (const [name, amount] of spec.requests)
      requests.set(name, (requests.get(name) ?? 0) + change * amount);
    const pods = new Map(before?.pods);
    this.#promised.set(group, { requests, pods: pods.set(workload, (pods.get(workload) ?? 0) + change) });
  }

  #copyOf(kind: PodKind): IndexedPod[] {
    let copy = this.#copies.get(kind.spec);
    if (!copy) {
      const known = this.base.setOf(kind);
      copy = { spec: kind.spec, workload: kind.workload, pods: known?.pods.slice() ?? [] };
      this.#copies.set(kind.spec, copy);
      if (!known) this.#newSets.file('add', copy);
    }
    return copy.pods;
  }

  #copyOn(name: string): IndexedPod[] {
    let pods = this.#byNode.get(name);
    if (!pods) this.#byNode.set(name, (pods = this.base.onNode(name).slice()));
    return pods;
  }
}

export function fork(base: ClusterView): Trial {
  spend(200);
  // Whatever the trial does not set, it reads from its prototype.
  const trial = Object.create(base) as { -readonly [K in keyof Trial]: Trial[K] };
  const view = trial as Trial;
  const pods = new TrialPods(view, base.pods);
  const room = new Room(view, base.room);

  const nodeChanged = (name: string): void => {
    trial.revision++;
    room.nodeChanged(name);
  };
  const ownNodes = (): NodeIndex =>
    trial.nodes === base.nodes ? (trial.nodes = new NodeIndex(nodeChanged, base.nodes)) : trial.nodes;
  const replaceGroup = (group: NodeGroup, by: NodeGroup | undefined): void => {
    trial.revision++;
    trial.replacedGroups = new Map(trial.replacedGroups).set(describeGroup(group), by);
  };
  const move = (pod: IndexedPod, change: 1 | -1): IndexedPod => {
    trial.revision++;
    pods.move(pod, change);
    if (pod.host) room.loadChanged(pod.host.name);
    return pod;
  };

  return Object.assign(view, {
    base,
    pods,
    room,
    derivedValues: new Map(),
    setNode: (node: Node) => void ownNodes().set(node),
    removeNode(name: string, withPods = true) {
      for (const pod of withPods ? [...pods.onNode(name)] : []) move(pod, -1);
      ownNodes().delete(name);
    },
    setGroup(group: NodeGroup) {
      replaceGroup(group, group);
    },
    removeGroup(group: NodeGroup) {
      replaceGroup(group, undefined);
    },
    bind({ name, set, claims }: NewPod, to: string | Host) {
      const host = typeof to === 'string' ? { name: to, slot: trial.nodes.slotOf(to) } : to;
      const rare = claims.length > 0 ? { claims, unscheduled: undefined } : undefined;
      return move(new IndexedPod(name, set, host, READY | SUPPOSED, rare), 1);
    },
    evict: (pod: IndexedPod) => void move(pod, -1),
    terminate(pod: IndexedPod) {
      move(pod, -1);
      move(new IndexedPod(pod.name, pod.set, pod.host, TERMINATING, pod.rare), 1);
    },
    restore: (pod: IndexedPod) => void move(pod, 1),
  });
}
