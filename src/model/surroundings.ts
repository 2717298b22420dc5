// The objects besides Nodes that change where a pod can run.
import { MalformedError } from './errors.js';
import { readLabels, readObject, requireString, valueAt } from './json.js';
import type { Labels, Requirement, Taint, Toleration } from './kubernetes.js';
import { ARCH_LABEL, NODE_POOL_LABEL, OS_LABEL } from './labels.js';
import { asRequirements, readRequirements, readTaints, readTolerations } from './scheduling.js';

export interface Namespace {
  readonly name: string;
  readonly labels: Labels;
  /** Merged into pods by the PodNodeSelector admission plugin. */
  readonly nodeSelector: readonly Requirement[];
  /** OpenShift's DaemonSet controller filters nodes by this one. */
  readonly projectSelector: readonly Requirement[];
  readonly defaultTolerations: readonly Toleration[];
  /** Empty allows every toleration. */
  readonly tolerationsWhitelist: readonly Toleration[];
}

export interface RuntimeClass {
  readonly name: string;
  readonly nodeSelector: readonly Requirement[];
  readonly tolerations: readonly Toleration[];
}

/** A Karpenter NodePool. */
export interface NodePool {
  readonly name: string;
  /** Labels that its nodes are sure to have, or for OS and architecture, likely to. */
  readonly labels: Labels;
  readonly taints: readonly Taint[];
  readonly startupTaints: readonly Taint[];
}

const SCHEDULER = 'scheduler.alpha.kubernetes.io/';

function readName(raw: unknown): string {
  return requireString(valueAt(raw, ['metadata', 'name']), 'metadata.name');
}

export function readNamespace(raw: unknown): Namespace {
  const annotations = readLabels(valueAt(raw, ['metadata', 'annotations']), 'metadata.annotations');
  const upstream = annotations.get(`${SCHEDULER}node-selector`);
  const project = annotations.get('openshift.io/node-selector');
  const nodeSelector = parseSelector(upstream ?? project ?? '');
  return {
    name: readName(raw),
    labels: readLabels(valueAt(raw, ['metadata', 'labels']), 'metadata.labels'),
    nodeSelector,
    projectSelector: project === undefined ? [] : nodeSelector,
    defaultTolerations: parseTolerations(annotations.get(`${SCHEDULER}defaultTolerations`)),
    tolerationsWhitelist: parseTolerations(annotations.get(`${SCHEDULER}tolerationsWhitelist`)),
  };
}

function parseSelector(text: string): Requirement[] {
  const pairs = text.split(',').map((pair) => pair.split('='));
  return pairs.flatMap(([key = '', value]) =>
    value === undefined ? [] : [{ key: key.trim(), operator: 'In', values: [value.trim()] }],
  );
}

/** An unreadable annotation must not cost us the namespace's mode label. */
function parseTolerations(text: string | undefined): Toleration[] {
  if (!text) return [];
  try {
    return readTolerations(JSON.parse(text), 'tolerations');
  } catch (error) {
    if (error instanceof SyntaxError || error instanceof MalformedError) return [];
    throw error;
  }
}

export function readRuntimeClass(raw: unknown): RuntimeClass {
  const scheduling = readObject(valueAt(raw, ['scheduling']), 'scheduling');
  return {
    name: readName(raw),
    nodeSelector: asRequirements(readLabels(scheduling.nodeSelector, 'scheduling.nodeSelector')),
    tolerations: readTolerations(scheduling.tolerations, 'scheduling.tolerations'),
  };
}

export function readNodePool(raw: unknown): NodePool {
  const spec = readObject(valueAt(raw, ['spec', 'template', 'spec']), 'spec.template.spec');
  const name = readName(raw);
  const labels = new Map([
    [OS_LABEL, 'linux'],
    [ARCH_LABEL, 'amd64'],
    [NODE_POOL_LABEL, name],
  ]);
  for (const { key, operator, values = [] } of readRequirements(
    spec.requirements,
    'spec.template.spec.requirements',
  )) {
    if (operator === 'In' && values.length === 1) labels.set(key, values[0] ?? '');
  }
  const own = readLabels(
    valueAt(raw, ['spec', 'template', 'metadata', 'labels']),
    'spec.template.metadata.labels',
  );
  return {
    name,
    labels: new Map([...labels, ...own]),
    taints: readTaints(spec.taints, 'spec.template.spec.taints'),
    startupTaints: readTaints(spec.startupTaints, 'spec.template.spec.startupTaints'),
  };
}
