#!/usr/bin/env node
import { createRequire } from 'node:module';
import { setFlagsFromString } from 'node:v8';
import { Command, CommanderError } from 'commander';
import { InputError } from '../util/errors.js';
import { printable } from '../util/text.js';
import { asKubectlReads } from './arguments.js';
import { addCommands } from './commands.js';
import { COULD_NOT_RUN, watchOutput } from './terminal.js';

const { version } = createRequire(import.meta.url)('../../package.json') as { version: string };

const program = new Command('foothold')
  .description('Repair, reject and explain workloads that cannot run on the nodes that need them.')
  .version(version)
  .showHelpAfterError('Add --help for the options and examples.')
  .addHelpText(
    'after',
    `
Examples:
  foothold audit                          which agents miss which nodes?
  foothold explain ds/fluent-bit -n logs  why is it not on every node?
  foothold plan --drain pool=old          who would be stranded by this change?
  foothold check -f manifests/            judge files before they are applied
  foothold fix -f agent.yaml --write      add what the webhook would add
  foothold snapshot > cluster.json        save the cluster, for --cluster

Exit status: 0 no errors, 1 error findings, 2 could not run.`,
  )
  .exitOverride();

addCommands(program);
watchOutput();
// V8 would let garbage double the heap before it collects. NODE_OPTIONS does not take this flag.
setFlagsFromString('--heap-growing-percent=15');

try {
  await program.parseAsync(asKubectlReads(process.argv.slice(2), program.commands), { from: 'user' });
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : COULD_NOT_RUN;
  } else {
    const known = error instanceof InputError;
    const text = known ? error.message : error instanceof Error ? (error.stack ?? '') : String(error);
    process.stderr.write(`foothold: ${text.split('\n').map(printable).join('\n')}\n`);
    process.exitCode = COULD_NOT_RUN;
  }
}
