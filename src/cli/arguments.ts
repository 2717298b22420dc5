// kubectl's spellings that commander does not take.
import type { Command } from 'commander';

/** Moves the command before the options that precede it, and splits `-n=logs`, which would read as "=logs". */
export function asKubectlReads(args: readonly string[], commands: readonly Command[]): string[] {
  const valued = new Set(
    commands
      .flatMap(({ options }) => options.filter(({ required }) => required))
      .flatMap(({ short, long }) => [short, long]),
  );
  const names = new Set(['help', ...commands.map((command) => command.name())]);
  const rest: string[] = [];
  let command: string | undefined;
  let isValue = false;
  for (const [index, arg] of args.entries()) {
    if (!isValue && arg === '--') {
      rest.push(...args.slice(index));
      break;
    }
    const flag = arg.slice(0, 2);
    if (isValue) rest.push(arg);
    else if (arg[2] === '=' && valued.has(flag)) rest.push(flag, arg.slice(3));
    else if (command === undefined && names.has(arg)) command = arg;
    else rest.push(arg);
    isValue = !isValue && valued.has(arg);
  }
  return command === undefined ? rest : [command, ...rest];
}
