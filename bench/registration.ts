/**
 * Registers the guard's own hooks for each server, so that only the server differs. Each answerer
 * has the namespace of its own name, so they can take turns with no wait for the API server.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import type { ControlPlane } from '../sandbox/control-plane';
import { freePorts, until } from '../sandbox/processes';
import {
  BOTH_WEBHOOK_KINDS,
  webhookCollection,
  type WebhookConfiguration,
  webhookPath,
} from '../src/kube/webhook-configuration';
import { type Server, startBare, startDev } from './servers';

/**
 * `empty` does nothing, and `none` is no webhook at all. `patcher` only sends a fixed patch, or
 * patches the volume of a deleted claim.
 */
const ANSWERERS = ['guard', 'empty', 'patcher', 'none'] as const;
export type Answerer = (typeof ANSWERERS)[number];

export const configMapsOf = (answerer: Answerer): string =>
  `/api/v1/namespaces/${answerer}/configmaps`;

function onlyFor(answerer: Answerer): object {
  return { namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': answerer } } };
}

async function divideHooks(plane: ControlPlane, bare: Server): Promise<void> {
  const caBundle = Buffer.from(plane.authority.cert).toString('base64');
  for (const kind of BOTH_WEBHOOK_KINDS) {
    const { webhooks = [] } = await plane.must<WebhookConfiguration>('GET', webhookPath(kind));
    await plane.must('PATCH', webhookPath(kind), {
      webhooks: webhooks.map((hook) => ({ ...hook, ...onlyFor('guard') })),
    });
    for (const name of ['empty', 'patcher'] as const) {
      await plane.must('POST', webhookCollection(kind), {
        metadata: { name },
        webhooks: webhooks.map((hook) => {
          const isRetainer = name === 'patcher' && hook.name.startsWith('grace.');
          const url = `${bare.url}/${isRetainer ? 'retainer' : name}`;
          return { ...hook, ...onlyFor(name), clientConfig: { url, caBundle } };
        }),
      });
    }
  }
  // The API server takes the change in a moment later.
  await sleep(2000);
}

export class Registration {
  private constructor(
    readonly guard: Server,
    private readonly bare: Server,
  ) {}

  static async start(plane: ControlPlane, bundle?: string): Promise<Registration> {
    for (const name of ANSWERERS) {
      await plane.must('POST', '/api/v1/namespaces', { metadata: { name } });
    }
    const [healthPort = 0] = await freePorts(1);
    const guard = await startDev(plane, healthPort, bundle);
    const bare = await startBare(plane);
    await divideHooks(plane, bare);
    return new Registration(guard, bare);
  }

  /** What the guard still has to store must not slow the next contender down. */
  async awaitQuiet(): Promise<void> {
    const isQuiet = async (): Promise<boolean> =>
      (await this.guard.scrape()).includes('\nrelease_guard_audit_backlog 0\n');
    await until('the guard to store its decisions', isQuiet);
  }

  async stop(): Promise<void> {
    await Promise.all([this.guard.stop(), this.bare.stop()]);
  }
}
