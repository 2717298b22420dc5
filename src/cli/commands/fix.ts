import type { Command } from 'commander';

export function addFix(program: Command): void {
  program.command('fix');
}
