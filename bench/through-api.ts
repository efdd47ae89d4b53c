/** What the guard adds to a request through a real API server, whose etcd waits for the disk. */
import { setTimeout as sleep } from 'node:timers/promises';
import { ControlPlane } from '../sandbox/control-plane';
import { Helm } from '../sandbox/helm';
import { freePorts, succeeded } from '../sandbox/processes';
import {
  BOTH_WEBHOOK_KINDS,
  webhookCollection,
  type WebhookConfiguration,
  webhookPath,
} from '../src/kube/webhook-configuration';
import { document, marks, storeRecord } from './fixtures';
import { check, interleave, median, reportRatio, timed } from './results';
import { startBare, startDev } from './servers';

const ROUNDS = 7;
const REQUESTS = 300;
const CONFIG_MAPS = '/api/v1/namespaces/default/configmaps';
const FINALIZERS = ['backup.example.com/snapshot'];

type Arm = (isGuarded: boolean) => Promise<number>;

async function medianLatency(send: (index: number) => Promise<unknown>): Promise<number> {
  const times: number[] = [];
  for (let index = 0; index < REQUESTS; index++) times.push(await timed(() => send(index)));
  return median(times);
}

function arms(
  controlPlane: ControlPlane,
  healthPort: number,
): Record<'update' | 'restore' | 'prune' | 'direct' | 'helm3' | 'helm4', Arm> {
  let serial = 0;
  const calls = async (): Promise<string> =>
    (await (await fetch(`http://127.0.0.1:${healthPort}/metrics`)).text())
      .match(/^release_guard_request_duration_seconds_count.*/gm)
      ?.join() ?? '';
  const data = (): object => ({ serial: String(++serial), text: 'x'.repeat(1500) });
  const create = (name: string, release: string, finalizers?: string[]): Promise<unknown> =>
    controlPlane.must('POST', `${CONFIG_MAPS}?fieldManager=creator`, {
      metadata: { name, finalizers, ...marks(release, 'default') },
      data: data(),
    });

  const deletes =
    (status: string): Arm =>
    async (isGuarded) => {
      const release = `release-${++serial}`;
      const names = Array.from({ length: REQUESTS }, (_, index) => `${release}-${index}`);
      await storeRecord(controlPlane, 'default', release, 1, status, names.map(document).join(''));
      for (const name of names) await create(name, release);
      return medianLatency(async (index) => {
        const answer = await controlPlane.call('DELETE', `${CONFIG_MAPS}/${names[index]}`);
        check(
          answer.status === 200 &&
            answer.warnings.length > 0 === (isGuarded && status === 'deployed'),
          'a delete',
        );
      });
    };

  const upgrade = (major: 3 | 4): Arm => {
    const helm = new Helm(controlPlane, major, 'default');
    const chart = (size: number): string =>
      helm.chart(
        Array.from({ length: size }, (_, index) => ({
          apiVersion: 'v1',
          kind: 'ConfigMap',
          metadata: { name: `helm${major}-${index}` },
          data: data(),
        })),
      );
    return async () => {
      await succeeded(helm.run('upgrade', '--install', `helm${major}`, chart(100)));
      const smaller = chart(80);
      const time = await timed(() => succeeded(helm.run('upgrade', `helm${major}`, smaller)));
      check(
        (await controlPlane.call('GET', `${CONFIG_MAPS}/helm${major}-99`)).status === 404,
        'Helm did not prune',
      );
      return time;
    };
  };

  return {
    async update() {
      const name = `update-${++serial}`;
      await create(name, 'app', FINALIZERS);
      const before = await calls();
      const latency = await medianLatency(() =>
        controlPlane.must('PATCH', `${CONFIG_MAPS}/${name}`, { data: data() }),
      );
      check((await calls()) === before, 'an update that loses nothing reached the guard');
      return latency;
    },
    async restore(isGuarded) {
      const name = `restore-${++serial}`;
      await create(name, 'app', FINALIZERS);
      return medianLatency(async () => {
        const { metadata } = await controlPlane.must('PUT', `${CONFIG_MAPS}/${name}`, {
          metadata: { name, ...marks('app', 'default') },
          data: data(),
        });
        check(Boolean(metadata.finalizers) === isGuarded, 'a rebuild');
      });
    },
    prune: deletes('uninstalling'),
    direct: deletes('deployed'),
    helm3: upgrade(3),
    helm4: upgrade(4),
  };
}

export async function throughApi(): Promise<void> {
  const controlPlane = await ControlPlane.start({ durable: true });
  const [healthPort = 0] = await freePorts(1);
  const [guard, bare] = [await startDev(controlPlane, healthPort), await startBare(controlPlane)];
  const configurations = await Promise.all(
    BOTH_WEBHOOK_KINDS.map((kind) =>
      controlPlane.must<WebhookConfiguration>('GET', webhookPath(kind)),
    ),
  );
  const work = arms(controlPlane, healthPort);
  const everything = ['update', 'prune', 'helm3', 'helm4', 'restore', 'direct'] as const;
  const round =
    (server: 'guard' | 'empty' | 'none', names: readonly (keyof typeof work)[]) =>
    async (): Promise<Record<string, number>> => {
      const clientConfig = {
        url: bare.url,
        caBundle: Buffer.from(controlPlane.authority.cert).toString('base64'),
      };
      for (const [index, kind] of BOTH_WEBHOOK_KINDS.entries()) {
        const webhooks = configurations[index]?.webhooks?.map((hook) =>
          server === 'empty' ? { ...hook, clientConfig } : hook,
        );
        await controlPlane.call('DELETE', webhookPath(kind));
        if (server !== 'none')
          await controlPlane.must('POST', webhookCollection(kind), {
            metadata: { name: 'release-guard' },
            webhooks,
          });
      }
      // Also lets the guard finish storing the last round's records.
      await sleep(2000);
      const times: Record<string, number> = {};
      for (const name of names) times[name] = await work[name](server === 'guard');
      return times;
    };
  const rounds = await interleave(ROUNDS, {
    guard: round('guard', everything),
    none: round('none', everything),
    empty: round('empty', ['prune']),
  });
  const compare = (
    name: string,
    what: string,
    atMost?: number,
    server: 'guard' | 'empty' = 'guard',
  ): void => {
    const [ours, theirs] = [
      rounds[server].map((times) => times[name] ?? NaN),
      rounds.none.map((times) => times[name] ?? NaN),
    ];
    reportRatio(
      `${what}, against no webhook`,
      ours,
      theirs,
      'ms',
      atMost === undefined ? undefined : { atMost },
    );
  };
  compare('update', 'an UPDATE that loses nothing (never reached the guard)', 1.15);
  compare('prune', "a guarded request: an owner's prune", 1.5);
  compare('prune', 'the same sent to a webhook that does nothing', undefined, 'empty');
  compare('restore', 'a guarded request: a restore', 1.5);
  compare('direct', 'a guarded request: a direct delete, with its barrier and record', 1.5);
  compare('helm3', 'Helm 3 upgrade of 100 objects that prunes 20', 1.2);
  compare('helm4', 'Helm 4 upgrade of 100 objects that prunes 20', 1.2);
  await Promise.all([guard.stop(), bare.stop(), controlPlane.stop()]);
}
