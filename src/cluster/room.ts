// What each node has free, as one column of numbers for each resource and priority.
import type { Node } from '../api/node.js';
import { MOST_STEPS, spend } from '../util/steps.js';
import type { NodeIndex } from './node-index.js';
import type { NodeSet } from './node-set.js';
import type { IndexedPod, Pods } from './pod-index.js';

/**
 * Which pods hold room. `all`: every one. `none`: the node is empty, but for what a trial has put there. A priority:
 * those that a pod of that priority cannot preempt, and that are not terminating. With -Infinity it preempts none.
 */
export type Counted = 'all' | 'none' | number;

export function isCounted(pod: IndexedPod, counted: Counted): boolean {
  if (typeof counted === 'string') return counted === 'all' || pod.supposed;
  return !pod.terminating && (pod.set.spec.priority >= counted || pod.set.spec.fixed);
}

interface RoomColumn {
  readonly resource: string;
  readonly counted: Counted;
  readonly free: number[];
  /** A lower bound on what any node has free. */
  floor: number;
  /** The node that set the floor has since gained room, so the floor may be too low. */
  stale: boolean;
}

const MOST_COLUMNS = 64;

const sizeOf = (node: Node | undefined, resource: string): number =>
  node?.allocatable ? (node.allocatable.get(resource) ?? 0) : Infinity;

const leastOf = (free: readonly number[]): number =>
  free.reduce((least, each) => Math.min(least, each), Infinity);

/** A column is made on first use. After that only the nodes that have changed are summed again. */
export class Room {
  #columns: RoomColumn[] = [];
  readonly #changed = new Set<string>();
  /** The nodes on which a fork differs from its base. */
  readonly #forked = new Set<string>();
  /** The resources that some node has or had. All others share one column. */
  readonly #offered = new Set<string>();

  /** With a `base` it is a fork, and starts each column as a copy of the base's. */
  constructor(
    private readonly view: { readonly nodes: NodeIndex; readonly pods: Pods },
    private readonly base?: Room,
  ) {}

  get revision(): number {
    return this.view.nodes.revision + this.view.pods.revision;
  }

  nodeChanged(name: string): void {
    for (const resource of this.view.nodes.get(name)?.allocatable?.keys() ?? []) this.#offered.add(resource);
    this.loadChanged(name);
  }

  loadChanged(nodeName: string): void {
    if (this.base) this.#forked.add(nodeName);
    if (this.#columns.length > 0) this.#changed.add(nodeName);
    // Nobody is asking, and the names of nodes that have gone would pile up.
    if (this.#changed.size > 2 * this.view.nodes.size + 100) this.#forget();
  }

  /** What each node has free, by its slot. Infinity where its size is unknown, and below zero where it is overfull. */
  free(resource: string, counted: Counted): readonly number[] {
    return this.#column(resource, counted).free;
  }

  /** Those of the nodes that have less than this free. Most requests are under every node's room, which takes no search. */
  short(nodes: NodeSet, resource: string, counted: Counted, amount: number): NodeSet {
    const column = this.#column(resource, counted);
    if (amount <= column.floor) return this.view.nodes.none;
    if (column.stale) column.floor = leastOf(column.free);
    column.stale = false;
    return amount <= column.floor ? this.view.nodes.none : nodes.under(column.free, amount);
  }

  /** Those of the nodes that may hold a pod which counts the first way and not the second. */
  freedBy(nodes: NodeSet, counted: Counted, fewer: Counted): NodeSet {
    const [slots, more] = [this.free('pods', counted), this.free('pods', fewer)];
    return nodes.filter((_, slot) => slots[slot] !== more[slot] || slots[slot] === Infinity);
  }

  #column(name: string, counted: Counted): RoomColumn {
    if (this.#changed.size > 0) {
      for (const nodeName of this.#changed) for (const column of this.#columns) this.#sum(column, nodeName);
      this.#changed.clear();
    }
    const resource = this.#offers(name) ? name : '';
    for (const column of this.#columns)
      if (column.resource === resource && column.counted === counted) return column;
    if (this.#columns.length === MOST_COLUMNS) {
      // Work that needs more columns than are kept would build them again and again.
      spend(MOST_STEPS / 2);
      this.#forget();
    }
    // The view's own columns outlast the review that first needs them, so that one is not charged for them.
    if (this.base) spend(this.view.nodes.size / 16);
    const { free, floor } = this.base
      ? this.base.#column(resource, counted)
      : this.#sumAll(resource, counted);
    const column = { resource, counted, free: free.slice(), floor, stale: false };
    for (const nodeName of this.#forked) this.#sum(column, nodeName);
    this.#columns.push(column);
    return column;
  }

  /** What `#sum` gives for every node. It goes by sets, so most pods that request none of the resource are never read. */
  #sumAll(resource: string, counted: Counted): Pick<RoomColumn, 'free' | 'floor'> {
    const { nodes, pods } = this.view;
    const free = nodes.bySlot.map((node) => sizeOf(node, resource));
    for (const namespace of counted === 'none' ? [] : pods.namespaces()) {
      for (const set of pods.inNamespace(namespace)) {
        const amount = set.spec.requests.get(resource);
        if (!amount) continue;
        for (const pod of set.pods) {
          const slot = pod.host?.slot;
          if (slot !== undefined && isCounted(pod, counted)) free[slot] = (free[slot] ?? 0) - amount;
        }
      }
    }
    return { free, floor: leastOf(free) };
  }

  #offers(resource: string): boolean {
    return this.#offered.has(resource) || (this.base !== undefined && this.base.#offers(resource));
  }

  #forget(): void {
    this.#columns = [];
    this.#changed.clear();
  }

  #sum(column: RoomColumn, nodeName: string): void {
    const { resource, counted, free } = column;
    const { nodes, pods } = this.view;
    const slot = nodes.slotOf(nodeName);
    if (slot === undefined) return;
    let left = sizeOf(nodes.at(slot), resource);
    for (const pod of counted === 'none' && !this.base ? [] : pods.onNode(nodeName))
      if (isCounted(pod, counted)) left -= pod.set.spec.requests.get(resource) ?? 0;
    while (free.length < slot) free.push(Infinity);
    if (free[slot] === column.floor && left > column.floor) column.stale = true;
    free[slot] = left;
    column.floor = Math.min(column.floor, left);
  }
}
