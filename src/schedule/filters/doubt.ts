// A filter for something that the view does not show, and that leaves the answer unknown on every node and group.
import type { Filter } from '../filter.js';
import { unknownCause } from '../obstacle.js';
import type { IncomingPod } from '../pod.js';

/** `doubtOf` says what is not known about a pod, and gives undefined for a pod that the filter does not concern. */
export function doubtFilter(doubtOf: (pod: IncomingPod) => string | undefined): Filter {
  return {
    concern: 'unknown',
    needs: [],
    preemptible: false,
    applies: (pod) => doubtOf(pod) !== undefined,
    onNodes: (pod, nodes) => [{ ...unknownCause(doubtOf(pod) ?? ''), nodes }],
    onGroup: (pod) => [unknownCause(doubtOf(pod) ?? '', true)],
  };
}
