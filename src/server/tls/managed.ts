/**
 * The guard's own CA. The Secret is the truth: replicas race to write it, and whoever loses reads
 * the winner's.
 */
import type { Api } from '../../kube/api';
import { watchChanges } from '../../kube/list-watch';
import { readOrCreateSecret } from '../../kube/own-object';
import { mergePatch, resourcePath } from '../../kube/requests';
import {
  BOTH_WEBHOOK_KINDS,
  readConfiguration,
  webhookCollection,
  webhookPath,
  type WebhookConfiguration,
  type WebhookKind,
} from '../../kube/webhook-configuration';
import { GUARD, TLS_SECRET_NAME } from '../../model/names';
import type { Log } from '../../util/log';
import { MINUTE } from '../../util/time';
import { ReconcileLoop } from '../reconcile-loop';
import type { CertificateSource, KeyPair } from './certificates';
import { type Material, readMaterial, rotate, type Schedule, writeMaterial } from './rotation';

class CertificateKeeper {
  private material: Material | undefined;
  /** The bundle that every webhook was last seen to have, and since when. */
  private trusted: { bundle: string; since: number } | undefined;

  constructor(
    private readonly api: Api,
    private readonly namespace: string,
    private readonly schedule: Schedule,
    private readonly use: (pair: KeyPair) => void,
    private readonly log: Log,
  ) {}

  async reconcile(): Promise<void> {
    // The configurations are read before the Secret, and written only if they have not changed
    // since, so that a slow replica cannot publish an older bundle.
    const configurations = await Promise.all(
      BOTH_WEBHOOK_KINDS.map((kind) => readConfiguration(this.api, kind)),
    );
    const material = await this.settleSecret();
    if (material.serving.cert !== this.material?.serving.cert) this.use(material.serving);
    this.material = material;
    const bundle = material.bundle.join('');
    for (const [index, kind] of BOTH_WEBHOOK_KINDS.entries()) {
      await this.publish(kind, configurations[index], bundle);
    }
    if (this.trusted?.bundle !== bundle) this.trusted = { bundle, since: Date.now() };
  }

  private trustedSince(material: Material | undefined): number | undefined {
    if (!material || this.trusted?.bundle !== material.bundle.join('')) return undefined;
    return this.trusted.since;
  }

  /** Takes the step of rotation that is due, if any, and returns what the Secret then holds. */
  private async settleSecret(): Promise<Material> {
    const { path, secret } = await readOrCreateSecret(this.api, this.namespace, TLS_SECRET_NAME);
    const stored = readMaterial(secret.data);
    // If a forced upgrade or a sync emptied the Secret, what is already trusted goes back in.
    const current = stored ?? this.material;
    const material = await rotate(current, this.schedule, Date.now(), this.trustedSince(current));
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
    if (!configuration) return;
    const caBundle = Buffer.from(bundle).toString('base64');
    // A hook that points elsewhere is served with someone else's certificate.
    const hooks = configuration.webhooks ?? [];
    const own = hooks.filter((hook) => hook.clientConfig.service?.namespace === this.namespace);
    if (own.every((hook) => hook.clientConfig.caBundle === caBundle)) return;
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

/** Short lifetimes need frequent checks, so that several fall within each step of a rotation. */
function checkInterval({ certLifetime, caLifetime }: Schedule): number {
  return Math.min(MINUTE, certLifetime / 30, caLifetime / 60);
}

export function managedCertificate(
  api: Api,
  namespace: string,
  schedule: Schedule,
): CertificateSource {
  // The first success resolves the promise, and the loop goes on in the background.
  return (use, log, stopping) =>
    new Promise((resolve) => {
      const keeper = new CertificateKeeper(api, namespace, schedule, use, log);
      const reconcile = async (): Promise<number> => {
        await keeper.reconcile();
        resolve();
        return checkInterval(schedule);
      };
      const loop = new ReconcileLoop(reconcile, log, 'could not keep the certificates');
      const wakeOnChange = (collection: string, name: string): void => {
        void watchChanges(api, collection, name, () => loop.wake(), log, stopping);
      };
      wakeOnChange(resourcePath('v1', 'secrets', namespace), TLS_SECRET_NAME);
      for (const kind of BOTH_WEBHOOK_KINDS) wakeOnChange(webhookCollection(kind), GUARD);
      void loop.run(stopping);
    });
}
