import type { ControlPlane } from '../control-plane';
import { Helm } from '../helm';
import { errorIn } from '../helm-output';
import type { Run } from '../processes';
import type { Draw } from './draw';
import { type Command, nameOf, type StoredObject } from './facts';

export interface StoredRevision {
  version: number;
  status: string;
}

export interface Invocation extends Pick<Draw, 'major' | 'user'> {
  operation: string;
  verb: string;
  chart?: object[];
  args: string[];
  /** Runs while Helm does. */
  alongside?: (running: Run) => Promise<void>;
}

/** One release of a soak. It notes everything that is done to it in `commands`. */
export class Release {
  private readonly name: string;
  private readonly driver: string;
  private readonly collection: string;

  constructor(
    private readonly controlPlane: ControlPlane,
    private readonly namespace: string,
    readonly id: string,
    private readonly commands: Command[],
  ) {
    this.name = nameOf(id);
    this.driver = id.slice(0, id.indexOf('/'));
    this.collection = `/api/v1/namespaces/${namespace}/${this.driver}s`;
  }

  /** The oldest comes first. */
  async revisions(): Promise<StoredRevision[]> {
    const { items } = await this.controlPlane.must<{ items: StoredObject[] }>(
      'GET',
      `${this.collection}?labelSelector=owner=helm,name=${this.name}`,
    );
    return items
      .map(({ metadata: { labels } }) => ({
        version: Number(labels?.version),
        status: labels?.status ?? '',
      }))
      .sort((left, right) => left.version - right.version);
  }

  async status(): Promise<string | undefined> {
    return (await this.revisions()).at(-1)?.status;
  }

  async run(invocation: Invocation): Promise<Command> {
    const { operation, major, user, verb, chart, args, alongside } = invocation;
    const helm = new Helm(this.controlPlane, major, this.namespace, {
      env: { HELM_DRIVER: this.driver },
    });
    const startedAt = Date.now();
    const running = helm.run(
      verb,
      this.name,
      ...(chart ? [helm.chart(chart)] : []),
      ...args,
      // A hook that waits holds its release for this long.
      '--timeout=1s',
      `--kube-as-user=${user}`,
      '--kube-as-group=system:masters',
      // This group names the release in the audit log. The guard pays it no attention.
      `--kube-as-group=release:${this.id}`,
    );
    await alongside?.(running);
    const { code, stderr } = await running;
    const command = {
      release: this.id,
      operation,
      text: `helm${major} ${verb} ${this.name} ${args.join(' ')} (${operation}, as ${user})`,
      startedAt,
      endedAt: Date.now(),
      error: code === 0 ? undefined : errorIn(stderr),
      status: await this.status(),
    };
    this.commands.push(command);
    return command;
  }

  /** Deletes records by hand, as people do to free a release. */
  async forget(which: Draw['forgotten']): Promise<void> {
    const startedAt = Date.now();
    const all = (await this.revisions()).map(({ version }) => version);
    const versions = { all, latest: all.slice(-1), older: all.slice(0, -1) }[which];
    for (const version of versions) {
      const record = `sh.helm.release.v1.${this.name}.v${version}`;
      await this.controlPlane.call('DELETE', `${this.collection}/${record}`);
    }
    this.commands.push({
      release: this.id,
      operation: 'forget',
      text: `delete the records of revisions [${versions.join(', ')}] by hand`,
      deletesLatestRecord: which !== 'older',
      startedAt,
      endedAt: Date.now(),
    });
  }
}
