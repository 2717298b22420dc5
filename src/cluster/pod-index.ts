// The cluster's pods, by name, by node and by what they have in common.
import type { Labels, LabelSelector } from '../api/kubernetes.js';
import type { Pod, PodSpec } from '../api/pod.js';
import type { Resources } from '../api/quantity.js';
import type { Kind } from '../kinds/kind.js';
import { workloadKeyOf } from '../kinds/workload.js';
import { MultiMap } from '../util/collections.js';
import { isEqual } from '../util/json.js';
import { spend } from '../util/steps.js';
import type { Named, Table } from './collection.js';
import type { NodeGroup } from './groups/node-group.js';
import type { NodeIndex } from './node-index.js';
import type { NodeSet } from './node-set.js';
import {
  IndexedPod,
  type PodKind,
  type PodSet,
  PodSets,
  READY,
  type SetLookup,
  TERMINATING,
} from './pod-sets.js';
import { sharePodSpec } from './sharing.js';

export type { IndexedPod, PodSet };

/** A pod that a trial has bound (1) or evicted (-1). */
export interface PodMove {
  readonly pod: IndexedPod;
  readonly change: 1 | -1;
}

/** What a trial has bound to the new nodes of one group. */
export interface Promised {
  readonly requests: Resources;
  /** The number of pods, by `workloadKey`. */
  readonly pods: ReadonlyMap<string | undefined, number>;
}

/** The pods of a view or of a trial, for reading. */
export abstract class Pods implements SetLookup<PodSet> {
  /** Changes with every pod. */
  revision = 0;
  size = 0;
  /** What a trial has done since it was forked, in order. A count of pods follows this instead of starting again. */
  readonly moves: PodMove[] = [];

  constructor(protected readonly view: { readonly nodes: NodeIndex }) {}

  /** Changes when a set comes or goes. */
  abstract readonly setRevision: number;
  abstract promisedBy(group: NodeGroup): Promised | undefined;
  abstract get(namespace: string, name: string): IndexedPod | undefined;
  abstract onNode(name: string): readonly IndexedPod[];
  /** The pods of this kind. Undefined if it has never had any here. */
  abstract setOf(kind: PodKind): PodSet | undefined;
  abstract namespaces(): Iterable<string>;
  /** Answers one question from the sets. */
  abstract lookUp(find: (sets: SetLookup<PodSet>) => readonly PodSet[]): readonly PodSet[];

  inNamespace(namespace: string): readonly PodSet[] {
    return this.lookUp((sets) => sets.inNamespace(namespace));
  }

  ofWorkload(key: string): readonly PodSet[] {
    return this.lookUp((sets) => sets.ofWorkload(key));
  }

  withPort(port: number): readonly PodSet[] {
    return this.lookUp((sets) => sets.withPort(port));
  }

  candidates(namespace: string, selector: LabelSelector | undefined): readonly PodSet[] {
    return this.lookUp((sets) => sets.candidates(namespace, selector));
  }

  repelling(namespace: string, labels: Labels): readonly PodSet[] {
    return this.lookUp((sets) => sets.repelling(namespace, labels));
  }

  onSlot(slot: number): readonly IndexedPod[] {
    return this.onNode(this.view.nodes.at(slot)?.name ?? '');
  }

  /** The nodes that hold a pod of these sets which passes the test. */
  nodesOf(sets: readonly PodSet[], test: (pod: IndexedPod) => boolean): NodeSet {
    return this.view.nodes.build((add) => {
      for (const { pods } of sets) {
        spend(2 * pods.length);
        for (const pod of pods) if (pod.host?.slot !== undefined && test(pod)) add(pod.host.slot);
      }
    });
  }
}

interface StoredSet extends PodSet {
  readonly hash: number;
  readonly pods: IndexedPod<StoredSet>[];
}

interface StoredHost {
  readonly name: string;
  slot: number | undefined;
  readonly pods: IndexedPod[];
}

/** A hash by which equal specs are found. Their text as a key would take more memory than they do. */
function hashOf({ namespace, owner, labels, nodeSelector, requests }: PodSpec): number {
  let hash = 0;
  for (const amount of requests.values()) hash = (hash + (amount % 0x3fffffff)) | 0;
  for (const text of [namespace, owner?.name ?? '', ...labels.values(), ...nodeSelector.values()])
    for (let index = 0; index < text.length; index++)
      hash = (Math.imul(hash, 31) + text.charCodeAt(index)) | 0;
  return hash >> 1;
}

/** The pods that really exist, updated in place. */
export class PodIndex extends Pods implements Table<Pod> {
  readonly sets = new PodSets();
  readonly #pods = new Map<string, Map<string, IndexedPod<StoredSet>>>();
  readonly #hosts = new Map<string, StoredHost>();
  readonly #byHash = new MultiMap<number, StoredSet>();
  #listing = 0;

  /** `loadChanged` is told of each node whose pods change. */
  constructor(
    view: { readonly nodes: NodeIndex },
    private readonly kinds: readonly Kind[],
    private readonly loadChanged: (nodeName: string) => void,
  ) {
    super(view);
  }

  get setRevision(): number {
    return this.sets.revision;
  }

  promisedBy(): undefined {
    return undefined;
  }

  get(namespace: string, name: string): IndexedPod<StoredSet> | undefined {
    return this.#pods.get(namespace)?.get(name);
  }

  onNode(name: string): readonly IndexedPod[] {
    return this.#hosts.get(name)?.pods ?? [];
  }

  setOf({ spec }: PodKind): PodSet | undefined {
    return this.#byHash.get(hashOf(spec)).find((set) => set.spec === spec);
  }

  namespaces(): Iterable<string> {
    return this.sets.namespaces();
  }

  lookUp(find: (sets: SetLookup<PodSet>) => readonly PodSet[]): readonly PodSet[] {
    return find(this.sets);
  }

  nodeChanged(name: string): void {
    const host = this.#hosts.get(name);
    if (host) host.slot = this.view.nodes.slotOf(name);
  }

  set(pod: Pod): boolean {
    if (pod.finished) return this.delete(pod);
    const { name, namespace, nodeName, claims, unscheduled } = pod;
    const flags = (pod.ready ? READY : 0) | (pod.terminating ? TERMINATING : 0);
    const rare = claims.length > 0 || unscheduled ? { claims, unscheduled } : undefined;
    const old = this.get(namespace, name);
    if (
      old?.flags === flags &&
      old.host?.name === nodeName &&
      isEqual(old.rare, rare) &&
      isEqual(pod.spec, old.set.spec)
    ) {
      old.listing = this.#listing;
      return false;
    }
    if (old) this.delete(pod);

    const host = nodeName === undefined ? undefined : this.#hostFor(nodeName);
    const added = new IndexedPod(name, this.#setFor(pod.spec), host, flags, rare);
    added.listing = this.#listing;
    added.position = added.set.pods.push(added) - 1;
    host?.pods.push(added);
    const siblings = this.#pods.get(namespace) ?? new Map<string, IndexedPod<StoredSet>>();
    this.#pods.set(namespace, siblings.set(name, added));
    this.#count(added, 1);
    return true;
  }

  delete({ name, namespace = 'default' }: Named): boolean {
    const siblings = this.#pods.get(namespace);
    const pod = siblings?.get(name);
    if (!siblings || !pod) return false;
    siblings.delete(name);
    if (siblings.size === 0) this.#pods.delete(namespace);

    const { set } = pod;
    const last = set.pods.pop();
    if (last && last !== pod) set.pods[(last.position = pod.position)] = last;
    if (set.pods.length === 0) this.#file('delete', set);
    const host = pod.host && this.#hosts.get(pod.host.name);
    host?.pods.splice(host.pods.indexOf(pod), 1);
    if (host?.pods.length === 0) this.#hosts.delete(host.name);
    this.#count(pod, -1);
    return true;
  }

  mark(): () => Iterable<Named> {
    const listing = ++this.#listing;
    return () => this.#listedBefore(listing);
  }

  *#listedBefore(listing: number): Generator<Named> {
    for (const pods of this.#pods.values())
      for (const pod of pods.values()) if (pod.listing < listing) yield pod;
  }

  #count({ host }: IndexedPod, change: number): void {
    this.size += change;
    this.revision++;
    if (host) this.loadChanged(host.name);
  }

  #hostFor(name: string): StoredHost {
    let host = this.#hosts.get(name);
    if (!host) this.#hosts.set(name, (host = { name, slot: this.view.nodes.slotOf(name), pods: [] }));
    return host;
  }

  #setFor(spec: PodSpec): StoredSet {
    const hash = hashOf(spec);
    const known = this.#byHash.get(hash).find((each) => isEqual(spec, each.spec));
    if (known) return known;
    const set = { spec: sharePodSpec(spec), workload: workloadKeyOf(spec, this.kinds), hash, pods: [] };
    this.#file('add', set);
    return set;
  }

  #file(action: 'add' | 'delete', set: StoredSet): void {
    this.#byHash[action](set.hash, set);
    this.sets.file(action, set);
  }
}
