// What the author of a selector that matches nothing probably meant.
import type { Requirement } from '../model/kubernetes.js';
import { ARCH_LABEL, LABEL_SYNONYMS, PLATFORM_LABELS } from '../model/labels.js';
import { closest } from '../model/text.js';
import { isPositive } from '../placement/intent.js';
import type { NodeIndex } from '../placement/node-index.js';
import type { Column } from '../placement/posting.js';
import { matchSelectors, selectNodes, type Selectors } from '../placement/selectors.js';

export interface Correction {
  readonly written: Requirement;
  readonly meant: Requirement;
}

const ROLE_PREFIX = 'node-role.kubernetes.io/';
const GO_ARCHITECTURES = new Map([
  ['x86_64', 'amd64'],
  ['x86-64', 'amd64'],
  ['x64', 'amd64'],
  ['aarch64', 'arm64'],
]);
/** A label with more values than this, such as the hostname, is searched only so far. */
const MOST_COMPARED = 500;
const MOST_CORRECTED = 20;

/** Other ways in which distributions and people write the same value of a well-known label. */
function spellings(key: string, value: string): string[] {
  if (key.startsWith(ROLE_PREFIX))
    return value === '' || value.toLowerCase() === 'true' ? [value, '', 'true'] : [value];
  if (!PLATFORM_LABELS.has(key)) return [value];
  const lower = value.toLowerCase();
  return [value, (key.endsWith(ARCH_LABEL) ? GO_ARCHITECTURES.get(lower) : undefined) ?? lower];
}

function correct(written: Requirement, index: NodeIndex): Requirement | undefined {
  const { key, operator, values = [] } = written;
  if (operator !== 'In' && operator !== 'Exists') return undefined;
  const synonyms = LABEL_SYNONYMS.find((keys) => keys.includes(key)) ?? [];
  for (const candidate of [key, ...synonyms]) {
    const column = index.label(candidate);
    if (!column) continue;
    if (operator === 'Exists') return { key: candidate, operator };
    const real = new Set(
      values.flatMap((value) => spellings(key, value)).filter((value) => column.byValue.has(value)),
    );
    if (real.size > 0) return { key: candidate, operator, values: [...real] };
  }
  return undefined;
}

/** The requirements that no node meets even alone. */
export function unmetRequirements(
  { nodeSelector, required = [] }: Selectors,
  index: NodeIndex,
): Requirement[] {
  const unmet: Requirement[] = [];
  for (const requirement of [
    ...nodeSelector,
    ...required.flatMap(({ matchExpressions = [] }) => matchExpressions),
  ]) {
    if (isPositive(requirement) && selectNodes(index, [requirement]).isEmpty) unmet.push(requirement);
    if (unmet.length === MOST_CORRECTED) break;
  }
  return unmet;
}

/** Respellings of well-known labels with which the selectors would match. */
export function nearMisses(
  selectors: Selectors,
  unmet: readonly Requirement[],
  index: NodeIndex,
): Correction[] {
  const corrections = unmet.flatMap((written) => {
    const meant = correct(written, index);
    return meant ? [{ written, meant }] : [];
  });
  if (corrections.length === 0) return [];
  const respell = (requirement: Requirement): Requirement =>
    corrections.find(({ written }) => written === requirement)?.meant ?? requirement;
  const respelt: Selectors = {
    nodeName: selectors.nodeName,
    nodeSelector: selectors.nodeSelector.map(respell),
    required: selectors.required?.map((term) => ({
      ...term,
      matchExpressions: term.matchExpressions?.map(respell),
    })),
  };
  return matchSelectors(index, respelt).isEmpty ? [] : corrections;
}

function first<T>(items: Iterable<T>): T[] {
  const taken: T[] = [];
  for (const item of items) if (taken.push(item) === MOST_COMPARED) break;
  return taken;
}

function closestColumn({ key, values = [] }: Requirement, index: NodeIndex): Column | undefined {
  const exact = index.label(key);
  if (exact) return exact;
  const columns = first(index.labels());
  const tail = (text: string): string => text.slice(text.indexOf('/') + 1);
  const hasValue = ({ byValue }: Column): boolean =>
    values.some((value) => !['', 'true', 'false'].includes(value) && byValue.has(value));
  return (
    index.label(
      closest(
        key,
        columns.map((column) => column.key),
      ) ?? '',
    ) ??
    columns.find((column) => tail(column.key) === tail(key)) ??
    columns.find(hasValue)
  );
}

/** The real label nearest to a requirement that no node meets, with that label's other values. */
export function closestLabel(
  requirement: Requirement,
  index: NodeIndex,
): { key: string; values: string[]; total: number } | undefined {
  const column = closestColumn(requirement, index);
  if (!column) return undefined;
  const values = first(column.byValue.keys());
  const wanted = requirement.values ?? [];
  const best = wanted.find((value) => column.byValue.has(value)) ?? closest(wanted[0] ?? '', values);
  return best === undefined
    ? { key: column.key, values: values.slice(0, 12).sort(), total: column.byValue.size }
    : { key: column.key, values: [best], total: 1 };
}
