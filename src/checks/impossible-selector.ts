import { describeWorkload, podField, type Workload } from '../model/workload.js';
import { selectorsOf } from '../placement/intent.js';
import { contradictions } from '../placement/satisfiable.js';
import type { Check } from './check.js';
import { ownAffinityEvidence, REQUIRED_TERMS } from './wording.js';

export function contradictionsOf({ pod, kind }: Workload): string[] | undefined {
  if (!pod.required) return undefined;
  return contradictions({ ...selectorsOf(pod), nodeName: kind.extended ? undefined : pod.nodeName });
}

export const impossibleSelector: Check = {
  code: 'impossible-selector',
  needsNodes: false,
  run(subject) {
    const { workload } = subject;
    const reasons = contradictionsOf(workload);
    if (!reasons) return undefined;
    const shown =
      reasons.length === 1 ? reasons : reasons.slice(0, 3).map((reason, index) => `term ${index}: ${reason}`);
    return {
      severity: 'error',
      field: podField(workload, REQUIRED_TERMS),
      message: `${describeWorkload(workload)} has selectors that no node could ever match`,
      evidence: [...shown, ...ownAffinityEvidence(subject)],
      fix: 'correct or drop that requirement; the nodeSelector and a whole term must hold together, so give each alternative a term of its own',
    };
  },
};
