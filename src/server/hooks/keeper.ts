/**
 * Keeps the live hooks: makes them, arms them once a call has come through, and replaces their
 * secrets. The configurations are the truth, so replicas need no other agreement.
 */
import { hostname } from 'node:os';
import { type Api, hasStatus } from '../../kube/api';
import { watchChanges } from '../../kube/list-watch';
import {
  declaredHooks,
  hasHooks,
  isArmed,
  secretOf,
  wantsLiveHooks,
  withLiveHooks,
} from '../../kube/live-hooks';
import { ignoring, listAll, mergePatch, resourcePath } from '../../kube/requests';
import {
  BOTH_WEBHOOK_KINDS,
  type Webhook,
  webhookCollection,
  type WebhookConfiguration,
  type WebhookKind,
  webhookPath,
} from '../../kube/webhook-configuration';
import { BARRIER_NAME, GUARD, GUARD_NAMESPACE, OWN_LABEL } from '../../model/names';
import type { KubeObject } from '../../model/objects';
import type { Log } from '../../util/log';
import { sharedRuns } from '../../util/parallel';
import { MINUTE, SECOND, sleep } from '../../util/time';
import { ReconcileLoop } from '../reconcile-loop';
import { newSecret, Secrets } from './secrets';

/** A secret shows in the error of a call that failed, so none is used for long. */
const SECRET_LIFETIME = 5 * MINUTE;
const USUAL_PAUSE = 30 * SECOND;
const PAUSE_UNTIL_ARMED = SECOND / 2;
const READ_TIMEOUT = 2 * SECOND;
/** Anyone can send a wrong secret, so that may cause only so many reads. */
const TIME_BETWEEN_READS = 200;

type Configurations = Map<WebhookKind, WebhookConfiguration>;

export interface HookKeeperParts {
  api: Api;
  namespace: string;
  registeredOnly: boolean;
  isReady(): boolean;
  log: Log;
}

type Pod = KubeObject & { status?: { phase?: string } };

function mayAnswer({ metadata: { name, deletionTimestamp }, status }: Pod): boolean {
  // The kubelet reports this replica's own Pod as running only a moment after it has started.
  if (name === hostname()) return true;
  // A Pod's deletionTimestamp is the end of its grace period. On a dead node it stays past that.
  const isOver = Date.parse(deletionTimestamp ?? '') <= Date.now();
  return status?.phase === 'Running' && !isOver;
}

/** Whether Pods of two revisions may be answering. The other one may know no secret paths. */
async function isRollingOut(api: Api, namespace: string): Promise<boolean> {
  const query = { labelSelector: `${OWN_LABEL}=${GUARD}` };
  const pods = await listAll<Pod>(api, resourcePath('v1', 'pods', namespace), { query });
  const answering = pods.filter(mayAnswer);
  return new Set(answering.map(({ metadata }) => metadata.labels?.['pod-template-hash'])).size > 1;
}

export class HookKeeper {
  private readonly secrets: Secrets;
  private readonly loop: ReconcileLoop;
  /** When this replica first saw each configuration's secret. */
  private readonly seen = new Map<WebhookKind, { secret: string; at: number }>();
  /** The secret of the hooks that wait for a call to come through. */
  private unproven: string | undefined;
  private proven: string | undefined;
  private readAt = 0;
  private hasStarted = false;
  private onStarted = (): void => undefined;

  constructor(private readonly parts: HookKeeperParts) {
    this.secrets = new Secrets(parts.registeredOnly);
    this.loop = new ReconcileLoop(() => this.reconcile(), parts.log, 'could not keep the hooks');
  }

  /** Resolves once the secrets are known. The work goes on in the background. */
  start(stopping: AbortSignal): Promise<void> {
    const { api, log, registeredOnly } = this.parts;
    // Without the chart, the guard's role may not allow a watch.
    for (const kind of registeredOnly ? BOTH_WEBHOOK_KINDS : []) {
      void watchChanges(api, webhookCollection(kind), GUARD, () => this.wake(), log, stopping);
    }
    return new Promise((resolve) => {
      this.onStarted = resolve;
      void this.loop.run(stopping);
    });
  }

  wake(): void {
    this.loop.wake();
  }

  /** Whether a call with this secret is known to be the API server's. */
  accepts(secret: string): boolean {
    if (!this.secrets.accepts(secret, performance.now())) return false;
    if (secret === this.unproven && secret !== this.proven) {
      this.proven = secret;
      this.wake();
    }
    return true;
  }

  /** The API server may have heard of a new secret before this replica. */
  async acceptsOnRereading(secret: string): Promise<boolean> {
    await this.reread(undefined).catch(() => undefined);
    return this.accepts(secret);
  }

  private readonly reread = sharedRuns(async () => {
    await sleep(Math.max(0, this.readAt + TIME_BETWEEN_READS - performance.now()));
    this.readAt = performance.now();
    await this.read(undefined);
  });

  /** One at a time, so that an older answer never follows a newer one. */
  private readonly read = sharedRuns(async (): Promise<Configurations> => {
    const { api, registeredOnly } = this.parts;
    const absent = registeredOnly ? [404] : [403, 404];
    const configurations: Configurations = new Map();
    const readOne = async (kind: WebhookKind): Promise<void> => {
      const reading = api.call('GET', webhookPath(kind), { timeout: READ_TIMEOUT });
      const configuration = await ignoring(absent, reading);
      if (configuration) configurations.set(kind, configuration);
    };
    await Promise.all(BOTH_WEBHOOK_KINDS.map(readOne));
    this.secrets.learn([...configurations.values()], performance.now());
    return configurations;
  });

  private async reconcile(): Promise<number> {
    const configurations = await this.read(undefined);
    const own = [...configurations].filter(
      ([, { metadata }]) => metadata.annotations?.[GUARD_NAMESPACE] === this.parts.namespace,
    );
    let hasWritten = false;
    try {
      for (const [kind, configuration] of own) {
        if (await this.settle(kind, configuration)) hasWritten = true;
      }
    } catch (error) {
      // The hooks that are there still work, so a replica that cannot write them serves them.
      if (!hasStatus(error, 409)) this.markStarted();
      throw error;
    }
    if (hasWritten) return 0;
    this.markStarted();
    const waiting = own.find(([, configuration]) => !isArmed(configuration));
    this.unproven = waiting && secretOf(waiting[1]);
    if (this.unproven && this.parts.isReady()) void this.probe();
    return waiting ? PAUSE_UNTIL_ARMED : USUAL_PAUSE;
  }

  private markStarted(): void {
    if (this.hasStarted) return;
    this.hasStarted = true;
    this.secrets.forgetPlain();
    this.onStarted();
  }

  /** Returns whether it had to write. */
  private async settle(kind: WebhookKind, configuration: WebhookConfiguration): Promise<boolean> {
    const webhooks = await this.wantedHooks(kind, configuration);
    if (hasHooks(configuration, webhooks)) return false;
    const metadata = { resourceVersion: configuration.metadata.resourceVersion };
    const patch = { metadata, webhooks };
    const written = await mergePatch(this.parts.api, webhookPath(kind), patch);
    // A platform may undo a part of the write. Writing again at once would never end.
    if (written.metadata.resourceVersion === metadata.resourceVersion) return false;
    this.ageOf(kind, secretOf(written) ?? '');
    const failsClosed = webhooks.some((hook) => hook.failurePolicy === 'Fail');
    const wasUnarmed = !isArmed(configuration);
    this.parts.log[wasUnarmed ? 'info' : 'debug']({ kind, failsClosed }, 'wrote the live hooks');
    return true;
  }

  private async wantedHooks(
    kind: WebhookKind,
    configuration: WebhookConfiguration,
  ): Promise<Webhook[]> {
    const { api, namespace } = this.parts;
    if (!wantsLiveHooks(configuration)) return declaredHooks(configuration);
    const secret = secretOf(configuration);
    if (!secret) {
      if (await isRollingOut(api, namespace)) return declaredHooks(configuration);
      return withLiveHooks(configuration, newSecret(), false);
    }
    // A replica that starts may be ending an outage, in which every failed call showed the secret.
    const isSpent = !this.seen.has(kind) || this.ageOf(kind, secret) > SECRET_LIFETIME;
    const shouldArm = isArmed(configuration) || secret === this.proven;
    return withLiveHooks(configuration, isSpent ? newSecret() : secret, shouldArm);
  }

  private ageOf(kind: WebhookKind, secret: string): number {
    const now = performance.now();
    const seen = this.seen.get(kind);
    if (seen?.secret === secret) return now - seen.at;
    this.seen.set(kind, { secret, at: now });
    return 0;
  }

  /** Makes the API server call a replica. If a policy refuses this, any real call serves too. */
  private async probe(): Promise<void> {
    const path = resourcePath('v1', 'configmaps', this.parts.namespace, BARRIER_NAME);
    const options = { query: { dryRun: 'All' }, timeout: READ_TIMEOUT };
    await mergePatch(this.parts.api, path, {}, options).catch(() => undefined);
  }
}
