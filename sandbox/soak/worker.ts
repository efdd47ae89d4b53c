import { setTimeout as sleep } from 'node:timers/promises';
import type { ControlPlane } from '../control-plane';
import { hasEnded, type Run } from '../processes';
import { BROKEN, configMap, hookObject, type Shared, sharedObjects } from './charts';
import { Dice, type Draw, type Operation, SHARED_USER } from './draw';
import { type Command, isInFlight } from './facts';
import { Release } from './release';

/** Helm can neither upgrade nor uninstall a release that lists an instance of a deleted CRD. */
const LOST_KIND = /no matches for kind|unable to build kubernetes objects/;

/** Replaces an operation that Helm would turn down with one that a person would try next. */
function operationFor(status: string | undefined, { operation }: Draw): Operation {
  if (status === undefined) return operation === 'break' ? 'break' : 'adopt';
  if (status === 'uninstalled') return operation === 'adopt' ? 'adopt' : 'rollback';
  if (!isInFlight(status) || operation === 'forget') return operation;
  return operation === 'adopt' || operation === 'rollback' ? 'rollback' : 'uninstall';
}

async function interfere(release: Release, { child }: Run, draw: Draw): Promise<void> {
  if (draw.operation !== 'cancel' && draw.operation !== 'meddle') return;
  while (!hasEnded(child) && !isInFlight(await release.status())) await sleep(10);
  await sleep(draw.delay);
  if (draw.operation === 'cancel') child.kill('SIGINT');
  else await release.forget(draw.forgotten);
}

/** Runs one operation after another on releases of its own, over objects that all workers share. */
export class Worker {
  private readonly dice: Dice;
  private readonly shared: Shared[];
  /** The shared objects in each release's latest chart. */
  private readonly wanted = new Map<string, Shared[]>();
  private serial = 0;

  constructor(
    private readonly controlPlane: ControlPlane,
    private readonly namespace: string,
    private readonly releases: string[],
    seed: number,
    private readonly commands: Command[],
  ) {
    this.dice = new Dice(seed);
    this.shared = sharedObjects(namespace);
  }

  async step(): Promise<void> {
    const draw = this.dice.draw(this.releases, this.shared);
    const release = this.release(draw.release);
    const status = await release.status();
    if (status === undefined) this.wanted.delete(release.id);
    const operation = operationFor(status, draw);
    if (operation === 'forget') return release.forget(draw.forgotten);

    // Only a release that a hook has stopped gives anyone a reason for `--no-hooks`.
    const skipsHooks = draw.skipsHooks && isInFlight(status);
    const { error = '' } = await this.perform(release, { ...draw, operation, skipsHooks });
    if (LOST_KIND.test(error) && operation === 'uninstall') await release.forget('all');
  }

  async uninstallAll(): Promise<void> {
    for (const id of this.releases) {
      const release = this.release(id);
      if ((await release.status()) === undefined) continue;
      const { error } = await release.run({
        operation: 'uninstall',
        major: 4,
        user: SHARED_USER,
        verb: 'uninstall',
        args: ['--no-hooks'],
      });
      if (error) await release.forget('all');
    }
  }

  private release(id: string): Release {
    return new Release(this.controlPlane, this.namespace, id, this.commands);
  }

  private async perform(release: Release, draw: Draw): Promise<Command> {
    const args = draw.skipsHooks ? ['--no-hooks'] : [];
    if (draw.operation === 'uninstall') {
      if (draw.keepsHistory) args.push('--keep-history');
      return release.run({ ...draw, verb: 'uninstall', args });
    }
    args.push(`--history-max=${draw.historyMax}`);
    if (draw.operation === 'rollback') {
      const revisions = await release.revisions();
      const target = revisions[Math.floor(draw.target * revisions.length)];
      return release.run({ ...draw, verb: 'rollback', args: [String(target?.version), ...args] });
    }
    args.push('--install', '--take-ownership');
    if (draw.major === 4) args.push('--server-side=false');
    if (draw.operation !== 'adopt') args.push(...draw.failureFlags);
    return release.run({
      ...draw,
      verb: 'upgrade',
      chart: await this.nextChart(draw),
      args,
      alongside: (running) => interfere(release, running, draw),
    });
  }

  private async nextChart({ release, operation, added, kept, hook }: Draw): Promise<object[]> {
    let wanted = this.wanted.get(release) ?? [];
    if (operation !== 'adopt') wanted = wanted.filter((object) => kept.includes(object));
    if (operation === 'adopt' || operation === 'break') wanted = [...wanted, ...added];
    wanted = await this.deployable([...new Set(wanted)]);
    this.wanted.set(release, wanted);

    // Each chart has a new object that no one shares. A guard that keeps too much piles them up.
    const prefix = release.replace('/', '-');
    const own = configMap(this.namespace, `own-${prefix}-${this.serial++}`);
    const chart = [own, ...wanted.map((object) => object.manifest)];
    if (operation === 'break') chart.push(BROKEN);
    if (hook) chart.push(hookObject(prefix, hook));
    return chart;
  }

  /** Leaves out what is inside a Namespace or CRD that is missing or terminating. */
  private async deployable(objects: Shared[]): Promise<Shared[]> {
    const deployable: Shared[] = [];
    for (const object of objects) {
      const path = object.container?.path;
      if (!path || (await this.isLive(path))) deployable.push(object);
    }
    return deployable;
  }

  private async isLive(path: string): Promise<boolean> {
    const { status, body } = await this.controlPlane.call('GET', path);
    return status === 200 && !body.metadata.deletionTimestamp;
  }
}
