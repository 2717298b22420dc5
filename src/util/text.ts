import { distance as editDistance } from 'fastest-levenshtein';

export { editDistance };

// Control characters, line separators and the marks that reorder text.
const UNPRINTABLE = /[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

const NOT_ASCII_TEXT = /[^ -~]/;

/** Users' text as one line that a terminal or a header shows as it is. */
export function printable(text: string): string {
  if (!NOT_ASCII_TEXT.test(text)) return text;
  return text.replace(UNPRINTABLE, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

export function clip(text: string, length: number): string {
  return text.length <= length ? text : `${text.slice(0, length - 3).toWellFormed()}...`;
}

export function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? '' : 's'}`;
}

/** `2 pods would stay down` as a list of one, which is empty for an amount of zero. */
export const clause = (amount: number, noun: string, rest: string): string[] =>
  amount > 0 ? [`${count(amount, noun)} ${rest}`] : [];

export function formatDuration(ms: number): string {
  const minutes = Math.floor(ms / 60_000);
  if (minutes < 120) return `${minutes} minutes`;
  return minutes < 48 * 60 ? `${Math.floor(minutes / 60)} hours` : `${Math.floor(minutes / (24 * 60))} days`;
}

/** `a, b, c, +4`, where `total` counts the items not given too. */
export function listSome(items: readonly string[], total = items.length, shown = 3): string {
  const first = items.slice(0, shown);
  return total > first.length ? `${first.join(', ')}, +${total - first.length}` : first.join(', ');
}

/** `*` stands for any run of characters. */
export function matchesGlob(pattern: string, text: string): boolean {
  const star = pattern.indexOf('*');
  if (star < 0) return pattern === text;
  if (star === pattern.length - 1) return text.startsWith(pattern.slice(0, star));
  const [head = '', ...middle] = pattern.split('*');
  const tail = middle.pop() ?? '';
  if (!text.startsWith(head)) return false;
  let position = head.length;
  for (const part of middle) {
    const found = text.indexOf(part, position);
    if (found < 0) return false;
    position = found + part.length;
  }
  return text.length - position >= tail.length && text.endsWith(tail);
}

/** Whether the text matches one of the patterns. */
export const matchesAny = (patterns: readonly string[], text: string | undefined): boolean =>
  text !== undefined && patterns.some((pattern) => matchesGlob(pattern, text));

/** The candidate that `text` is most likely a mistake for, if any is near enough. */
export function closest(text: string, candidates: Iterable<string>): string | undefined {
  if (text.length > 317) return undefined;
  const lower = text.toLowerCase();
  let best: string | undefined;
  let limit = Math.max(2, Math.floor(text.length / 5)) + 1;
  for (const candidate of candidates) {
    if (Math.abs(candidate.length - text.length) >= limit) continue;
    const distance = editDistance(lower, candidate.toLowerCase());
    if (distance < limit && distance < Math.max(text.length, candidate.length))
      [best, limit] = [candidate, distance];
  }
  return best;
}

/** A line for each of the first few items, and then `and 3 more nouns`. */
export function firstLines<T>(
  items: readonly T[],
  shown: number,
  noun: string,
  line: (item: T) => string,
): string[] {
  const lines = items.slice(0, shown).map(line);
  return items.length > shown ? [...lines, `and ${count(items.length - shown, `more ${noun}`)}`] : lines;
}
