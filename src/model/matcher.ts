import { matchesGlob } from './text.js';
import type { Workload } from './workload.js';

/** Picks out workloads. Every field given must match; `*` stands for any run of characters. */
export interface Matcher {
  readonly kind?: string;
  readonly namespace?: string;
  readonly name?: string;
  readonly image?: string;
  /** Each on the workload or on its pod template. */
  readonly labels?: Readonly<Record<string, string>>;
}

export function matchesWorkload(matcher: Matcher, workload: Workload): boolean {
  const { kind, namespace, name, image, labels } = matcher;
  if (kind !== undefined && !matchesGlob(kind, workload.kind.kind)) return false;
  if (namespace !== undefined && !matchesGlob(namespace, workload.namespace)) return false;
  if (name !== undefined && !matchesGlob(name, workload.name)) return false;
  if (image !== undefined && !workload.pod.images.some((each) => matchesGlob(image, each))) return false;
  if (labels === undefined) return true;
  return Object.entries(labels).every(([key, pattern]) =>
    [workload.labels.get(key), workload.pod.labels.get(key)].some(
      (value) => value !== undefined && matchesGlob(pattern, value),
    ),
  );
}
