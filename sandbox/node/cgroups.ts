/** The node's cgroups. They lie below this process's own, whose limits therefore still hold. */
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmdirSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';

const ROOT = '/sys/fs/cgroup';
export const CONTROLLERS = 'blkio cpu cpuacct cpuset devices freezer memory pids'.split(' ');

/** Undefined if this process has a cgroup v1 hierarchy of its own for each controller. */
export function whyNoCgroups(): string | undefined {
  const missing = CONTROLLERS.filter((controller) => !ownGroup(controller));
  return missing.length > 0 ? `cgroup v1 has no hierarchy for ${missing.join(', ')}` : undefined;
}

function ownGroup(controller: string): string | undefined {
  const table = readFileSync('/proc/self/cgroup', 'utf8');
  const path = new RegExp(`^\\d+:${controller}:(.*)$`, 'm').exec(table)?.[1];
  return [join(ROOT, controller, path ?? '')].find((group) => path && existsSync(group));
}

export function createCgroups(): string[] {
  return CONTROLLERS.map((controller) => {
    const parent = ownGroup(controller) ?? '';
    const group = join(parent, `release-guard-${process.pid}`);
    mkdirSync(group);
    // No process can join a cpuset until it has processors and memory.
    for (const file of controller === 'cpuset' ? ['cpuset.cpus', 'cpuset.mems'] : []) {
      writeFileSync(join(group, file), readFileSync(join(parent, file)));
    }
    return group;
  });
}

/** Returns false while a process is still in it. */
export function removeCgroup(group: string): boolean {
  if (!existsSync(group)) return true;
  for (const entry of readdirSync(group, { withFileTypes: true })) {
    if (entry.isDirectory()) removeCgroup(join(group, entry.name));
  }
  try {
    rmdirSync(group);
    return true;
  } catch {
    return false;
  }
}
