import { formatRequirement, formatRequirements, requirementYaml, yamlString } from '../api/format.js';
import { someNodes } from '../cluster/describe.js';
import type { NodeSet } from '../cluster/node-set.js';
import { NAMESPACES, NODES, RUNTIME_CLASSES } from '../cluster/resources.js';
import { selectNodes } from '../cluster/select.js';
import { settingOf } from '../kinds/setting.js';
import { describeWorkload, podField } from '../kinds/workload.js';
import { fenceRequirement } from '../schedule/filters/fences.js';
import { desiredNodes, type Placement } from '../schedule/placement.js';
import { count } from '../util/text.js';
import { MAY_GET_SELECTOR } from './certainty.js';
import type { WorkloadCheck } from './check.js';
import { REQUIRED_TERMS } from './wording.js';

/** The pod's fences that some of these nodes are behind, each with those nodes. */
export const fencesOn = ({ fences }: Placement, within: NodeSet) =>
  fences
    .filter(({ nodes }) => nodes.intersects(within))
    .map(({ fence, nodes }) => ({ fence, nodes: nodes.and(within) }));

export const unfitNodes: WorkloadCheck = {
  code: 'unfit-nodes',
  summary: 'A daemon lands on nodes where it cannot work',
  needs: [NODES],
  onSomeNodes: 'judges',
  shape: 'daemon',
  run({ workload, view, placement }) {
    const crossed = fencesOn(placement, placement.viable);
    if (crossed.length === 0) return undefined;

    const field = podField(workload, REQUIRED_TERMS);
    const expressions = crossed.map(({ fence }) => requirementYaml(fenceRequirement(fence))).join(', ');
    const total = view.nodes.none.or(crossed.map(({ nodes }) => nodes)).size;
    return {
      severity: 'warning',
      field,
      message: `${describeWorkload(workload)} lands on ${count(total, 'node')} where it is not expected to work`,
      evidence: crossed.map(
        ({ fence: { name, key, values }, nodes }) =>
          `${name} (${formatRequirement({ key, operator: 'In', values })}), ${nodes.size}: ${someNodes(nodes)}`,
      ),
      fix: workload.template.required
        ? `add to the matchExpressions of each of ${settingOf(workload, field)}: ${expressions}`
        : `add to ${settingOf(workload, field)}: {matchExpressions: [${expressions}]}`,
    };
  },
};

/** The same finding for a selector that pod admission adds after the controller has made a pod for each node. */
export const daemonLateSelector: WorkloadCheck = {
  ...unfitNodes,
  needs: [NODES, NAMESPACES, RUNTIME_CLASSES],
  run({ workload, view, placement }) {
    const { afterController, maybeSelector } = placement.late;
    const added = [...afterController, ...maybeSelector];
    if (added.length === 0) return undefined;
    const desired = desiredNodes(placement);
    const pending = desired.minus([selectNodes(view.nodes, added)]);
    if (pending.isEmpty) return undefined;
    const field = podField(workload, 'nodeSelector');
    return {
      severity: 'warning',
      doubt: desired.minus([selectNodes(view.nodes, afterController)]).isEmpty ? MAY_GET_SELECTOR : undefined,
      field,
      message: `${describeWorkload(workload)} gets pods on ${count(pending.size, 'node')} where they stay Pending`,
      evidence: [
        `its namespace or its RuntimeClass adds ${formatRequirements(added)} to each pod, which ${pending.size} lack: ${someNodes(pending)}`,
      ],
      fix: `add to ${settingOf(workload, field)}: ${added.map(({ key, values }) => `${yamlString(key)}: ${yamlString(values?.[0] ?? '')}`).join(', ')}`,
    };
  },
};
