/** The guard's own CA. The Secret is the truth: replicas race to write it, and whoever loses reads the winner's. */
import { messageOf } from '../../util/errors';
import type { Log } from '../../util/log';
import { GUARD, OWN_LABELS, TLS_SECRET_NAME } from '../../model/names';
import type { KubeObject } from '../../model/objects';
import { backoff, MINUTE, sleep } from '../../util/time';
import { type Api, hasStatus } from '../../kube/api';
import { watchChanges } from '../../kube/changes';
import { apply, getIfExists, mergePatch, resourcePath } from '../../kube/requests';
import {
  BOTH_WEBHOOK_KINDS,
  webhookCollection,
  type WebhookConfiguration,
  type WebhookKind,
  webhookPath,
} from '../../kube/webhook-configuration';
import type { KeyPair } from './certificates';
import { type Material, readMaterial, rotate, type Schedule, writeMaterial } from './rotation';
import type { CertificateSource } from './source';

class CertificateKeeper {
  private material: Material | undefined;
  private trusted: { bundle: string; since: number } | undefined;

  constructor(
    private readonly api: Api,
    private readonly namespace: string,
    private readonly schedule: Schedule,
    private readonly use: (pair: KeyPair) => void,
    private readonly log: Log,
  ) {}

  async reconcile(): Promise<void> {
    // Read before the Secret and written only if unchanged, so that a slow replica cannot publish an older bundle.
    const configurations = await Promise.all(
      BOTH_WEBHOOK_KINDS.map((kind) =>
        getIfExists<WebhookConfiguration>(this.api, webhookPath(kind)),
      ),
    );
    const material = await this.settleSecret();
    if (material.serving.cert !== this.material?.serving.cert) this.use(material.serving);
    this.material = material;
    const bundle = material.bundle.join('');
    for (const [index, kind] of BOTH_WEBHOOK_KINDS.entries())
      await this.publish(kind, configurations[index], bundle);
    if (this.trusted?.bundle !== bundle) this.trusted = { bundle, since: Date.now() };
  }

  private async settleSecret(): Promise<Material> {
    const path = resourcePath('v1', 'secrets', this.namespace, TLS_SECRET_NAME);
    const secret: KubeObject =
      (await getIfExists(this.api, path)) ??
      (await apply(this.api, path, {
        apiVersion: 'v1',
        kind: 'Secret',
        metadata: { name: TLS_SECRET_NAME, labels: OWN_LABELS },
      }));
    const stored = readMaterial(secret.data);
    // If a forced upgrade or a sync emptied the Secret, what is already trusted goes back in.
    const current = stored ?? this.material;
    const trustedSince =
      this.trusted && this.trusted.bundle === current?.bundle.join('')
        ? this.trusted.since
        : undefined;
    const material = await rotate(current, this.schedule, Date.now(), trustedSince);
    if (material !== stored) {
      await mergePatch(this.api, path, {
        metadata: { resourceVersion: secret.metadata.resourceVersion },
        data: writeMaterial(material),
      });
      this.log.info({ authorities: material.bundle.length }, 'wrote the certificate Secret');
    }
    return material;
  }

  private async publish(
    kind: WebhookKind,
    configuration: WebhookConfiguration | undefined,
    bundle: string,
  ): Promise<void> {
    const caBundle = Buffer.from(bundle).toString('base64');
    const own =
      configuration?.webhooks?.filter(
        (hook) => hook.clientConfig.service?.namespace === this.namespace,
      ) ?? [];
    if (!configuration || own.every((hook) => hook.clientConfig.caBundle === caBundle)) return;
    this.trusted = undefined;
    const body = {
      metadata: { resourceVersion: configuration.metadata.resourceVersion },
      webhooks: own.map(({ name }) => ({ name, clientConfig: { caBundle } })),
    };
    await this.api.call('PATCH', webhookPath(kind), {
      body,
      contentType: 'application/strategic-merge-patch+json',
      query: { fieldManager: GUARD },
    });
    this.log.info({ configuration: kind }, 'set caBundle');
  }
}

export function managedCertificate(
  api: Api,
  namespace: string,
  schedule: Schedule,
): CertificateSource {
  return (use, log, stopping) =>
    new Promise((firstSuccess) => {
      const keeper = new CertificateKeeper(api, namespace, schedule, use, log);
      const interval = Math.min(MINUTE, schedule.certLifetime / 30, schedule.caLifetime / 60);
      let alarm = new AbortController();
      const wake = (): void => alarm.abort();
      stopping.addEventListener('abort', wake);
      void watchChanges(
        api,
        resourcePath('v1', 'secrets', namespace),
        TLS_SECRET_NAME,
        wake,
        log,
        stopping,
      );
      for (const kind of BOTH_WEBHOOK_KINDS)
        void watchChanges(api, webhookCollection(kind), GUARD, wake, log, stopping);
      void (async () => {
        for (let failures = 0; !stopping.aborted;) {
          alarm = new AbortController();
          try {
            await keeper.reconcile();
            firstSuccess();
            failures = 0;
          } catch (error) {
            // A conflict only means that another replica was first.
            if (!hasStatus(error, 409))
              log.error({ cause: messageOf(error) }, 'could not keep the certificates');
            failures++;
          }
          await sleep(failures ? backoff(failures - 1) : interval, alarm.signal);
        }
      })();
    });
}
