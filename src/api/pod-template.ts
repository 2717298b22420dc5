import { MalformedError } from '../util/errors.js';
import {
  compact,
  isAbsent,
  type JsonObject,
  readArray,
  readBoolean,
  readInteger,
  readLabels,
  readObject,
  readObjects,
  readString,
} from '../util/json.js';
import { type PodDeviceClaim, readPodDeviceClaims } from './device.js';
import { readFeatures } from './features.js';
import { type HostPort, readHostPorts } from './host-port.js';
import { type HostUse, readHostUse } from './host-use.js';
import type {
  Labels,
  NodeSelectorTerm,
  PreferredSchedulingTerm,
  Requirement,
  Toleration,
} from './kubernetes.js';
import { enforceLimit, excess, excessRequirements, isComparison, refuse } from './limits.js';
import {
  type PodAffinityTerm,
  readPodAffinity,
  readRepeatedKey,
  readSpread,
  type RepeatedKey,
  type SpreadConstraint,
} from './pod-affinity.js';
import { extendedResourcesOf, type PodResources, readPodResources } from './resources.js';
import { PREFERRED, readPreferredTerms, readTerms, readTolerations, REQUIRED } from './scheduling.js';
import { type ClaimSpec, readClaimNames, readEphemeralClaims } from './volume.js';

/** What a pod template says about where its pods can run, and about what they are. */
export interface PodTemplate {
  readonly labels: Labels;
  readonly nodeName: string | undefined;
  readonly nodeSelector: Labels;
  /** The terms of the required node affinity. Undefined matches every node, and an empty list matches none. */
  readonly required: readonly NodeSelectorTerm[] | undefined;
  readonly preferred: readonly PreferredSchedulingTerm[];
  readonly affinity: readonly PodAffinityTerm[];
  readonly antiAffinity: readonly PodAffinityTerm[];
  readonly spread: readonly SpreadConstraint[];
  readonly repeatedKey: RepeatedKey | undefined;
  readonly tolerations: readonly Toleration[];
  readonly schedulerName: string | undefined;
  readonly runtimeClassName: string | undefined;
  readonly priorityClassName: string | undefined;
  /** The API server refuses a pod in which this differs from its class. */
  readonly priority: number | undefined;
  /** It has `schedulingGates`. */
  readonly gated: boolean;
  readonly hostNetwork: boolean;
  /** It resolves names through the cluster's DNS. */
  readonly clusterDns: boolean;
  readonly host: HostUse;
  readonly windows: boolean;
  readonly images: readonly string[];
  readonly ports: readonly HostPort[];
  readonly claims: readonly string[];
  readonly ephemeralClaims: readonly ClaimSpec[];
  readonly deviceClaims: readonly PodDeviceClaim[];
  /** What a node must list in `status.declaredFeatures`. */
  readonly features: readonly string[];
  readonly resources: PodResources;
  readonly extendedResources: readonly string[];
}

export const DEFAULT_SCHEDULER = 'default-scheduler';

const REQUIRED_FIELD = `spec.affinity.nodeAffinity.${REQUIRED}`;
const TERMS_FIELD = `${REQUIRED_FIELD}.nodeSelectorTerms`;
const PREFERRED_FIELD = `spec.affinity.nodeAffinity.${PREFERRED}`;

/** Throws MalformedError or TooLargeError. The field that an error names is relative to the template. */
export function readPodTemplate(template: JsonObject): PodTemplate {
  const spec = readObject(template.spec, 'spec');
  const containers = readObjects(spec.containers, 'spec.containers');
  if (containers.length === 0) throw new MalformedError('spec.containers', 'is required');
  const initContainers = readObjects(spec.initContainers, 'spec.initContainers');
  enforceLimit('containers', containers.length + initContainers.length);
  enforceLimit('tolerations', readArray(spec.tolerations, 'spec.tolerations').length);

  const hostNetwork = readBoolean(spec.hostNetwork, 'spec.hostNetwork');
  const host = readHostUse(spec, containers, initContainers);
  const affinity = readObject(spec.affinity, 'spec.affinity');
  const { required, preferred } = readNodeAffinity(affinity);
  const resources = readPodResources(spec, containers, initContainers);
  const ports = readHostPorts(containers, initContainers, hostNetwork);
  const dnsPolicy = readString(spec.dnsPolicy, 'spec.dnsPolicy') ?? 'ClusterFirst';
  const metadata = readObject(template.metadata, 'metadata');
  enforceLimit('labels', Object.keys(readObject(metadata.labels, 'metadata.labels')).length);
  const labels = readLabels(metadata.labels, 'metadata.labels');
  const pod: PodTemplate = {
    labels,
    nodeName: readString(spec.nodeName, 'spec.nodeName'),
    nodeSelector: readLabels(spec.nodeSelector, 'spec.nodeSelector'),
    required,
    preferred,
    affinity: readPodAffinity(affinity, 'podAffinity'),
    antiAffinity: readPodAffinity(affinity, 'podAntiAffinity'),
    spread: readSpread(spec),
    repeatedKey: readRepeatedKey(spec, labels),
    tolerations: readTolerations(spec.tolerations, 'spec.tolerations'),
    schedulerName: readString(spec.schedulerName, 'spec.schedulerName'),
    runtimeClassName: readString(spec.runtimeClassName, 'spec.runtimeClassName'),
    priorityClassName: readString(spec.priorityClassName, 'spec.priorityClassName'),
    priority: readInteger(spec.priority, 'spec.priority'),
    gated: readArray(spec.schedulingGates, 'spec.schedulingGates').length > 0,
    hostNetwork,
    clusterDns: dnsPolicy === 'ClusterFirstWithHostNet' || (dnsPolicy === 'ClusterFirst' && !hostNetwork),
    host,
    windows: host.hostProcess || readObject(spec.os, 'spec.os').name === 'windows',
    ports,
    claims: readClaimNames(spec),
    ephemeralClaims: readEphemeralClaims(spec),
    deviceClaims: readPodDeviceClaims(spec),
    features: readFeatures(spec, [...initContainers, ...containers]),
    resources,
    images: containers.map((container) => readString(container.image, 'spec.containers.image') ?? ''),
    extendedResources: compact(extendedResourcesOf(resources)),
  };
  refuse(excessOf(pod));
  return pod;
}

/** Which limit the template is past, if any. */
export function excessOf({
  tolerations,
  nodeSelector,
  required = [],
  preferred,
  affinity,
  antiAffinity,
  spread,
}: PodTemplate): string | undefined {
  const lists: (readonly Requirement[] | undefined)[] = [];
  for (const term of required) lists.push(term.matchExpressions, term.matchFields);
  for (const { preference } of preferred) lists.push(preference.matchExpressions, preference.matchFields);
  for (const terms of [affinity, antiAffinity])
    for (const term of terms) lists.push(term.labelSelector, term.namespaceSelector);
  for (const { labelSelector } of spread) lists.push(labelSelector);
  return (
    excess('tolerations', tolerations.length) ??
    excess('Gt and Lt comparisons', tolerations.filter(isComparison).length) ??
    excess('affinity terms', required.length + preferred.length + affinity.length + antiAffinity.length) ??
    excessRequirements(lists, nodeSelector.size)
  );
}

function readNodeAffinity(affinity: JsonObject): Pick<PodTemplate, 'required' | 'preferred'> {
  const nodeAffinity = readObject(affinity.nodeAffinity, 'spec.affinity.nodeAffinity');
  const terms = readArray(readObject(nodeAffinity[REQUIRED], REQUIRED_FIELD).nodeSelectorTerms, TERMS_FIELD);
  const preferred = readArray(nodeAffinity[PREFERRED], PREFERRED_FIELD);
  enforceLimit('affinity terms', terms.length + preferred.length);
  return {
    required: isAbsent(nodeAffinity[REQUIRED]) ? undefined : readTerms(terms, TERMS_FIELD),
    preferred: readPreferredTerms(preferred, PREFERRED_FIELD),
  };
}

export function isCritical({ priorityClassName }: PodTemplate): boolean {
  return priorityClassName === 'system-node-critical' || priorityClassName === 'system-cluster-critical';
}
