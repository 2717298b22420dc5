import type { Labels } from '../api/kubernetes.js';
import { blockingTaints, isReady, makerOf, type Node } from '../api/node.js';
import { isEqual } from '../util/json.js';
import { spend } from '../util/steps.js';
import { type Members, NodeSet, type NodeTable, positionOf, setBit, type Words } from './node-set.js';
import { type Column, columnId, Columns, Posting } from './posting.js';
import { shareNode } from './sharing.js';

/** The cluster's nodes, indexed by label and by taint and updated in place. */
export class NodeIndex {
  /** Changes whenever a node comes, goes or changes. */
  revision = 0;
  /** Changes only when a node comes or goes, or its allocatable resources change. */
  sizeRevision = 0;
  readonly none: NodeSet;

  readonly #table: NodeTable;
  /** A fork holds only the slots that it has changed, with undefined for a node that it has removed. */
  readonly #slotOf = new Map<string, number | undefined>();
  readonly #free: number[] = [];
  readonly #live: Posting;
  readonly #notReady: Posting;
  readonly #labels: Columns;
  readonly #taints: Columns;
  readonly #owners: Columns;
  #all: NodeSet | undefined;

  /**
   * `changed` is told of each node that comes, goes or changes. An index with a `base` is a fork: it starts with the
   * same nodes in the same slots and gives none of those slots to another node, so the sets of both can be combined.
   */
  constructor(
    private readonly changed?: (name: string) => void,
    private readonly base?: NodeIndex,
  ) {
    const { bySlot = [], byName = [] } = base ? base.#table : {};
    this.#table = { bySlot: bySlot.slice(), byName: byName.slice() };
    this.#live = base ? base.#live.copy() : new Posting();
    this.#notReady = base ? base.#notReady.copy() : new Posting();
    this.#labels = new Columns(base && base.#labels);
    this.#taints = new Columns(base && base.#taints);
    this.#owners = new Columns(base && base.#owners);
    this.none = new NodeSet(this.#table, []);
  }

  get size(): number {
    return this.#live.size;
  }

  get all(): NodeSet {
    return (this.#all ??= this.none.or([this.#live]));
  }

  /** The nodes that report a Ready condition other than True. */
  get notReady(): Members {
    return this.#notReady;
  }

  get(name: string): Node | undefined {
    const slot = this.slotOf(name);
    return slot === undefined ? undefined : this.at(slot);
  }

  slotOf(name: string): number | undefined {
    return this.base && !this.#slotOf.has(name) ? this.base.slotOf(name) : this.#slotOf.get(name);
  }

  /** Each slot's node, or undefined for a slot that is free. */
  get bySlot(): readonly (Node | undefined)[] {
    return this.#table.bySlot;
  }

  at(slot: number): Node | undefined {
    return this.#table.bySlot[slot];
  }

  /** An entry of the index as a set, with no copy where it is a bitset already. */
  of(members: Members): NodeSet {
    return members.words ? new NodeSet(this.#table, members.words) : this.none.or([members]);
  }

  /** The set of the slots that `fill` adds. */
  build(fill: (add: (slot: number) => void) => void): NodeSet {
    const words: Words = [];
    fill((slot) => {
      setBit(words, slot);
    });
    return new NodeSet(this.#table, words);
  }

  /** The nodes' names, sorted. */
  keys(): string[] {
    return this.all.names();
  }

  /** The nodes, in the order of their names. */
  values(): Node[] {
    return this.all.nodes();
  }

  label(key: string): Column | undefined {
    return this.#labels.byId.get(key);
  }

  labels(): Iterable<Column> {
    return this.#labels.byId.values();
  }

  /** One column for each key and effect that can keep a pod off a node. */
  taints(): Iterable<Column> {
    return this.#taints.byId.values();
  }

  taint(key: string, effect: string): Column | undefined {
    return this.#taints.byId.get(columnId(key, effect));
  }

  madeBy(kind: string, name: string): Members {
    return this.#owners.byId.get(kind)?.byValue.get(name) ?? this.none;
  }

  isIn({ name }: Pick<Node, 'name'>, nodes: NodeSet): boolean {
    const slot = this.slotOf(name);
    return slot !== undefined && nodes.has(slot);
  }

  named(name: string): Members {
    const slot = this.slotOf(name);
    return { words: undefined, slots: slot === undefined ? [] : [slot] };
  }

  /** Adds or replaces a node, and says whether anything but its resourceVersion changed. */
  set(node: Node): boolean {
    const old = this.get(node.name);
    const slot = this.slotOf(node.name) ?? this.#allocate(node.name);
    // Keeping the old parts lets the new copy die young.
    const given = old && isEqual(old.labels, node.labels) ? { ...node, labels: old.labels } : node;
    if (old && isEqual({ ...given, resourceVersion: old.resourceVersion }, old)) {
      this.#table.bySlot[slot] = { ...old, resourceVersion: node.resourceVersion };
      return false;
    }
    const kept = (this.#table.bySlot[slot] = shareNode(given));
    if (!old || !isEqual(old.allocatable, kept.allocatable)) this.sizeRevision++;
    if (old) this.#file('delete', old, slot, kept.labels);
    this.#file('add', kept, slot, old?.labels);
    this.#note(node.name);
    return true;
  }

  delete(name: string): boolean {
    const slot = this.slotOf(name);
    const node = this.get(name);
    if (slot === undefined || !node) return false;
    this.#file('delete', node, slot);
    this.#table.byName.splice(positionOf(this.#table, name), 1);
    this.#table.bySlot[slot] = undefined;
    if (this.base) {
      this.#slotOf.set(name, undefined);
    } else {
      this.#slotOf.delete(name);
      this.#free.push(slot);
    }
    this.#live.delete(slot);
    this.sizeRevision++;
    this.#all = undefined;
    this.#note(name);
    return true;
  }

  #note(name: string): void {
    this.revision++;
    this.changed?.(name);
  }

  #allocate(name: string): number {
    const slot = this.#free.pop() ?? this.#table.bySlot.length;
    this.#table.byName.splice(positionOf(this.#table, name), 0, slot);
    this.#slotOf.set(name, slot);
    this.#live.add(slot);
    this.#all = undefined;
    return slot;
  }

  /** Adds a node to its postings, or takes it out of them. The labels that are in `unchanged` too are skipped. */
  #file(action: 'add' | 'delete', node: Node, slot: number, unchanged?: Labels): void {
    spend(10 * node.labels.size);
    for (const [key, value] of node.labels === unchanged ? [] : node.labels)
      if (unchanged?.get(key) !== value) this.#labels.write(action, slot, key, value);
    for (const { key, value = '', effect } of blockingTaints(node))
      this.#taints.write(action, slot, key, value, effect);
    if (isReady(node) === false) this.#notReady[action](slot);
    const maker = makerOf(node);
    if (maker.name) this.#owners.write(action, slot, maker.kind, maker.name);
  }
}
