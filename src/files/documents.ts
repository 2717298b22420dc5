// Splits a file into its YAML or JSON documents, and parses each.
import { load, YAMLException } from 'js-yaml';
import { type InputError, messageOf } from '../util/errors.js';
import { locate, type Outline, outline } from './outline.js';
import type { Source } from './source.js';
import {
  type Budget,
  budgetFor,
  expand,
  KUBECTL_YAML,
  needsExpanding,
  type Path,
  UNRENDERED,
  ValueError,
} from './yaml.js';

export class Document {
  #outline: Outline | undefined;

  constructor(
    readonly source: Source,
    /** Where `text` starts in the file. */
    readonly offset: number,
    readonly text: string,
    readonly syntax: 'yaml' | 'json',
    readonly value: unknown,
  ) {}

  get outline(): Outline | undefined {
    return (this.#outline ??= outline(this.text));
  }

  lineOf(path: Path, field?: string): number {
    const root = this.outline?.root;
    return this.source.lineAt(this.offset + (root ? locate(root, path, field) : 0));
  }

  error(problem: string, path: Path, field?: string): InputError {
    return this.source.error(this.lineOf(path, field), problem);
  }
}

/** Copying a longer document, such as a dump's one list, would only raise the peak of memory. */
const LONGEST_COPIED = 2 ** 20;

/** The value of one document. Throws the parser's own errors. */
export function parseText(text: string, syntax: Document['syntax'], budget = budgetFor(text)): unknown {
  if (syntax === 'json') return JSON.parse(text);
  const loaded = load(text, KUBECTL_YAML);
  const value = needsExpanding(text) ? expand(loaded, budget) : loaded;
  // Every manifest is held, and a copy made by JSON.parse takes half the memory.
  return value && text.length <= LONGEST_COPIED ? JSON.parse(JSON.stringify(value)) : value;
}

/** Where the next value may begin. Files joined by `cat` bring their byte-order marks along. */
const pastMark = (text: string, start: number): number =>
  start + (/^\s*\uFEFF/.exec(text.slice(start, start + 8))?.[0].length ?? 0);

/** The ranges of the top-level values in `{...} {...}`, as `jq` and repeated `kubectl get` print them. */
function* splitJson(text: string): Generator<[number, number]> {
  const tokens = /[[\]{}"]|\\./g;
  let [start, depth, quoted] = [0, 0, false];
  for (let match; (match = tokens.exec(text));) {
    const [token] = match;
    if (token === '"') quoted = !quoted;
    else if (quoted) continue;
    else if (token === '{' || token === '[') depth++;
    else if (--depth === 0) yield [pastMark(text, start), (start = tokens.lastIndex)];
  }
  if (text.slice(start).trim() !== '') yield [start, text.length];
}

/** The JSON documents of a file. Undefined for text that may be YAML. */
function parseJson(source: Source): Document[] | undefined {
  const parse = (start: number, end: number): Document | undefined => {
    const text = source.text.slice(start, end);
    try {
      return new Document(source, start, text, 'json', parseText(text, 'json'));
    } catch {
      return undefined;
    }
  };
  const whole = parse(0, source.text.length);
  if (whole) return [whole];
  const documents: Document[] = [];
  for (const [start, end] of splitJson(source.text)) {
    const document = parse(start, end);
    if (document) documents.push(document);
    else if (documents.length < 2) return undefined;
    else {
      // Two values in a row are no YAML, whose parser would blame the second.
      const text = source.text.slice(start, end);
      parseYaml(source, start, text, budgetFor(text));
      throw source.error(source.lineAt(start + text.search(/\S/)), 'not valid JSON');
    }
  }
  return documents;
}

/** Like kubectl, cuts at each `---` line before parsing, so anchors do not reach across documents. */
function* splitYaml(text: string): Generator<[number, number]> {
  // Files joined by `cat` bring their byte-order marks along.
  const separators = /(?<![^\r\n])\uFEFF?---(?=\s|$)[ \t]*(?:#[^\r\n]*)?(?:\r\n?|\n)?\uFEFF?/g;
  let start = 0;
  for (const match of text.matchAll(separators)) {
    yield [start, match.index];
    start = match.index + match[0].length;
  }
  yield [start, text.length];
}

/** Cuts again wherever the first key comes back, as in the output of several `kubectl get -o yaml >> FILE`. */
function* splitAppended(text: string): Generator<[number, number]> {
  for (const [start, end] of splitYaml(text)) {
    const keys = [...text.slice(start, end).matchAll(/^\uFEFF?(apiVersion|kind):/gm)];
    const cuts = keys.filter((key, index) => index > 0 && key[1] === keys[0]?.[1]);
    let from = start;
    for (const { index } of cuts) yield [from, (from = start + index)];
    yield [from, end];
  }
}

/** Mistakes that the parser's own message would not give away. */
const CAUSES: readonly [RegExp, string][] = [
  [/^(?:[^#"'\n]*[\s[,])?\{\{/m, UNRENDERED],
  [/^```/m, 'not valid YAML: remove the Markdown fence'],
  [/^(?:<{7}|={7}|>{7})(?:\s|$)/m, 'not valid YAML: an unresolved merge conflict'],
  [/^ *-?\u00a0|:\u00a0/m, 'not valid YAML: a no-break space (U+00A0) stands where a space belongs'],
];

function syntaxError(source: Source, offset: number, text: string, error: unknown): InputError {
  const known = error instanceof YAMLException;
  const mark = known ? (error.mark as YAMLException['mark'] | undefined) : undefined;
  const position = Math.min(mark?.position ?? 0, text.trimEnd().length);
  const at = (where: number, problem: string) => source.error(source.lineAt(offset + where), problem);

  // The parser often stumbles one line after the cause.
  const start = text.lastIndexOf('\n', text.lastIndexOf('\n', position - 1) - 1) + 1;
  const lines = text.slice(start, text.indexOf('\n', position) + 1 || undefined).slice(0, 4096);
  for (const [pattern, cause] of CAUSES) {
    const found = pattern.exec(lines);
    if (found) return at(start + found.index, cause);
  }
  if (/^\s*\/[/*]/.test(text)) return at(text.indexOf('/'), 'neither JSON nor YAML has // or /* comments');
  const syntax = /^\s*\{\s*"/.test(text) ? 'JSON' : 'YAML';
  return at(position, `not valid ${syntax}: ${known ? error.reason : messageOf(error)}`);
}

function parseYaml(source: Source, offset: number, text: string, budget: Budget): Document {
  try {
    return new Document(source, offset, text, 'yaml', parseText(text, 'yaml', budget));
  } catch (error) {
    if (!(error instanceof ValueError)) throw syntaxError(source, offset, text, error);
    throw new Document(source, offset, text, 'yaml', undefined).error(error.message, error.path);
  }
}

function isDirectives(text: string): boolean {
  return /^%(?:YAML|TAG) /m.test(text) && !/^[ \t]*[^\s#%.]/m.test(text);
}

/** The documents that hold something. `appended` ones need no `---`. Throws an InputError with the file and the line. */
export function parseDocuments(source: Source, appended = false): Document[] {
  const json = /^\s*[{[]/.test(source.text) ? parseJson(source) : undefined;
  if (json) return json;

  const budget = budgetFor(source.text);
  const documents: Document[] = [];
  for (const [start, end] of (appended ? splitAppended : splitYaml)(source.text)) {
    const text = source.text.slice(start, end);
    if (isDirectives(text)) continue;
    const document = parseYaml(source, start, text, budget);
    if (document.value !== undefined && document.value !== null) documents.push(document);
  }
  return documents;
}
