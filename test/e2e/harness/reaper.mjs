// Outlives the process that started it, even through SIGKILL, and removes what that left behind.
// Each line of input lists everything that exists now; the end of input is the owner's death.
import { rmSync } from 'node:fs';
import process from 'node:process';
import { createInterface } from 'node:readline';

let left = { pids: [], folders: [] };
for await (const line of createInterface({ input: process.stdin })) left = JSON.parse(line);

for (const pid of left.pids) {
  try {
    process.kill(pid, 'SIGKILL');
  } catch {
    // It ended by itself.
  }
}
for (const folder of left.folders) rmSync(folder, { recursive: true, force: true, maxRetries: 10 });
