import { formatRequirement, tolerationYaml } from '../model/format.js';
import { count, listSome } from '../model/text.js';
import type { NodeSet } from '../placement/node-set.js';
import type { Additions } from './additions.js';
import type { Subject } from './subject.js';

const SHOWN_NODES = 3;
/** Up to this many nodes are sorted before the first few are picked. */
const SORTED_NODES = 12;

/** `gpu-1, gpu-2, gpu-3, +1` */
export function someNodes(nodes: NodeSet): string {
  return listSome(
    nodes.names(nodes.size <= SORTED_NODES ? SORTED_NODES : SHOWN_NODES),
    nodes.size,
    SHOWN_NODES,
  );
}

export function describeAdditions({ tolerations, required, preferred }: Additions): string {
  const parts: string[] = [];
  const keys = new Set<string>();
  for (const toleration of tolerations) {
    if (toleration.key && toleration.tolerationSeconds === undefined) keys.add(toleration.key);
    else parts.push(`toleration ${tolerationYaml(toleration)}`);
  }
  if (keys.size > 0)
    parts.push(
      `${keys.size === 1 ? 'a toleration' : 'tolerations'} for ${listSome([...keys], keys.size, 8)}`,
    );
  if (required.length > 0) parts.push(`required node affinity ${required.map(formatRequirement).join(', ')}`);
  const preferences = preferred.flatMap(({ preference }) => preference.matchExpressions ?? []);
  if (preferences.length > 0)
    parts.push(`preferred node affinity ${preferences.map(formatRequirement).join(', ')}`);
  return parts.join(' and ');
}

/** Which nodes a patch opens and closes. Empty where no nodes are known. */
export function describeEffect(before: Subject, after: Subject): string {
  if (before.view.nodes.size === 0) return '';
  const was = before.placement.placed;
  const is = after.placement.placed;
  const opened = is.minus([was]);
  const closed = was.minus([is]);
  const opens =
    opened.size === 0
      ? 'no tainted node today'
      : `${count(opened.size, 'tainted node')}: ${someNodes(opened)}`;
  return `; opens ${opens}${closed.isEmpty ? '' : `; keeps it off ${count(closed.size, 'node')}: ${someNodes(closed)}`}`;
}
