import type { Node } from '../model/node.js';

/**
 * One bit for each slot of the node index. A plain array of small integers, since V8 copies those on its
 * own heap, several times faster than it allocates a typed array.
 */
export type Words = number[];

export function emptyWords(length: number): Words {
  const words: Words = [];
  for (let index = 0; index < length; index++) words.push(0);
  return words;
}

function popcount(word: number): number {
  const pairs = word - ((word >>> 1) & 0x55555555);
  const nibbles = (pairs & 0x33333333) + ((pairs >>> 2) & 0x33333333);
  return Math.imul((nibbles + (nibbles >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24;
}

export function orInto(target: Words, source: Words): void {
  for (let index = 0; index < target.length; index++)
    target[index] = (target[index] ?? 0) | (source[index] ?? 0);
}

export function andInto(target: Words, source: Words): void {
  for (let index = 0; index < target.length; index++)
    target[index] = (target[index] ?? 0) & (source[index] ?? 0);
}

export function clearFrom(target: Words, source: Words): void {
  for (let index = 0; index < target.length; index++)
    target[index] = (target[index] ?? 0) & ~(source[index] ?? 0);
}

export function overlap(a: Words, b: Words): boolean {
  for (let index = 0; index < a.length; index++) if ((a[index] ?? 0) & (b[index] ?? 0)) return true;
  return false;
}

/** Anything that stands for some nodes: a NodeSet, or an entry of the index. */
export interface Members {
  addTo(words: Words): void;
  removeFrom(words: Words): void;
  keepIn(words: Words): void;
  meets(words: Words): boolean;
}

/** An immutable set of nodes. It is good only until the index changes, so never hold one across an await. */
export class NodeSet implements Members {
  #size: number | undefined;

  constructor(
    private readonly slots: readonly (Node | undefined)[],
    private readonly words: Words,
    size?: number,
  ) {
    this.#size = size;
  }

  get size(): number {
    if (this.#size === undefined) {
      let size = 0;
      for (let index = 0; index < this.words.length; index++) {
        const word = this.words[index] ?? 0;
        if (word !== 0) size += popcount(word);
      }
      this.#size = size;
    }
    return this.#size;
  }

  get isEmpty(): boolean {
    return this.#size === undefined ? !overlap(this.words, this.words) : this.#size === 0;
  }

  /** The nodes that are also in every one of `others`. */
  and(...others: readonly Members[]): NodeSet {
    if (others.length === 0) return this;
    const words = this.words.slice();
    for (const other of others) other.keepIn(words);
    return new NodeSet(this.slots, words);
  }

  or(others: Iterable<Members>): NodeSet {
    const words = this.words.slice();
    for (const other of others) other.addTo(words);
    return new NodeSet(this.slots, words);
  }

  minus(others: readonly Members[]): NodeSet {
    if (others.length === 0) return this;
    const words = this.words.slice();
    for (const other of others) other.removeFrom(words);
    return new NodeSet(this.slots, words);
  }

  intersects(other: Members): boolean {
    return other.meets(this.words);
  }

  /** In the order of the index. */
  nodes(limit = Infinity): Node[] {
    const nodes: Node[] = [];
    for (let index = 0; index < this.words.length && nodes.length < limit; index++) {
      for (let word = this.words[index] ?? 0; word !== 0 && nodes.length < limit; word &= word - 1) {
        const node = this.slots[index * 32 + 31 - Math.clz32(word & -word)];
        if (node) nodes.push(node);
      }
    }
    return nodes;
  }

  /** Sorted. With a limit, the first few in the order of the index. */
  names(limit?: number): string[] {
    return this.nodes(limit)
      .map((node) => node.name)
      .sort();
  }

  addTo(words: Words): void {
    orInto(words, this.words);
  }

  removeFrom(words: Words): void {
    clearFrom(words, this.words);
  }

  keepIn(words: Words): void {
    andInto(words, this.words);
  }

  meets(words: Words): boolean {
    return overlap(words, this.words);
  }
}
