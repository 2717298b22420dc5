// `-o json` of explain and audit: the shape of `check`, with more keys. See docs/audit.md.
import type { LikeNodes } from '../analysis/explain.js';
import type { Entry } from './explain-entry.js';
import { reasonJson, remedy } from './explain-reasons.js';
import { findingJson, toJson, workloadJson } from './json.js';
import type { NodeResult } from './result.js';

export function standingJson({ subject }: Entry, { state, reasons }: LikeNodes) {
  return {
    state,
    obstacles: reasons.map((reason) => reasonJson(reason, subject.view.nodes)),
    fix: remedy(subject, state, reasons),
  };
}

export interface JsonReport {
  readonly entries: readonly Entry[];
  /** Whether to list node names. */
  readonly names: boolean;
  /** More keys for a workload. */
  readonly detail?: (entry: Entry) => object;
  readonly nodes?: readonly NodeResult[];
  /** More keys at the top. */
  readonly more: object;
}

/** A piece for each workload, as in `jsonReport`. */
export function* entriesJson({ entries, names, detail, nodes = [], more }: JsonReport): Generator<string> {
  yield '{\n  "workloads": [';
  for (const [index, entry] of entries.entries()) {
    const { placement, workload } = entry.subject;
    const json = toJson({
      ...workloadJson(entry, names),
      coveredCount: placement.covered.size,
      status: workload.status,
      unpatched: entry.unpatched,
      ...detail?.(entry),
    });
    yield `${index === 0 ? '' : ','}\n    ${json.replaceAll('\n', '\n    ')}`;
  }
  const reviews = nodes.map(({ name, findings }) => ({
    name,
    findings: findings.map((finding) => findingJson(finding)),
  }));
  yield `${entries.length > 0 ? '\n  ' : ''}],${toJson({ nodes: reviews, ...more }).slice(1)}\n`;
}
