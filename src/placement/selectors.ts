// Node selection as the scheduler does it, answered from the index.
import type { Labels, LabelSelector, NodeSelectorTerm, Requirement } from '../model/kubernetes.js';
import { isEmptyTerm } from '../model/scheduling.js';
import type { NodeIndex } from './node-index.js';
import type { Members, NodeSet } from './node-set.js';
import type { Column, Posting } from './posting.js';

const NAME = '[A-Za-z0-9](?:[\\w.-]{0,61}[A-Za-z0-9])?';
const DNS_LABEL = '[a-z0-9](?:[a-z0-9-]*[a-z0-9])?';
const LABEL_VALUE = new RegExp(`^(?:${NAME})?$`);
const LABEL_KEY = new RegExp(`^(?:(?=[^/]{1,253}/)${DNS_LABEL}(?:\\.${DNS_LABEL})*/)?${NAME}$`);
const INTEGER = /^[+-]?\d{1,63}$/;

export const isLabelKey = (key: string): boolean => key.length <= 317 && LABEL_KEY.test(key);
export const isLabelValue = (value: string): boolean => LABEL_VALUE.test(value);

export function parseInt64(text: string | undefined): bigint | undefined {
  if (text === undefined || !INTEGER.test(text)) return undefined;
  const number = BigInt(text);
  return BigInt.asIntN(64, number) === number ? number : undefined;
}

/** Why the scheduler cannot parse this label requirement. Its whole term then matches nothing. */
export function parseError({ key, operator, values = [] }: Requirement): string | undefined {
  if (!isLabelKey(key)) return 'the key is no valid label key';
  if (!values.every(isLabelValue)) return 'a value is no valid label value';
  switch (operator) {
    case 'In':
    case 'NotIn':
      return values.length > 0 ? undefined : `${operator} needs a value`;
    case 'Exists':
    case 'DoesNotExist':
      return values.length === 0 ? undefined : `${operator} takes no values`;
    case 'Gt':
    case 'Lt':
      return values.length === 1 && parseInt64(values[0]) !== undefined
        ? undefined
        : `${operator} needs one integer`;
    default:
      return 'the operator is unknown';
  }
}

export function fieldParseError({ key, operator, values = [] }: Requirement): string | undefined {
  if (key !== 'metadata.name') return 'only metadata.name can be matched';
  return (operator === 'In' || operator === 'NotIn') && values.length === 1
    ? undefined
    : 'a field needs In or NotIn and one value';
}

/** Whether one label value, or its absence, meets a requirement. */
export function admits({ operator, values = [] }: Requirement, value: string | undefined): boolean {
  switch (operator) {
    case 'In':
      return value !== undefined && values.includes(value);
    case 'NotIn':
      return value === undefined || !values.includes(value);
    case 'Exists':
      return value !== undefined;
    case 'DoesNotExist':
      return value === undefined;
    case 'Gt':
    case 'Lt': {
      const number = parseInt64(value);
      const bound = parseInt64(values[0]);
      if (number === undefined || bound === undefined) return false;
      return operator === 'Gt' ? number > bound : number < bound;
    }
    default:
      return false;
  }
}

export function matchesLabels(selector: LabelSelector, labels: Labels): boolean {
  return selector.every((requirement) => admits(requirement, labels.get(requirement.key)));
}

function postingsOf(column: Column | undefined, values: readonly string[] = []): Posting[] {
  const postings: Posting[] = [];
  for (const value of values) {
    const posting = column?.byValue.get(value);
    if (posting) postings.push(posting);
  }
  return postings;
}

const numbersOf = new WeakMap<Column, { revision: number; numbers: [bigint, Posting][] }>();

/** Parsed once for each change of the nodes, since a label may have a value for every node. */
function numericValues(index: NodeIndex, column: Column): [bigint, Posting][] {
  let known = numbersOf.get(column);
  if (known?.revision !== index.revision) {
    known = { revision: index.revision, numbers: [] };
    for (const [value, posting] of column.byValue) {
      const number = parseInt64(value);
      if (number !== undefined) known.numbers.push([number, posting]);
    }
    numbersOf.set(column, known);
  }
  return known.numbers;
}

/** The nodes of `within` that meet every requirement. */
export function selectNodes(index: NodeIndex, selector: LabelSelector, within: NodeSet = index.all): NodeSet {
  const wanted: Members[] = [];
  const unwanted: Members[] = [];
  for (const { key, operator, values } of selector) {
    const column = index.label(key);
    if (operator === 'NotIn') {
      for (const posting of postingsOf(column, values)) unwanted.push(posting);
    } else if (operator === 'DoesNotExist') {
      if (column) unwanted.push(column.all);
    } else {
      const postings = column ? positive(index, column, operator, values) : [];
      const [first] = postings;
      if (!first) return index.none;
      // A label that every node carries, such as the OS, narrows nothing.
      if (first.size < index.size) wanted.push(postings.length === 1 ? first : index.none.or(postings));
    }
  }
  return within.and(...wanted).minus(unwanted);
}

function positive(
  index: NodeIndex,
  column: Column,
  operator: string,
  values: readonly string[] = [],
): Posting[] {
  if (operator === 'Exists') return [column.all];
  if (operator === 'In') return postingsOf(column, values);
  const bound = parseInt64(values[0]);
  if (bound === undefined || (operator !== 'Gt' && operator !== 'Lt')) return [];
  const postings: Posting[] = [];
  for (const [number, posting] of numericValues(index, column)) {
    if (operator === 'Gt' ? number > bound : number < bound) postings.push(posting);
  }
  return postings;
}

function selectByTerm(index: NodeIndex, term: NodeSelectorTerm, within: NodeSet): NodeSet {
  const { matchExpressions = [], matchFields = [] } = term;
  if (isEmptyTerm(term) || matchExpressions.some(parseError) || matchFields.some(fieldParseError))
    return index.none;
  let nodes = selectNodes(index, matchExpressions, within);
  for (const { operator, values: [name = ''] = [] } of matchFields) {
    nodes = operator === 'In' ? nodes.and(index.named(name)) : nodes.minus([index.named(name)]);
  }
  return nodes;
}

/** Everything that limits a pod to certain nodes, taints aside. */
export interface Selectors {
  readonly nodeName: string | undefined;
  /** All must hold: the nodeSelector, and what admission merges into it. */
  readonly nodeSelector: LabelSelector;
  readonly required: readonly NodeSelectorTerm[] | undefined;
}

export function matchSelectors(index: NodeIndex, { nodeName, nodeSelector, required }: Selectors): NodeSet {
  const named = nodeName === undefined ? index.all : index.all.and(index.named(nodeName));
  const selected = selectNodes(index, nodeSelector, named);
  if (!required) return selected;
  const [only] = required;
  if (only && required.length === 1) return selectByTerm(index, only, selected);
  return index.none.or(eachTerm(index, required, selected));
}

/** Lazily, so that a thousand terms do not hold a thousand bitsets. */
function* eachTerm(
  index: NodeIndex,
  terms: readonly NodeSelectorTerm[],
  within: NodeSet,
): Generator<NodeSet> {
  for (const term of terms) yield selectByTerm(index, term, within);
}
