// What would go wrong on the nodes that a patch opens, and for whom that matters.
import { NOTHING } from '../additions/additions.js';
import { CLOUD_NODE_MANAGER, CNI, KUBE_PROXY, MULTUS } from '../catalogue/components.js';
import { insists } from '../roles/blanket.js';
import { isAwaitedHere, isCloudController } from '../roles/roles.js';
import type { Subject } from '../roles/subject.js';
import { wrongArchitectures } from './architecture.js';
import { betweenNodes } from './between-nodes.js';
import { crowding } from './crowding.js';
import { beyond, type Harm, isNowhere, type Reach, reachOf } from './reach.js';

const ESSENTIAL = [CNI, MULTUS, KUBE_PROXY, CLOUD_NODE_MANAGER];

/** Whether a node cannot work without the workload. */
function isEssential({ workload, authored, components, view, policy }: Subject): boolean {
  return (
    components.some((name) => ESSENTIAL.includes(name)) ||
    authored.host.signs.includes('cni') ||
    isCloudController(workload, components, policy) ||
    isAwaitedHere(workload, components, view, policy)
  );
}

/** Whether the author wrote a required node affinity, or a null for it. An apply then resets that field, and drops what Foothold put in it. */
export const applyResetsAffinity = ({ authored, workload }: Subject): boolean =>
  authored.required !== undefined || workload.nullAffinity === true;

/** The harm that the patched workload would do beyond `reached`, where its pod goes already. The gravest comes first. */
export function harmsOf(patched: Subject, reached: Reach, stored: Subject | undefined): Harm[] {
  if (insists(patched)) return [];
  // After such an apply, only taints keep the pod from what lies behind a fence or the pin.
  const exposed = applyResetsAffinity(patched)
    ? patched.without({ ...NOTHING, required: patched.record.required })
    : patched;
  const opened = beyond(reachOf(exposed), reached);
  const standing = stored ? betweenNodes(stored) : [];
  if (isNowhere(opened)) return standing;
  const crowds = patched.placement.perNode && !isEssential(patched);
  const harms = [
    ...wrongArchitectures(patched, opened, stored),
    ...(crowds ? crowding(exposed.placement, opened, stored?.placement) : []),
  ].filter(({ nodes, group, label }) => group ?? label ?? !nodes.isEmpty);
  return [...harms, ...standing].sort((a, b) => Number(a.effect === 'idle') - Number(b.effect === 'idle'));
}
