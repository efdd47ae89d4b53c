import type { SpawnSyncOptions } from 'node:child_process';

/**
 * Runs a command behind one line of progress, and shows its output only if it fails. Returns
 * whether it succeeded.
 */
export function runStep(
  title: string,
  command: string,
  args: string[],
  options?: Pick<SpawnSyncOptions, 'cwd' | 'shell'>,
): boolean;
