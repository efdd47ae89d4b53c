/**
 * A real volume with a file in it. With no kubelet, the controller manager still binds a `hostPath`
 * volume, and under the policy `Delete` it removes the folder.
 */
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Claim, Volume } from '../src/model/grace';
import type { ControlPlane } from './control-plane';
import { until } from './processes';

export class Disk {
  readonly path: string;
  private readonly folder: string;

  /** Its storage class has its own name, so that a claim of that class gets this disk. */
  constructor(
    private readonly controlPlane: ControlPlane,
    readonly name: string,
    private readonly storageClassName = name,
  ) {
    this.path = `/api/v1/persistentvolumes/${name}`;
    this.folder = join(controlPlane.disks, name);
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    writeFileSync(join(this.folder, 'rows'), '1000');
  }

  get hasFile(): boolean {
    return existsSync(join(this.folder, 'rows'));
  }

  manifest(): object {
    const spec = {
      storageClassName: this.storageClassName,
      capacity: { storage: '2Gi' },
      accessModes: ['ReadWriteOnce'],
      persistentVolumeReclaimPolicy: 'Delete',
      hostPath: { path: this.folder },
    };
    return { apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name: this.name }, spec };
  }

  claim(name = 'data', metadata = {}): object {
    const spec = {
      storageClassName: this.storageClassName,
      accessModes: ['ReadWriteOnce'],
      resources: { requests: { storage: '1Gi' } },
    };
    return {
      apiVersion: 'v1',
      kind: 'PersistentVolumeClaim',
      metadata: { name, ...metadata },
      spec,
    };
  }

  async create(): Promise<this> {
    await this.controlPlane.must('POST', '/api/v1/persistentvolumes', this.manifest());
    await this.untilPhase('Available');
    return this;
  }

  async read(): Promise<Volume | undefined> {
    const { status, body } = await this.controlPlane.call<Volume>('GET', this.path);
    return status === 404 ? undefined : body;
  }

  async untilPhase(phase: string): Promise<void> {
    const hasPhase = async (): Promise<boolean> => (await this.read())?.status?.phase === phase;
    await until(`${this.name} to be ${phase}`, hasPhase);
  }

  async untilBound(): Promise<void> {
    await this.untilPhase('Bound');
    const { namespace, name } = (await this.read())?.spec?.claimRef ?? {};
    const path = `/api/v1/namespaces/${namespace}/persistentvolumeclaims/${name}`;
    await until(`the claim of ${this.name} to be bound`, async () => {
      const { status } = await this.controlPlane.must<Claim>('GET', path);
      return status?.phase === 'Bound';
    });
  }

  async untilWiped(timeout = 60_000): Promise<void> {
    await until(`${this.name} to go`, async () => !this.hasFile && !(await this.read()), timeout);
  }

  /** After its claim's delete, this waits until the file has gone, or is retained. */
  async fate(): Promise<'wiped' | 'retained'> {
    const settled = async (): Promise<'wiped' | 'retained' | undefined> => {
      const { spec, status } = (await this.read()) ?? {};
      if (!this.hasFile) return 'wiped';
      const isRetained = spec?.persistentVolumeReclaimPolicy === 'Retain';
      return isRetained && status?.phase === 'Released' ? 'retained' : undefined;
    };
    return until(`the fate of ${this.name}`, settled, 60_000);
  }
}
