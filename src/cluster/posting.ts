// The entries of the node index: which nodes carry a label or a taint.
import { parseInt64 } from '../api/requirements.js';
import { clearBit, hasBit, type Members, setBit, type Words } from './node-set.js';

/** The most nodes that are kept as a list, so that a hostname does not cost a whole bitset. */
const LONGEST_LIST = 32;

/** The nodes that carry one label value or one taint. */
export class Posting implements Members {
  size = 0;
  slots: readonly number[] = [];
  words: Words | undefined = undefined;

  copy(): Posting {
    return Object.assign(new Posting(), { size: this.size, slots: this.slots, words: this.words?.slice() });
  }

  add(slot: number): void {
    if (this.words ? hasBit(this.words, slot) : this.slots.includes(slot)) return;
    this.size++;
    if (this.words) {
      setBit(this.words, slot);
    } else if (this.size <= LONGEST_LIST) {
      // concat allocates no spare room, which matters with one posting for each hostname.
      this.slots = this.slots.concat(slot);
    } else {
      this.words = [];
      for (const each of [...this.slots, slot]) setBit(this.words, each);
      this.slots = [];
    }
  }

  delete(slot: number): void {
    if (this.words) {
      if (hasBit(this.words, slot)) this.size--;
      clearBit(this.words, slot);
    } else {
      this.slots = this.slots.filter((each) => each !== slot);
      this.size = this.slots.length;
    }
  }
}

/** The nodes that carry one key, in all and by value. */
export class Column {
  readonly all: Posting;
  readonly byValue: Map<string, Posting>;
  #numbers: [bigint, Posting][] | undefined;

  /** `effect` is a taint's, and empty for a label. A copy of `base` shares its postings until it changes them. */
  constructor(
    readonly key: string,
    readonly effect = '',
    private readonly base?: Column,
  ) {
    this.all = base?.all.copy() ?? new Posting();
    this.byValue = new Map(base?.byValue);
  }

  /** The values that are integers. Parsed once, since a label may have a value for every node. */
  get numbers(): readonly [bigint, Posting][] {
    return (this.#numbers ??= [...this.byValue].flatMap(([value, posting]): [bigint, Posting][] => {
      const number = parseInt64(value);
      return number === undefined ? [] : [[number, posting]];
    }));
  }

  /** The postings of those of the values that some node has. */
  postingsOf(values: Iterable<string> = []): Posting[] {
    const found: Posting[] = [];
    for (const value of values) {
      const posting = this.byValue.get(value);
      if (posting) found.push(posting);
    }
    return found;
  }

  add(value: string, slot: number): void {
    this.#writable(value).add(slot);
    this.all.add(slot);
  }

  delete(value: string, slot: number): void {
    const posting = this.#writable(value);
    posting.delete(slot);
    this.all.delete(slot);
    if (posting.size > 0) return;
    this.byValue.delete(value);
    this.#numbers = undefined;
  }

  #writable(value: string): Posting {
    const known = this.byValue.get(value);
    if (known && known !== this.base?.byValue.get(value)) return known;
    const posting = known?.copy() ?? new Posting();
    this.byValue.set(value, posting);
    this.#numbers = undefined;
    return posting;
  }
}

export const columnId = (key: string, effect?: string): string => (effect ? `${key}:${effect}` : key);

/** Columns by key, and for taints by effect too. A copy of `base` shares its columns until it changes them. */
export class Columns {
  readonly byId: Map<string, Column>;

  constructor(private readonly base?: Columns) {
    this.byId = new Map(base?.byId);
  }

  write(action: 'add' | 'delete', slot: number, key: string, value: string, effect?: string): void {
    const id = columnId(key, effect);
    let column = this.byId.get(id);
    if (!column || column === this.base?.byId.get(id))
      this.byId.set(id, (column = new Column(key, effect, column)));
    column[action](value, slot);
    if (column.byValue.size === 0) this.byId.delete(id);
  }
}
