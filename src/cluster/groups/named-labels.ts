import { readNode } from '../../api/node.js';
import { derived } from '../derived.js';
import { NodeIndex } from '../node-index.js';
import { groupsOf } from './groups-of.js';
import { namedValues } from './node-group.js';

/** Each label that a group names, as an index to search. An entry stands for one label, not for a node. */
export const namedLabelsOf = derived((view, rules): NodeIndex => {
  const index = new NodeIndex();
  const blank = readNode({ metadata: { name: 'label' } });
  for (const group of groupsOf(view, rules))
    for (const { key } of group.requirements)
      for (const value of namedValues(group, key) ?? []) {
        const name = `${key}=${value}`;
        if (!index.get(name)) index.set({ ...blank, name, labels: new Map([[key, value]]) });
      }
  return index;
});
