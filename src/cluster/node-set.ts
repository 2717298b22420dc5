import type { Node } from '../api/node.js';
import { sortBy } from '../util/collections.js';
import { spend } from '../util/steps.js';

/**
 * One bit for each slot of the node index. Words past the end are zero. It is a plain array of small integers,
 * since V8 copies those on its own heap, where a typed array would need memory outside it for every copy.
 */
export type Words = number[];

export const hasBit = (words: Words, slot: number): boolean =>
  slot >> 5 < words.length && ((words[slot >> 5] ?? 0) & (1 << slot)) !== 0;

export function setBit(words: Words, slot: number): void {
  while (words.length <= slot >> 5) words.push(0);
  words[slot >> 5] = (words[slot >> 5] ?? 0) | (1 << slot);
}

export function clearBit(words: Words, slot: number): void {
  if (slot >> 5 < words.length) words[slot >> 5] = (words[slot >> 5] ?? 0) & ~(1 << slot);
}

function popcount(word: number): number {
  const pairs = word - ((word >>> 1) & 0x55555555);
  const nibbles = (pairs & 0x33333333) + ((pairs >>> 2) & 0x33333333);
  return Math.imul((nibbles + (nibbles >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24;
}

/** Some nodes, as a bitset or as a short list of slots. Both a NodeSet and an entry of the index are such. */
export interface Members {
  readonly words: Words | undefined;
  readonly slots?: readonly number[];
}

export function addTo(target: Words, { words, slots = [] }: Members): void {
  spend(1 + ((words ?? slots).length >> 3));
  if (!words) {
    for (const slot of slots) setBit(target, slot);
    return;
  }
  const shared = Math.min(target.length, words.length);
  for (let index = 0; index < shared; index++) target[index] = (target[index] ?? 0) | (words[index] ?? 0);
  for (let index = shared; index < words.length; index++) target.push(words[index] ?? 0);
}

export function removeFrom(target: Words, { words, slots = [] }: Members): void {
  spend(1 + ((words ?? slots).length >> 3));
  if (!words) {
    for (const slot of slots) clearBit(target, slot);
    return;
  }
  const shared = Math.min(target.length, words.length);
  for (let index = 0; index < shared; index++) target[index] = (target[index] ?? 0) & ~(words[index] ?? 0);
}

function intersection(own: Words, { words, slots = [] }: Members): Words {
  const both = words ? own.slice(0, words.length) : [];
  if (words)
    for (let index = 0; index < both.length; index++) both[index] = (both[index] ?? 0) & (words[index] ?? 0);
  else for (const slot of slots) if (hasBit(own, slot)) setBit(both, slot);
  return both;
}

/** The nodes of an index by slot, and the slots in the order of the nodes' names. */
export interface NodeTable {
  readonly bySlot: (Node | undefined)[];
  readonly byName: number[];
}

/** Where a name is, or would be, in `byName`. */
export function positionOf({ bySlot, byName }: NodeTable, name: string): number {
  let [low, high] = [0, byName.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((bySlot[byName[middle] ?? 0]?.name ?? '') < name) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** The most nodes that are quicker to sort than to find by a walk over the whole index. */
const FEW = 16;

/**
 * An immutable set of nodes. It is good only until the index changes, so never hold one across an await.
 * Slots depend on the order in which the nodes came, so whatever picks or shows nodes goes by their names.
 */
export class NodeSet implements Members {
  #size: number | undefined;

  constructor(
    private readonly table: NodeTable,
    readonly words: Words,
  ) {
    spend(4 + (words.length >> 3));
  }

  get size(): number {
    if (this.#size === undefined) {
      let size = 0;
      for (const word of this.words) size += popcount(word);
      this.#size = size;
    }
    return this.#size;
  }

  get isEmpty(): boolean {
    for (const word of this.words) if (word !== 0) return false;
    return true;
  }

  has(slot: number): boolean {
    return hasBit(this.words, slot);
  }

  /** The nodes that are also in every one of `others`. */
  and(...others: readonly Members[]): NodeSet {
    return others.length === 0 ? this : this.#holding(others.reduce(intersection, this.words));
  }

  minus(others: readonly Members[]): NodeSet {
    let words: Words | undefined;
    for (const other of others)
      if (words || this.intersects(other)) removeFrom((words ??= this.words.slice()), other);
    return words ? this.#holding(words) : this;
  }

  or(others: Iterable<Members>): NodeSet {
    let words = this.words.slice();
    for (const other of others) {
      if (words.length === 0 && other.words) words = other.words.slice();
      else addTo(words, other);
    }
    return new NodeSet(this.table, words);
  }

  intersects({ words, slots = [] }: Members): boolean {
    spend(1 + ((words ?? slots).length >> 4));
    if (!words) return slots.some((slot) => this.has(slot));
    const shared = Math.min(words.length, this.words.length);
    for (let index = 0; index < shared; index++)
      if ((words[index] ?? 0) & (this.words[index] ?? 0)) return true;
    return false;
  }

  /** Whether a node passes the test. It stops at the first, and takes the slots in no meaningful order. */
  some(test: (slot: number) => boolean): boolean {
    const { words } = this;
    for (let index = 0; index < words.length; index++) {
      let word = words[index] ?? 0;
      if (word !== 0) spend(2 * popcount(word));
      for (; word !== 0; word &= word - 1) if (test(index * 32 + 31 - Math.clz32(word & -word))) return true;
    }
    return false;
  }

  /** The nodes whose number, in a column by slot, is under `least`. */
  under(column: readonly number[], least: number): NodeSet {
    spend(this.size / 8);
    const words = this.words.slice();
    for (let index = 0; index < words.length; index++) {
      let kept = 0;
      for (let word = words[index] ?? 0; word !== 0; word &= word - 1) {
        const bit = word & -word;
        if ((column[index * 32 + 31 - Math.clz32(bit)] ?? 0) < least) kept |= bit;
      }
      words[index] = kept;
    }
    return new NodeSet(this.table, words);
  }

  filter(test: (node: Node, slot: number) => boolean): NodeSet {
    if (this.isEmpty) return this;
    const words = this.words.slice();
    this.some((slot) => {
      const node = this.table.bySlot[slot];
      if (!node || !test(node, slot)) clearBit(words, slot);
      return false;
    });
    return new NodeSet(this.table, words);
  }

  /** The first node by name that passes the test. With `after`, the search starts past that name and wraps round. */
  find(test: (node: Node, slot: number) => boolean, after?: string): Node | undefined {
    if (this.isEmpty) return undefined;
    const { bySlot, byName } = this.table;
    const start = after === undefined ? 0 : positionOf(this.table, `${after}\0`);
    const { words } = this;
    let found: Node | undefined;
    let position = start;
    for (const end = start + byName.length; !found && position < end; position++) {
      const slot = byName[position < byName.length ? position : position - byName.length] ?? 0;
      const node = hasBit(words, slot) ? bySlot[slot] : undefined;
      if (node) spend(3);
      if (node && test(node, slot)) found = node;
    }
    spend((position - start) / 4);
    return found;
  }

  /** The nodes in no meaningful order, for a sum or a maximum. */
  unordered(): Node[] {
    const nodes: Node[] = [];
    this.some((slot) => {
      const node = this.table.bySlot[slot];
      return node !== undefined && nodes.push(node) === this.size;
    });
    return nodes;
  }

  /** The nodes in the order of their names. */
  nodes(limit = Infinity): Node[] {
    if (this.size <= FEW) return sortBy(this.unordered(), ({ name }) => name).slice(0, limit);
    const nodes: Node[] = [];
    this.find((node) => nodes.push(node) >= Math.min(limit, this.size));
    return nodes;
  }

  names(limit?: number): string[] {
    return this.nodes(limit).map((node) => node.name);
  }

  /** A set of these words. An empty one keeps none of them, so it takes no memory and no time. */
  #holding(words: Words): NodeSet {
    return new NodeSet(this.table, words.some((word) => word !== 0) ? words : []);
  }
}
