// A unified diff made from the splices. Comparing the two texts would take quadratic time on a large file.
import { applySplices } from './edit.js';
import type { Splice } from './splices.js';

const CONTEXT = 3;

interface Change {
  /** The index of the first old line. */
  readonly at: number;
  readonly removed: readonly string[];
  readonly added: readonly string[];
}

function linesOf(text: string): string[] {
  return text.match(/[^\n]*\n|[^\n]+/g) ?? [];
}

function trimmed(at: number, removed: string[], added: string[]): Change {
  let same = 0;
  while (same < removed.length && removed[same] === added[same]) same++;
  return { at: at + same, removed: removed.slice(same), added: added.slice(same) };
}

function changesOf(lines: readonly string[], splices: readonly Splice[]): Change[] {
  const changes: Change[] = [];
  let [line, offset, next] = [0, 0, 0];
  while (line < lines.length && next < splices.length) {
    const [first, start, own] = [line, offset, [] as Splice[]];
    // One line, or as many as a splice that starts on it runs over.
    let reach = offset;
    do {
      offset += lines[line++]?.length ?? 0;
      for (let splice; (splice = splices[next]) && (splice.start < offset || line === lines.length); next++) {
        own.push({ start: splice.start - start, end: splice.end - start, text: splice.text });
        reach = Math.max(reach, splice.end);
      }
    } while (reach >= offset && line < lines.length);
    if (own.length === 0) continue;
    const removed = lines.slice(first, line);
    changes.push(trimmed(first, removed, linesOf(applySplices(removed.join(''), own))));
  }
  return changes;
}

/** The lines of the diff, each with its line end. None if nothing changes. */
export function* unifiedDiff(name: string, text: string, splices: readonly Splice[]): Generator<string> {
  const lines = linesOf(text);
  const hunks: Change[][] = [];
  let end = -Infinity;
  for (const change of changesOf(lines, splices)) {
    if (change.at - end > 2 * CONTEXT) hunks.push([]);
    hunks.at(-1)?.push(change);
    end = change.at + change.removed.length;
  }
  // Without a tab, `patch` ends the name at its first space.
  const header = name.includes(' ') ? `${name}\t` : name;
  if (hunks.length > 0) yield* [`--- ${header}\n`, `+++ ${header}\n`];

  let growth = 0;
  for (const hunk of hunks) {
    const start = Math.max(0, (hunk[0]?.at ?? 0) - CONTEXT);
    const body: string[] = [];
    const put = (sign: string, items: readonly string[]): void => {
      for (const item of items) body.push(sign + item);
    };
    let [position, grown] = [start, 0];
    for (const { at, removed, added } of hunk) {
      put(' ', lines.slice(position, at));
      put('-', removed);
      put('+', added);
      position = at + removed.length;
      grown += added.length - removed.length;
    }
    put(' ', lines.slice(position, position + CONTEXT));
    const length = Math.min(lines.length, position + CONTEXT) - start;
    yield `@@ -${start + 1},${length} +${start + 1 + growth},${length + grown} @@\n`;
    for (const item of body)
      yield* item.endsWith('\n') ? [item] : [`${item}\n`, '\\ No newline at end of file\n'];
    growth += grown;
  }
}
