import { bootstrapDeadlock } from './bootstrap-deadlock.js';
import { canaryUnschedulable } from './canary-unschedulable.js';
import type { Check } from './check.js';
import { edsSelector } from './eds-selector.js';
import { impossibleSelector } from './impossible-selector.js';
import { invalidSetting } from './invalid-setting.js';
import { noMatchingNodes } from './no-matching-nodes.js';
import { noSchedulableNode } from './no-schedulable-node.js';
import { daemonRolloutStuck, rolloutStuck } from './rollout-stuck.js';
import { timedToleration } from './timed-toleration.js';
import { toleratesTooMuch } from './tolerates-too-much.js';
import { uncoveredNodes } from './uncovered-nodes.js';
import { unfitNodes } from './unfit-nodes.js';

/** The checks of a workload, in the order that their findings are shown. */
export const CHECKS: readonly Check[] = [
  impossibleSelector,
  edsSelector,
  noMatchingNodes,
  noSchedulableNode,
  uncoveredNodes,
  canaryUnschedulable,
  bootstrapDeadlock,
  unfitNodes,
  timedToleration,
  toleratesTooMuch,
  daemonRolloutStuck,
  rolloutStuck,
  invalidSetting,
];
