import { isError } from '../model/finding.js';
import { closest } from '../model/text.js';
import { entriesJson } from '../report/explain-json.js';
import { whatIfJson } from '../report/explain-what-if.js';
import { auditHtml } from '../report/html.js';
import { auditText } from '../report/matrix-text.js';
import { allFindings, type Audit } from '../report/matrix.js';
import { exitStatus } from '../report/result.js';
import { reviewNodes } from '../review/review.js';
import { noteGaps } from './check.js';
import {
  differenceOf,
  entryOf,
  loadScene,
  printAll,
  type Scene,
  type SceneOptions,
  workloadsIn,
} from './explain-scene.js';
import { note, styleFor } from './terminal.js';

const DEFAULT_WIDTH = 100;
const LEAST_WIDTH = 60;

function terminalWidth(): number {
  const columns = process.stdout.isTTY
    ? process.stdout.columns
    : Number.parseInt(process.env.COLUMNS ?? '', 10);
  return Math.max(LEAST_WIDTH, columns || DEFAULT_WIDTH);
}

function report(audit: Audit, scene: Scene, { output, namespace }: SceneOptions): Iterable<string> {
  const { entries, nodes, difference } = audit;
  if (output === 'text') return auditText(audit, terminalWidth(), styleFor(process.stdout));
  if (output === 'html') return [auditHtml(audit, { now: scene.now, namespace })];
  const more = { whatIf: difference && whatIfJson(difference, false) };
  return entriesJson({ entries, names: false, nodes, more });
}

function noteEmpty(scene: Scene, namespace: string | undefined): void {
  const near =
    namespace && closest(namespace, new Set(workloadsIn(scene, undefined).map((each) => each.namespace)));
  note(
    `no workloads found${namespace ? ` in namespace ${namespace}` : ''}${near ? `; did you mean ${near}?` : ''}`,
  );
}

/** Returns the exit status. */
export async function audit(options: SceneOptions): Promise<number> {
  const scene = await loadScene(options, true);
  const { view, policy, now } = scene;
  const entries = workloadsIn(scene, options.namespace).map((workload) => entryOf(scene, workload));
  const nodes = reviewNodes(view, policy, now);
  const result: Audit = { view, policy, entries, nodes, difference: differenceOf(scene, entries) };
  if (entries.length === 0) noteEmpty(scene, options.namespace);
  // A whole namespace may be switched off, which the summary counts.
  noteGaps(
    scene,
    entries.filter(({ verdict }) => !verdict.skipped),
  );
  await printAll(report(result, scene, options));
  return allFindings(result).some(isError) ? 1 : exitStatus(entries);
}
