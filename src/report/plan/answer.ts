// The first line of a plan: whether the change is safe, and why.
import type { Analysis } from '../../change/analyse.js';
import { doubtsAbout } from '../../change/doubts.js';
import { downCount, type Impact, isEmptying, isUnknown, strandedCount } from '../../change/impact.js';
import { isError } from '../../checks/finding.js';
import type { ImpactReview } from '../../review/change-impacts.js';
import { sumBy } from '../../util/collections.js';
import { clause, count, printable } from '../../util/text.js';
import type { Style } from '../style.js';

/** From best to worst. */
export const ANSWERS = ['safe', 'unknown', 'at-risk', 'unsafe'] as const;

export interface Answer {
  readonly answer: (typeof ANSWERS)[number];
  readonly summary: string;
}

/** Whether its pods leave their nodes in good order, and it is only unknown where they go. */
const isOnlyInDoubt = ({ stranded, outcomes, preempted }: Impact): boolean =>
  stranded.length > 0 &&
  stranded.every((each) => each.ended && each.count !== undefined && isUnknown(each)) &&
  outcomes.every(isEmptying) &&
  preempted.length === 0;

export function answerOf({ changed, rolled }: Analysis, reviews: readonly ImpactReview[]): Answer {
  const impacts = reviews.map(({ impact }) => impact);
  const findings = reviews.flatMap(({ verdict }) => verdict.findings);
  const budgets = new Set(impacts.flatMap(({ blocked }) => blocked.map(({ budget }) => budget)));
  const halts = [
    ...(changed.frozen ? [`nothing will move, as ${changed.frozen}`] : []),
    ...(rolled?.stopsAt
      ? [`the roll stops at ${rolled.stopsAt}, after ${rolled.done} of ${count(rolled.total, 'node')}`]
      : []),
  ];
  const harms = [
    ...halts,
    ...clause(sumBy(impacts, strandedCount), 'pod', 'would have nowhere to go'),
    ...clause(sumBy(impacts, downCount), 'pod', 'would stay down'),
    ...clause(budgets.size, 'disruption budget', 'would be in the way'),
  ];
  const harmed = reviews.filter(
    ({ verdict, impact }) => verdict.findings.length > 0 && !isOnlyInDoubt(impact),
  ).length;
  if (harms.length + harmed > 0 || findings.some(isError)) {
    return {
      answer: halts.length > 0 || findings.some(isError) ? 'unsafe' : 'at-risk',
      summary: harms.join('; ') || `${count(harmed, 'workload')} would be harmed`,
    };
  }

  const failed = reviews.filter(({ verdict }) => verdict.failures.length > 0);
  const doubts = [
    ...doubtsAbout(changed, impacts),
    ...clause(failed.length, 'workload', 'could not be judged'),
  ];
  if (doubts.length > 0) return { answer: 'unknown', summary: `no harm is found, but ${doubts.join('; ')}` };
  const moves = impacts.flatMap((impact) => impact.moves);
  const promised = moves.filter((move) => 'group' in move).length;
  const waiting = sumBy(impacts, ({ waited }) => waited.size);
  const parts = [
    ...(rolled ? [`the roll of ${count(rolled.total, 'node')} finishes`] : []),
    moves.length > 0 ? `${count(moves.length, 'pod')} can move` : 'no pod has to move',
    ...clause(promised, 'pod', 'would need new nodes'),
    ...clause(waiting, 'pod', 'would wait for a node first'),
  ];
  return { answer: 'safe', summary: parts.join('; ') };
}

const WORDS = { safe: 'Safe', unknown: 'Not certain', 'at-risk': 'At risk', unsafe: 'Not safe' };

/** `Not safe: 1 pod would have nowhere to go.` */
export function answerText({ answer, summary }: Answer, style: Style): string {
  const paint = answer === 'safe' ? style.green : answer === 'unsafe' ? style.red : style.yellow;
  return `${paint(`${WORDS[answer]}:`)} ${printable(summary)}.\n`;
}
