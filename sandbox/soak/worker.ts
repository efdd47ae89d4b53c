import { setTimeout as sleep } from 'node:timers/promises';
import type { ControlPlane } from '../control-plane';
import { Helm } from '../helm';
import { hasEnded, type Result } from '../processes';

const SHARED = Array.from({ length: 8 }, (_, index) => `shared-${index}`);
const CHOICES = [
  'adopt',
  'adopt',
  'drop',
  'drop',
  'drop',
  'rollback',
  'cancel',
  'cancel',
  'uninstall',
] as const;
const IN_FLIGHT = /^pending|^uninstalling/;

export interface Tally {
  operations: Record<string, number>;
  /** Commands that failed for a reason of Helm's own, such as a race between two releases. */
  otherFailures: number;
  /** Helm 3 cannot roll back onto an object that still exists: a documented limit. */
  rollbacksOntoKept: number;
  stuck: string[];
}

/** Lehmer's generator: all that a soak needs, and the same everywhere. */
function randomFrom(seed: number): () => number {
  let state = ((Math.imul(seed + 1, 2654435761) >>> 1) % 2147483646) + 1;
  return () => (state = (state * 48271) % 2147483647) / 2147483647;
}

/** Runs one operation after another on releases of its own, over objects that all workers share. */
export class Worker {
  private readonly random: () => number;
  private readonly wanted = new Map<string, string[]>();
  private serial = 0;

  constructor(
    private readonly controlPlane: ControlPlane,
    private readonly namespace: string,
    private readonly releases: string[],
    seed: number,
    private readonly tally: Tally,
  ) {
    this.random = randomFrom(seed);
  }

  async step(): Promise<void> {
    // Drawn before anything is looked at, so that a seed always gives the same choices.
    const [release, choice, major, user] = [
      this.pick(this.releases),
      this.pick(CHOICES),
      this.pick([3, 4] as const),
      this.pick(['alice', 'bob']),
    ];
    const [extra, kept, isAtomic, delay] = [
      this.pick(SHARED),
      SHARED.filter(() => this.random() < 0.4),
      this.random() < 0.5,
      this.random() * 40,
    ];
    const helm = new Helm(this.controlPlane, major, this.namespace);
    // The group names the release in the audit log. The guard pays it no attention.
    const identity = [
      `--kube-as-user=${user}`,
      '--kube-as-group=system:masters',
      `--kube-as-group=release:${release}`,
    ];
    const status = await helm.status(release);
    const operation =
      status === undefined ? 'install' : IN_FLIGHT.test(status) ? 'uninstall' : choice;
    this.tally.operations[operation] = (this.tally.operations[operation] ?? 0) + 1;

    if (operation === 'uninstall' || operation === 'rollback')
      return this.judge(helm, release, await helm.run(operation, release, ...identity), false);
    const current = operation === 'install' ? [] : (this.wanted.get(release) ?? []);
    const names =
      operation === 'install' || operation === 'adopt'
        ? [...new Set([...current, extra])]
        : current.filter((name) => kept.includes(name));
    this.wanted.set(release, names);
    const chart = [`own-${release}-${this.serial++ % 2}`, ...names].map((name) => ({
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { name },
      data: { same: 'everywhere' },
    }));
    const flags = [
      '--take-ownership',
      ...identity,
      ...(major === 4 ? ['--server-side=false'] : []),
      ...(operation === 'cancel' && isAtomic ? ['--atomic', '--timeout=3s'] : []),
    ];
    const running =
      operation === 'install'
        ? helm.install(release, chart, ...flags)
        : helm.upgrade(release, chart, '--history-max=5', ...flags);
    if (operation === 'cancel') {
      while (!hasEnded(running.child) && !IN_FLIGHT.test((await helm.status(release)) ?? ''))
        await sleep(10);
      await sleep(delay);
      running.child.kill('SIGINT');
    }
    await this.judge(helm, release, await running, operation === 'cancel');
  }

  async uninstallAll(): Promise<void> {
    const helm = new Helm(this.controlPlane, 4, this.namespace);
    for (const release of this.releases) {
      const { code, stderr } = await helm.uninstall(
        release,
        '--ignore-not-found',
        '--kube-as-user=alice',
        '--kube-as-group=system:masters',
        `--kube-as-group=release:${release}`,
      );
      if (code !== 0) this.tally.stuck.push(`${release} cannot be uninstalled: ${stderr}`);
    }
  }

  private async judge(
    helm: Helm,
    release: string,
    { code, stderr }: Result,
    wasCancelled: boolean,
  ): Promise<void> {
    if (code === 0) return;
    const error = stderr.slice(stderr.lastIndexOf('Error: '));
    const isLeftInFlight = !wasCancelled && IN_FLIGHT.test((await helm.status(release)) ?? '');
    if (isLeftInFlight || /release-guard|webhook/.test(error))
      this.tally.stuck.push(`${release}: ${error}`);
    else if (/no ConfigMap with the name/.test(error)) this.tally.rollbacksOntoKept++;
    else if (!wasCancelled) this.tally.otherFailures++;
  }

  private pick<Item>(items: readonly Item[]): Item {
    return items[Math.floor(this.random() * items.length)] as Item;
  }
}
