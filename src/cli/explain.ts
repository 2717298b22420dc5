import { coldStory } from '../analysis/explain-bootstrap.js';
import { explain as explainWorkload, explainOn } from '../analysis/explain.js';
import { InputError } from '../model/errors.js';
import { isError } from '../model/finding.js';
import { factsOf } from '../placement/facts.js';
import { bootstrapJson, bootstrapText, deadlockFindings } from '../report/explain-bootstrap.js';
import type { Entry } from '../report/explain-entry.js';
import { entriesJson, type JsonReport, standingJson } from '../report/explain-json.js';
import { atFault, nodeText, workloadText } from '../report/explain-text.js';
import { whatIfJson, whatIfText } from '../report/explain-what-if.js';
import { exitStatus } from '../report/result.js';
import type { Style } from '../report/style.js';
import { reviewNodes } from '../review/review.js';
import { judge, noteGaps } from './check.js';
import {
  differenceOf,
  entryOf,
  loadScene,
  printAll,
  type Scene,
  type SceneOptions,
  workloadsIn,
} from './explain-scene.js';
import { findNode, findWorkload, isNodeType, parseTargets, reclaim, USAGE } from './explain-target.js';
import { styleFor } from './terminal.js';

interface Answer extends Omit<JsonReport, 'names'> {
  readonly status: number;
  text(style: Style): Iterable<string>;
}

function aboutWorkloads(entries: readonly Entry[]): Answer {
  return {
    entries,
    status: exitStatus(entries),
    more: {},
    detail: (entry) => ({
      groups: explainWorkload(entry.subject).map((group) => ({
        ...standingJson(entry, group),
        nodes: group.nodes.names(),
      })),
    }),
    *text(style) {
      for (const [index, entry] of entries.entries())
        yield (index > 0 ? '\n' : '') + workloadText(entry, style);
    },
  };
}

function aboutFiles(scene: Scene, paths: readonly string[]): Answer {
  if (scene.workloads.length === 0) throw new InputError(`${paths.join(', ')}: holds no workload to explain`);
  return aboutWorkloads(
    scene.workloads.map((manifest) => {
      const result = judge(scene, 'inspect', manifest);
      const { workload, skipped } = result.verdict;
      if (!workload) throw manifest.error(`cannot be explained: ${skipped?.detail ?? 'its review failed'}`);
      return entryOf(scene, workload, result);
    }),
  );
}

function aboutNode(scene: Scene, name: string, namespace: string | undefined): Answer {
  const { view, policy, now } = scene;
  const node = findNode(view, name);
  const entries = workloadsIn(scene, namespace)
    .filter(({ kind }) => kind.shape === 'daemon')
    .map((workload) => entryOf(scene, workload));
  const findings = reviewNodes(view, policy, now).find((each) => each.name === name)?.findings ?? [];
  const standings = entries.map((entry) => ({ entry, ...explainOn(entry.subject, node) }));
  const explanation = { node, standings, findings };
  return {
    entries,
    status: findings.some(isError) ? 1 : exitStatus(atFault(explanation)),
    nodes: [{ name, findings }],
    more: {},
    detail: (entry) => ({ onNode: standingJson(entry, explainOn(entry.subject, node)) }),
    text: (style) => [nodeText(explanation, factsOf(view, policy), style)],
  };
}

function aboutBootstrap(scene: Scene): Answer {
  if (scene.view.nodes.size === 0) throw new InputError('the cluster has no nodes to replay a cold start on');
  const story = coldStory(scene.view, scene.policy);
  const entries = story.start.starters.map(({ workload }) => entryOf(scene, workload));
  return {
    entries,
    status: deadlockFindings(entries).some(isError) ? 1 : 0,
    more: { bootstrap: bootstrapJson(story) },
    text: (style) => [bootstrapText(story, entries, style)],
  };
}

/** Settles what is asked before any listing, so that a slip is reported at once. */
function questionOf(args: readonly string[], options: SceneOptions): (scene: Scene) => Answer {
  const { filename, namespace } = options;
  if (args.length === 0) {
    if (!filename) throw new InputError(`nothing to explain: ${USAGE}`);
    return (scene) => aboutFiles(scene, filename);
  }
  if (args.length === 1 && args[0] === 'bootstrap') return aboutBootstrap;
  const targets = parseTargets(args);
  const node = targets.find(({ type }) => isNodeType(type));
  if (node && targets.length > 1) throw new InputError('explain one node at a time, and no workload with it');
  if (node) return (scene) => aboutNode(scene, node.name, namespace);
  return (scene) =>
    aboutWorkloads(
      targets.map((each) =>
        entryOf(scene, findWorkload(scene.view, scene.policy.kinds, scene.namespace, each)),
      ),
    );
}

/** Returns the exit status. */
export async function explain(given: readonly string[], givenOptions: SceneOptions): Promise<number> {
  const [args, options] = reclaim(given, givenOptions);
  const question = questionOf(args, options);
  const scene = await loadScene(options, args.length > 0);
  const answer = question(scene);
  const difference = differenceOf(scene, answer.entries);
  noteGaps(scene, answer.entries);
  if (options.output === 'json') {
    const more = { ...answer.more, whatIf: difference && whatIfJson(difference, true) };
    await printAll(entriesJson({ ...answer, names: true, more }));
  } else {
    const style = styleFor(process.stdout);
    await printAll(whatIfText(difference, style));
    await printAll(answer.text(style));
  }
  return answer.status;
}
