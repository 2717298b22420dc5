// Scalars as kubectl reads them: YAML 1.1 with Go's number syntax, and no timestamps or base 60.
import { FAILSAFE_SCHEMA, type LoadOptions, Type } from 'js-yaml';

const WORDS = new Map<string, unknown>();
for (const [value, words] of [
  [true, 'y Y yes Yes YES true True TRUE on On ON'],
  [false, 'n N no No NO false False FALSE off Off OFF'],
  [null, '~ null Null NULL'],
  [Infinity, '.inf .Inf .INF +.inf +.Inf +.INF'],
  [-Infinity, '-.inf -.Inf -.INF'],
  [NaN, '.nan .NaN .NAN'],
] as const) {
  for (const word of words.split(' ')) WORDS.set(word, value);
}

const INTEGER = /^([-+]?)(?:(0x[\da-f]+|0o[0-7]+|0b[01]+)|0([0-7]+))$/i;
const DECIMAL = /^[-+]?(?:\.\d+|\d+(?:\.\d*)?)(?:e[-+]?\d+)?$/i;

function resolveNumber(text: string): number | undefined {
  if (!/^(?:[-+\d]|\.\d)/.test(text)) return undefined;
  const digits = text.replaceAll('_', '');
  const [, sign, prefixed, octal] = INTEGER.exec(digits) ?? [];
  if (sign !== undefined) {
    const size = Number(prefixed ?? `0o${octal ?? ''}`);
    if (size < 2 ** 64) return sign === '-' ? 0 - size : size;
  }
  const value = DECIMAL.test(digits) ? Number(digits) : NaN;
  return Number.isFinite(value) ? value + 0 : undefined;
}

/** The value of an unquoted scalar. */
export function resolvePlain(text: string): unknown {
  return text.length <= 5 && WORDS.has(text) ? WORDS.get(text) : (resolveNumber(text) ?? text);
}

/**
 * Each `<<` becomes a key of its own with this prefix, which no file can hold. The parser's own merge would
 * not do: for kubectl a merge overrides the keys above it.
 */
export const MERGE_KEY = '\0<<';
let merges = 0;

const plain = new Type('!plain', {
  kind: 'scalar',
  construct: (text: string) => (text === '<<' ? `${MERGE_KEY}${merges++}` : resolvePlain(text)),
});

const tagged = [
  ...['null', 'bool', 'int', 'float'].map(
    (name) =>
      new Type(`tag:yaml.org,2002:${name}`, {
        kind: 'scalar',
        construct: (text: string | null) => (text === null ? null : resolvePlain(text)),
      }),
  ),
  new Type('tag:yaml.org,2002:binary', {
    kind: 'scalar',
    construct: (text: string | null) => Buffer.from(text ?? '', 'base64').toString(),
  }),
  // kubectl ignores the tags that it does not know.
  ...(['scalar', 'sequence', 'mapping'] as const).map((kind) => new Type('', { kind, multi: true })),
];

export const MAX_DEPTH = 500;

export const KUBECTL_YAML: LoadOptions & { maxDepth: number } = {
  schema: FAILSAFE_SCHEMA.extend({ implicit: [plain], explicit: tagged }),
  // Of two equal keys, the last wins.
  json: true,
  maxDepth: MAX_DEPTH,
};
