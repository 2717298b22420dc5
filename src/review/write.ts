import { MalformedError, TooLargeError } from '../model/errors.js';
import { isObject, type JsonObject } from '../model/json.js';
import type { Kind } from '../model/kinds.js';
import { readWorkload, type Workload } from '../model/workload.js';
import type { ClusterView } from '../placement/view.js';
import type { Mode, Policy } from '../policy/policy.js';

export interface Stored {
  readonly object: JsonObject;
  readonly workload: Workload;
}

/** One write of a workload, and everything that it is judged by. */
export interface Write {
  readonly object: JsonObject;
  readonly workload: Workload;
  /** Undefined on CREATE. Read on first use, as most writes are admitted without it. */
  readonly stored: () => Stored | 'unreadable' | undefined;
  readonly username: string | undefined;
  /** Why it is neither patched nor rejected, if it is not. */
  readonly advisory: string | undefined;
  readonly mode: Mode;
  readonly view: ClusterView;
  readonly policy: Policy;
  readonly now: number;
}

function readStored(object: unknown, kind: Kind, namespace: string): Stored | 'unreadable' {
  if (!isObject(object)) return 'unreadable';
  try {
    return { object, workload: readWorkload(object, kind, namespace) };
  } catch (error) {
    if (error instanceof MalformedError || error instanceof TooLargeError) return 'unreadable';
    throw error;
  }
}

export function lazyStored(oldObject: unknown, { kind, namespace }: Workload): Write['stored'] {
  let stored: Stored | 'unreadable' | undefined;
  return () => (stored ??= readStored(oldObject, kind, namespace));
}
