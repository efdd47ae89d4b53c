/**
 * Deletes claims in random ways beside the other workers, and watches the files in their volumes.
 * A file must outlast its claim by the grace, must stay once it is recovered or kept, and must
 * otherwise go. This shares no code with the guard.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import type { ControlPlane } from '../control-plane';
import { Disk } from '../disk';
import { BUNDLE } from '../guard-process';
import { Helm } from '../helm';
import { run, succeeded } from '../processes';
import { Dice } from './draw';

const GRACE = 10_000;
export const SOAK_POLICY = { grace: { min: '10s', max: '10s' } };
const LONGEST_WAIT = 60_000;
const WAYS = ['upgrade', 'uninstall', 'by hand', 'owner', 'namespace'] as const;
const SEQUELS = ['expire', 'expire', 'recover', 'keep', 'purge'] as const;

export interface ClaimVerdict {
  claims: number;
  /** Files that went while they had to stay, and files that stayed for good when they had to go. */
  freedEarly: string[];
  leaked: string[];
}

interface Life {
  disk: Disk;
  story: string;
  /** Until when the file must stay. If that is finite, it must go soon after. */
  safeUntil: number;
  goneAt?: number;
}

export class ClaimWorker {
  private readonly dice: Dice;
  private readonly lives: Life[] = [];
  private readonly watcher = setInterval(() => this.look(), 100);

  constructor(
    private readonly controlPlane: ControlPlane,
    private readonly prefix: string,
    seed: number,
  ) {
    this.dice = new Dice(seed);
  }

  async step(): Promise<void> {
    const namespace = `${this.prefix}-claims-${this.lives.length}`;
    const [way, sequel] = [this.dice.pick(WAYS), this.dice.pick(SEQUELS)];
    const helm = new Helm(this.controlPlane, this.dice.pick([3, 4] as const), namespace);
    const disk = await new Disk(this.controlPlane, namespace).create();
    const life = { disk, story: `${namespace}: ${way}, ${sequel}`, safeUntil: Infinity };
    this.lives.push(life);
    await this.makeNamespace(namespace);
    await this.makeClaim(helm, disk, way);
    await disk.untilBound();

    const deletedAt = Date.now();
    if (!(await this.deleteClaim(helm, way))) return;
    life.safeUntil = deletedAt + GRACE;
    if ((await disk.fate()) === 'wiped' || sequel === 'expire') return;
    if (sequel === 'purge') life.safeUntil = Date.now();
    if (sequel === 'recover' && way === 'namespace') await this.makeNamespace(namespace);
    const args = sequel === 'recover' ? ['recover', 'pvc/data'] : ['volumes', sequel, disk.name];
    const env = this.controlPlane.environment();
    const { code } = await run(process.execPath, [BUNDLE, ...args, '-n', namespace], { env });
    // On a busy machine, the grace may end first. The command must then say so.
    if (code === 0 && sequel !== 'purge') life.safeUntil = Infinity;
  }

  async finish(): Promise<ClaimVerdict> {
    const mortal = this.lives.filter(({ safeUntil }) => safeUntil < Infinity);
    const deadline = Date.now() + LONGEST_WAIT;
    // A wrong expiry of what was recovered or kept would come within one more grace.
    await sleep(GRACE);
    while (mortal.some(({ goneAt }) => !goneAt) && Date.now() < deadline) await sleep(200);
    clearInterval(this.watcher);
    const storiesOf = (lives: Life[]): string[] => lives.map(({ story }) => story);
    return {
      claims: this.lives.length,
      freedEarly: storiesOf(this.lives.filter((one) => (one.goneAt ?? Infinity) < one.safeUntil)),
      leaked: storiesOf(mortal.filter(({ goneAt }) => !goneAt)),
    };
  }

  private look(): void {
    for (const life of this.lives) if (!life.goneAt && !life.disk.hasFile) life.goneAt = Date.now();
  }

  /** One of that name may still be terminating. */
  private async makeNamespace(name: string): Promise<void> {
    const body = { metadata: { name } };
    while ((await this.controlPlane.call('POST', '/api/v1/namespaces', body)).status === 409) {
      await sleep(200);
    }
  }

  private async makeClaim(helm: Helm, disk: Disk, way: (typeof WAYS)[number]): Promise<void> {
    if (way !== 'owner') return void (await succeeded(helm.install('db', [disk.claim()])));
    const inside = `/api/v1/namespaces/${helm.namespace}`;
    const body = { metadata: { name: 'owner' } };
    const { uid } = (await this.controlPlane.must('POST', `${inside}/configmaps`, body)).metadata;
    const ownerReferences = [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'owner', uid }];
    const claim = disk.claim('data', { ownerReferences });
    await this.controlPlane.must('POST', `${inside}/persistentvolumeclaims`, claim);
  }

  /** Returns whether the delete is meant. An upgrade's is an accident, so its file must stay. */
  private async deleteClaim(helm: Helm, way: (typeof WAYS)[number]): Promise<boolean> {
    if (way === 'upgrade') {
      await helm.upgrade('db', []);
      return false;
    }
    const paths = {
      'by hand': '/persistentvolumeclaims/data',
      owner: '/configmaps/owner',
      namespace: '',
    };
    if (way === 'uninstall') await succeeded(helm.uninstall('db'));
    else
      await this.controlPlane.must('DELETE', `/api/v1/namespaces/${helm.namespace}${paths[way]}`);
    return true;
  }
}
