/** Points the guard's own hooks at one server after another, so that only the server differs. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { ControlPlane } from '../sandbox/control-plane';
import { freePorts } from '../sandbox/processes';
import {
  BOTH_WEBHOOK_KINDS,
  webhookCollection,
  type WebhookConfiguration,
  webhookPath,
} from '../src/kube/webhook-configuration';
import { type Server, startBare, startDev } from './servers';

/** `empty` is a webhook that does nothing, and `none` is no webhook at all. */
export type Answerer = 'guard' | 'empty' | 'none';

export class Registration {
  private constructor(
    private readonly plane: ControlPlane,
    readonly guard: Server,
    private readonly bare: Server,
    private readonly configurations: WebhookConfiguration[],
  ) {}

  static async start(plane: ControlPlane): Promise<Registration> {
    const [healthPort = 0] = await freePorts(1);
    const guard = await startDev(plane, healthPort);
    const bare = await startBare(plane);
    const configurations = await Promise.all(
      BOTH_WEBHOOK_KINDS.map((kind) => plane.must<WebhookConfiguration>('GET', webhookPath(kind))),
    );
    return new Registration(plane, guard, bare, configurations);
  }

  async use(answerer: Answerer): Promise<void> {
    const caBundle = Buffer.from(this.plane.authority.cert).toString('base64');
    const clientConfig = { url: this.bare.url, caBundle };
    for (const [index, kind] of BOTH_WEBHOOK_KINDS.entries()) {
      const webhooks = this.configurations[index]?.webhooks?.map((hook) =>
        answerer === 'empty' ? { ...hook, clientConfig } : hook,
      );
      await this.plane.call('DELETE', webhookPath(kind));
      if (answerer === 'none') continue;
      const configuration = { metadata: { name: 'release-guard' }, webhooks };
      await this.plane.must('POST', webhookCollection(kind), configuration);
    }
    // The API server takes the change in a moment later, and the guard ends its last round's work.
    await sleep(2000);
  }

  async stop(): Promise<void> {
    await Promise.all([this.guard.stop(), this.bare.stop()]);
  }
}
