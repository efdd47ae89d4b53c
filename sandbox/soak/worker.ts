import type { ChildProcess } from 'node:child_process';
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

type Choice = (typeof CHOICES)[number];
type Operation = Choice | 'install';

/** The random choices of one step. */
interface Draw {
  release: string;
  choice: Choice;
  major: 3 | 4;
  user: string;
  /** The shared object that an install or an adoption adds. */
  extra: string;
  /** The shared objects that any other upgrade keeps. */
  kept: string[];
  isAtomic: boolean;
  cancelDelay: number;
}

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

function operationFor(status: string | undefined, choice: Choice): Operation {
  if (status === undefined) return 'install';
  return IN_FLIGHT.test(status) ? 'uninstall' : choice;
}

/** The group names the release in the audit log. The guard pays it no attention. */
function identityFlags(user: string, release: string): string[] {
  return [
    `--kube-as-user=${user}`,
    '--kube-as-group=system:masters',
    `--kube-as-group=release:${release}`,
  ];
}

function deployFlags(operation: Operation, { user, release, major, isAtomic }: Draw): string[] {
  const flags = ['--take-ownership', ...identityFlags(user, release)];
  if (major === 4) flags.push('--server-side=false');
  if (operation === 'cancel' && isAtomic) flags.push('--atomic', '--timeout=3s');
  return flags;
}

async function cancelInFlight(helm: Helm, child: ChildProcess, draw: Draw): Promise<void> {
  while (!hasEnded(child) && !IN_FLIGHT.test((await helm.status(draw.release)) ?? ''))
    await sleep(10);
  await sleep(draw.cancelDelay);
  child.kill('SIGINT');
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
    const draw = this.draw();
    const { release } = draw;
    const helm = new Helm(this.controlPlane, draw.major, this.namespace);
    const operation = operationFor(await helm.status(release), draw.choice);
    this.tally.operations[operation] = (this.tally.operations[operation] ?? 0) + 1;

    const result =
      operation === 'uninstall' || operation === 'rollback'
        ? await helm.run(operation, release, ...identityFlags(draw.user, release))
        : await this.deploy(helm, operation, draw);
    await this.judge(helm, release, result, operation === 'cancel');
  }

  async uninstallAll(): Promise<void> {
    const helm = new Helm(this.controlPlane, 4, this.namespace);
    for (const release of this.releases) {
      const { code, stderr } = await helm.uninstall(
        release,
        '--ignore-not-found',
        ...identityFlags('alice', release),
      );
      if (code !== 0) this.tally.stuck.push(`${release} cannot be uninstalled: ${stderr}`);
    }
  }

  private draw(): Draw {
    return {
      release: this.pick(this.releases),
      choice: this.pick(CHOICES),
      major: this.pick([3, 4] as const),
      user: this.pick(['alice', 'bob']),
      extra: this.pick(SHARED),
      kept: SHARED.filter(() => this.random() < 0.4),
      isAtomic: this.random() < 0.5,
      cancelDelay: this.random() * 40,
    };
  }

  private async deploy(helm: Helm, operation: Operation, draw: Draw): Promise<Result> {
    const { release } = draw;
    const names = this.sharedNamesAfter(operation, draw);
    this.wanted.set(release, names);
    const chart = [`own-${release}-${this.serial++ % 2}`, ...names].map((name) => ({
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { name },
      data: { same: 'everywhere' },
    }));
    const flags = deployFlags(operation, draw);
    const running =
      operation === 'install'
        ? helm.install(release, chart, ...flags)
        : helm.upgrade(release, chart, '--history-max=5', ...flags);
    if (operation === 'cancel') await cancelInFlight(helm, running.child, draw);
    return running;
  }

  private sharedNamesAfter(operation: Operation, { release, extra, kept }: Draw): string[] {
    if (operation === 'install') return [extra];
    const current = this.wanted.get(release) ?? [];
    if (operation === 'adopt') return [...new Set([...current, extra])];
    return current.filter((name) => kept.includes(name));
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
