// `-o json`. Its shape is a promise: see docs/cli.md.
import type { Finding } from '../model/finding.js';
import { printable } from '../model/text.js';
import type { Location, NodeResult, Result } from './result.js';

export interface JsonOptions {
  /** False leaves out the lists of node names, as `audit` does. */
  readonly names: boolean;
  readonly nodes?: readonly NodeResult[];
}

export function findingJson({ code, severity, field, message, evidence, fix }: Finding, location?: Location) {
  return { code, severity, field, message: [message, ...evidence].join('\n'), fix, ...location };
}

export function workloadJson({ kind, namespace, name, verdict, locate }: Result, names: boolean) {
  const { targets, placed } = verdict.placement ?? {};
  return {
    kind,
    namespace,
    name,
    role: verdict.role ?? null,
    allowed: verdict.allowed,
    patch: verdict.patch,
    nodes: {
      targetCount: targets?.size ?? 0,
      placedCount: placed?.size ?? 0,
      ...(names && { targets: targets?.names() ?? [], placed: placed?.names() ?? [] }),
    },
    findings: verdict.findings.map((finding) => findingJson(finding, locate?.(finding.field))),
    ...(verdict.skipped && { skipped: verdict.skipped.reason }),
  };
}

/** Indented JSON, with the characters escaped that JSON allows but a terminal would act on. */
export function toJson(value: unknown): string {
  return JSON.stringify(value, null, 2).replace(/[^\n -~]+/g, printable);
}

function* list<T>(items: readonly T[], convert: (item: T) => unknown): Generator<string> {
  for (const [index, item] of items.entries()) {
    yield `${index === 0 ? '[' : ','}\n    ${toJson(convert(item)).replaceAll('\n', '\n    ')}`;
  }
  yield items.length === 0 ? '[]' : '\n  ]';
}

/** A piece for each workload: with node names, the whole can be longer than a string may be. */
export function* jsonReport(
  results: readonly Result[],
  { names, nodes = [] }: JsonOptions,
): Generator<string> {
  yield '{\n  "workloads": ';
  yield* list(results, (result) => workloadJson(result, names));
  yield ',\n  "nodes": ';
  yield* list(nodes, ({ name, findings }) => ({ name, findings: findings.map((each) => findingJson(each)) }));
  yield '\n}\n';
}
