// npm test [-- unit | e2e | control-plane | FILE ...]
// Each file is a tap program. They run under tsx, which starts several times faster than tap's own loader.
import { readdirSync, readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join, sep } from 'node:path';
import { run } from './e2e/harness/processes.js';
import { findPrograms, MissingProgramsError } from './e2e/harness/programs.js';

const FILE_TIMEOUT_S = 900;

const everyFile = readdirSync('test', { recursive: true, encoding: 'utf8' })
  .filter((file) => file.endsWith('.test.ts'))
  .map((file) => join('test', file))
  .sort();
const isEndToEnd = (file: string) => file.split(sep).includes('e2e');
const needsControlPlane = (file: string) => /\b(clusterFor|programsFor)\(/.test(readFileSync(file, 'utf8'));

function select(name: string): string[] {
  if (name === 'unit') return everyFile.filter((file) => !isEndToEnd(file));
  if (name === 'e2e') return everyFile.filter(isEndToEnd);
  if (name === 'control-plane')
    return everyFile.filter((file) => isEndToEnd(file) && needsControlPlane(file));
  const files = everyFile.filter((file) => file.startsWith(join(name)));
  if (files.length > 0) return files;
  console.error(`No tests match "${name}". Give unit, e2e, control-plane, or a path under test/.`);
  process.exit(2);
}

const total = { passed: 0, failed: 0, skipped: 0 };
const failedFiles: string[] = [];

async function runFile(file: string): Promise<void> {
  const started = Date.now();
  const { status, stdout, stderr } = await run(process.execPath, ['--import', 'tsx', file], {
    env: { TAP_TIMEOUT: `${FILE_TIMEOUT_S}` },
    timeoutMs: (FILE_TIMEOUT_S + 30) * 1000,
  });
  const summary = stdout.match(/^# \{ total: .*\}$/gm)?.at(-1) ?? '';
  const counted = (name: string) => Number(new RegExp(`\\b${name}: (\\d+)`).exec(summary)?.[1] ?? 0);
  // A file that crashes, hangs or asserts nothing has failed, whatever it counted.
  const skippedWhole = /^1\.\.0 # SKIP \S/m.test(stdout);
  const broken = status !== 0 || (counted('total') === 0 && !skippedWhole);
  const failed = Math.max(counted('fail'), broken ? 1 : 0);
  const skipped = counted('skip') + counted('todo') + (skippedWhole ? 1 : 0);
  total.passed += counted('pass');
  total.failed += failed;
  total.skipped += skipped;

  const word = failed > 0 ? 'FAIL' : counted('pass') === 0 ? 'skip' : 'ok  ';
  console.log(`${word} ${file} (${((Date.now() - started) / 1000).toFixed(1)} s)`);
  if (failed > 0) {
    failedFiles.push(file);
    const details = stdout.split('\n').filter((line) => !/^\s*(ok \d|1\.\.\d|TAP version|$)/.test(line));
    console.log([...details, stderr, `exit status ${status}`].join('\n').replace(/^/gm, '     '));
  } else {
    for (const reason of new Set(stdout.match(/(?<=# SKIP ).*/g))) console.log(`     skipped: ${reason}`);
  }
}

async function runAll(title: string, files: string[], atOnce: number): Promise<void> {
  if (files.length === 0) return;
  console.log(`\n${title}`);
  const queue = files.values();
  const worker = async () => {
    for (const file of queue) await runFile(file);
  };
  await Promise.all(Array.from({ length: atOnce }, worker));
}

/** Installs the programs once, in view of the user. If that fails, each file skips or fails by itself. */
function describeControlPlane(): string {
  try {
    return `on Kubernetes ${findPrograms().release}`;
  } catch (error) {
    if (!(error instanceof MissingProgramsError)) throw error;
    return `without a control plane\n${error.message}`;
  }
}

const names = process.argv.slice(2);
const files = names.length > 0 ? [...new Set(names.flatMap(select))] : everyFile;
const endToEnd = files.filter(isEndToEnd);
await runAll(
  `Unit tests on Node ${process.versions.node}`,
  files.filter((file) => !isEndToEnd(file)),
  Math.min(availableParallelism(), 8),
);
await runAll(
  `End-to-end tests ${endToEnd.some(needsControlPlane) ? describeControlPlane() : ''}`,
  endToEnd,
  1,
);

if (failedFiles.length > 0) console.log(`\nFailed:\n${failedFiles.map((file) => `  ${file}`).join('\n')}`);
console.log(`\n${total.passed} passed, ${total.failed} failed, ${total.skipped} skipped`);
process.exitCode = total.failed > 0 ? 1 : 0;
