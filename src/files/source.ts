import { decodeText } from '../util/decode.js';
import { InputError } from '../util/errors.js';
import { clip, printable } from '../util/text.js';

export const STDIN = '-';
export const STDIN_NAME = '<stdin>';

/** The signatures of gzip, zip, xz, bzip2, zstd, 7-Zip and tar. */
// eslint-disable-next-line no-control-regex
const ARCHIVE = /^(?:\x1f\x8b|PK\x03\x04|\xfd7zXZ|BZh\d1AY|\x28\xb5\x2f\xfd|7z\xbc\xaf|[^]{256}\0ustar)/;

/** Lines are counted in blocks of this many characters, since an index of every line would be a third of the text's size. */
const BLOCK = 1024;

/** A decoded file. Its text keeps the line ends as they were saved. */
export class Source {
  /** For messages: the path as the user gave it. */
  readonly name: string;
  readonly text: string;
  /** The number of lines that end before each block. */
  readonly #linesBefore = [0];

  /**
   * `clean` takes out what is no part of the documents. The text then no longer lines up with the bytes.
   * `firstLine` is for bytes that are only a part of the file.
   */
  constructor(
    readonly path: string,
    readonly bytes: Buffer,
    clean = (text: string) => text,
    private readonly firstLine = 1,
  ) {
    this.name = path === STDIN ? STDIN_NAME : path;
    if (ARCHIVE.test(bytes.toString('latin1', 0, 263)))
      throw new InputError(
        `${this.name}: is an archive; unpack it, and give the file or folder that it holds`,
      );
    this.text = clean(decodeText(bytes));
    if (this.text.includes('\0')) {
      throw new InputError(
        `${this.name}: not a text file; save it as UTF-8, or UTF-16 with a byte-order mark`,
      );
    }
  }

  error(line: number, problem: string): InputError {
    return new InputError(printable(`${this.name}:${line}: ${clip(problem, 1000)}`));
  }

  /** Lines count from 1. */
  lineAt(offset: number): number {
    const block = Math.floor(offset / BLOCK);
    while (this.#linesBefore.length <= block) {
      const next = this.#linesBefore.length;
      this.#linesBefore.push(this.#breaksUpTo(next * BLOCK, next - 1));
    }
    return this.firstLine + this.#breaksUpTo(offset, block);
  }

  /** The line breaks that end at or before an offset, counted on from the start of a block. */
  #breaksUpTo(offset: number, block: number): number {
    const { text } = this;
    let breaks = this.#linesBefore[block] ?? 0;
    for (let at = block * BLOCK; at < offset; at++)
      if (text[at] === '\n' || (text[at] === '\r' && text[at + 1] !== '\n')) breaks++;
    return breaks;
  }
}
