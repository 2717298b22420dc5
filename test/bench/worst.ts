// Seeded inputs within the documented limits that make the engine work hardest, and how long each holds the event loop.
import { run } from '../e2e/harness/processes.js';
import { here, IMAGE_ENV, imageNode, table } from './tools.js';

const CLUSTERS = ['mixed', 'pinned', 'own-taints', 'cold-start'];
/** The clusters are built in the process that is measured, and some do not fit the image's heap. */
const env = { ...IMAGE_ENV, NODE_OPTIONS: `${IMAGE_ENV.NODE_OPTIONS} --max-old-space-size=512` };

export async function worst(nodes: number): Promise<void> {
  const lines: string[] = [];
  for (const cluster of CLUSTERS) {
    const args = [here(`worst/${cluster}.mjs`), `${nodes}`];
    const { status, stdout, stderr } = await run(imageNode(), args, { env, timeoutMs: 600_000 });
    if (status !== 0) throw new Error(`The worst cases failed: ${stderr}`);
    lines.push(...stdout.trim().split('\n'));
  }
  const rows = lines.map((line) => JSON.parse(line) as string[]);
  table(`The longest holds at ${nodes} nodes`, ['Input', 'First', 'Again', 'Answer'], rows);
}
