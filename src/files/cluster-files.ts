// The view of a cluster from what `kubectl get -o yaml` printed.
import { InputError, MalformedError, TooLargeError } from '../model/errors.js';
import { ClusterView, type Collection } from '../placement/view.js';
import type { Policy } from '../policy/policy.js';
import { type Manifest, readManifests } from './manifests.js';

/** Puts the object in the place of its namesake. One past the limits is left out, and the error returned. */
export function join(
  manifest: Manifest,
  collection: Collection<unknown>,
  namespace?: string,
): TooLargeError | undefined {
  try {
    collection.set(collection.parse(manifest.object, namespace));
    return undefined;
  } catch (error) {
    if (error instanceof TooLargeError) return error;
    throw error instanceof MalformedError ? manifest.error(error.message, error.field) : error;
  }
}

/** Throws an InputError with the file, the line and the field. Kinds that the view lacks are passed over. */
export async function loadClusterFiles(
  paths: readonly string[],
  policy: Policy,
  warn?: (message: string) => void,
): Promise<ClusterView> {
  const view = new ClusterView(policy.kinds);
  const hint = 'expected the output of `kubectl get nodes,ns,ds,deploy,sts,runtimeclass -A -o yaml`';
  let found = false;
  for await (const { source, documents, foreign, manifests } of readManifests(paths)) {
    found = true;
    if (documents.length === foreign.length) {
      throw new InputError(`${source.name}: holds no Kubernetes object; ${hint}`);
    }
    for (const manifest of manifests) {
      const collection = view.collectionFor(manifest.object);
      const tooLarge = collection && join(manifest, collection);
      if (tooLarge) warn?.(manifest.error(`left out: ${tooLarge.message}`).message);
    }
  }
  if (!found) throw new InputError(`${paths.join(', ')}: holds no .yaml, .yml or .json file; ${hint}`);
  return view;
}
