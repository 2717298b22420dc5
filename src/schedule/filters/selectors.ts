// The node name, the nodeSelector, required node affinity, and what is added to them later.
import type { NodeSelectorTerm, Requirement } from '../../api/kubernetes.js';
import { isPositive, type Requirements } from '../../api/requirements.js';
import { asRequirements, isEmptyTerm } from '../../api/scheduling.js';
import { fieldParseError, nameRequirement, parseError, type Selectors } from '../../api/selectors.js';
import type { NodeGroup } from '../../cluster/groups/node-group.js';
import type { NodeSet } from '../../cluster/node-set.js';
import { filterNodes, matchSelectors, matchTerms, selectNodes } from '../../cluster/select.js';
import type { ClusterView } from '../../cluster/view.js';
import { includes } from '../../util/collections.js';
import type { Rule } from '../filter.js';
import { type Match, NewNode, onNewNode } from '../new-node.js';
import { type Cause, labelColumn, type Obstacle, obstaclesOn } from '../obstacle.js';
import type { IncomingPod } from '../pod.js';

const select = ({ view, selectors }: IncomingPod): NodeSet => matchSelectors(view.nodes, selectors);

/** The nodes that the pod's own selectors match. */
export const selectedNodes = (pod: IncomingPod): NodeSet => pod.once(select);

/** The selected nodes, less those that the workload's controller filters out. */
export function matchedNodes(pod: IncomingPod, selected = selectedNodes(pod)): NodeSet {
  const { nodeFilter } = pod.workload;
  return nodeFilter ? filterNodes(pod.view.nodes, nodeFilter, selected) : selected;
}

/** The selectors as alternatives for a new node, and the requirements that no new node can meet, such as a name. */
function onNewNodes({ nodeName, nodeSelector, required }: Selectors) {
  const terms: Requirements[] = [];
  const never: Requirement[] = nodeName === undefined ? [] : [nameRequirement(nodeName)];
  const usable = nodeName === undefined ? (required?.filter((term) => !isEmptyTerm(term)) ?? [{}]) : [];
  for (const { matchExpressions = [], matchFields = [] } of usable) {
    const unmet = [
      ...matchExpressions.filter(parseError),
      ...matchFields.filter((each) => isPositive(each) || fieldParseError(each)),
    ];
    if (unmet.length === 0) terms.push(onNewNode([...nodeSelector, ...matchExpressions]));
    else if (never.length === 0) never.push(...unmet);
  }
  return { terms, never };
}

const termsOf = ({ selectors, workload: { nodeFilter = [] } }: IncomingPod) =>
  onNewNodes({ ...selectors, nodeSelector: [...selectors.nodeSelector, ...nodeFilter] });

/** Whether a node of the group can match the selectors. */
export const matchGroup = (group: NodeGroup, selectors: Selectors, view: ClusterView): Match =>
  new NewNode(group, view).require(onNewNodes(selectors).terms).match;

const UNMET = { type: 'selector', lasts: 'durable' } as const;

/** The unmet requirements of a node affinity. Terms are alternatives, so they count only on the nodes where all fail. */
function affinityObstacles(
  { view, source: { record } }: IncomingPod,
  terms: readonly NodeSelectorTerm[],
): Obstacle[] {
  const index = view.nodes;
  const failing = index.all.minus([matchTerms(index, terms)]);
  if (terms.length === 0)
    return [{ ...UNMET, nodes: failing, source: 'node affinity', problem: 'it has no terms' }];

  return terms.flatMap((term, position): Obstacle[] => {
    const source = terms.length > 1 ? `node affinity term ${position + 1}` : 'node affinity';
    if (isEmptyTerm(term)) return [{ ...UNMET, nodes: failing, source, problem: 'it is empty' }];
    const labels = (term.matchExpressions ?? []).map((requirement) => ({
      ...UNMET,
      nodes: failing.minus([matchTerms(index, [{ matchExpressions: [requirement] }])]),
      source: includes(record.required, requirement) ? `${source} (added by Foothold)` : source,
      requirement,
      problem: parseError(requirement),
      column: parseError(requirement) ? undefined : labelColumn(index, requirement.key),
    }));
    const fields = (term.matchFields ?? []).map((requirement) => ({
      ...UNMET,
      nodes: failing.minus([matchTerms(index, [{ matchFields: [requirement] }])]),
      source,
      requirement,
      problem: fieldParseError(requirement),
    }));
    return [...labels, ...fields];
  });
}

const unmetOnGroup = (match: Match, requirement?: Requirement): Cause => ({
  type: 'selector',
  lasts: 'durable',
  source: 'selectors',
  unsure: match === 'unsure',
  requirement,
});

export const selectorRule: Rule = {
  onNodes(pod, within) {
    const { workload, late, selectors } = pod;
    const index = pod.view.nodes;
    const unmet = (source: string, requirements: readonly Requirement[], match = selectNodes): Obstacle[] =>
      requirements.map((requirement) => ({
        ...UNMET,
        nodes: index.all.minus([match(index, [requirement], index.all)]),
        source,
        requirement,
        column: labelColumn(index, requirement.key),
      }));
    const names = selectors.nodeName === undefined ? [] : [selectors.nodeName];
    return obstaclesOn(
      [
        ...names.map((name) => ({
          ...UNMET,
          nodes: index.all.minus([index.named(name)]),
          source: 'nodeName',
          requirement: nameRequirement(name),
        })),
        ...unmet('nodeSelector', asRequirements(workload.template.nodeSelector)),
        ...unmet('pod admission', late.nodeSelector),
        ...unmet('spec.selector', workload.nodeFilter ?? [], filterNodes),
        ...(selectors.required ? affinityObstacles(pod, selectors.required) : []),
      ],
      within,
    );
  },
  onGroup(pod, node) {
    const { terms, never } = pod.once(termsOf);
    const { match, unmet } = node.require(terms);
    node.match = match;
    const found = (terms.length > 0 ? unmet : never).map((requirement) => unmetOnGroup(match, requirement));
    return match === 'no' && found.length === 0 ? [unmetOnGroup(match)] : found;
  },
};
