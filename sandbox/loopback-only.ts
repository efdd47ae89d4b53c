/**
 * A Linux network namespace that has nothing but loopback. A program inside it may listen on every
 * interface, and still nothing outside can reach it. Nothing can be downloaded from inside either.
 */
import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';

/** Goes before a command, to run it in a new namespace. */
export function loopbackOnlyPrefix(): [string, ...string[]] {
  // Only root may make a network namespace, so anyone else becomes root of a user namespace first.
  const flags = process.getuid?.() === 0 ? '-n' : '-rn';
  // A new namespace has its loopback down, and a user's PATH often lacks the folder of `ip`.
  const script = 'PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && exec "$@"';
  return ['unshare', flags, 'sh', '-c', script, 'sh'];
}

/** Undefined if this machine can make such a namespace. */
export function whyNoNamespace(): string | undefined {
  const [command, ...args] = loopbackOnlyPrefix();
  const trial = spawnSync(command, [...args, 'cat', '/proc/self/net/dev'], { encoding: 'utf8' });
  if (trial.error) return trial.error.message;
  if (trial.status !== 0) return trial.stderr.trim();
  const others = otherInterfaces(trial.stdout);
  return others.length > 0 ? `a new namespace also has ${others.join(', ')}` : undefined;
}

/** The kernel's table has interfaces that are down too, and any of those could come up later. */
function otherInterfaces(table: string): string[] {
  const names = table.match(/^ *[^\s:|]+(?=:)/gm) ?? [];
  return names.map((name) => name.trim()).filter((name) => name !== 'lo');
}

export function requireLoopbackOnly(what: string): void {
  const others = otherInterfaces(readFileSync('/proc/self/net/dev', 'utf8'));
  if (others.length > 0) {
    throw new Error(
      `${what} listens on every interface, so it runs only where there is nothing but loopback. ` +
        `This network namespace also has ${others.join(', ')}.`,
    );
  }
}
