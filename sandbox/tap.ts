/** Sits between the API server and a guard in dev mode, to see exactly which reviews it is sent. */
import { createServer } from 'node:https';
import { json } from 'node:stream/consumers';
import {
  BOTH_WEBHOOK_KINDS,
  type WebhookConfiguration,
  webhookPath,
} from '../src/kube/webhook-configuration';
import { close, listen } from '../src/server/http/webhook-server';
import { makeCertificate } from '../src/server/tls/certificates';
import { DAY } from '../src/util/time';
import type { ControlPlane } from './control-plane';
import { exchange } from './http';
import { until } from './processes';

export type Observer = (route: string, review: unknown, hook: string) => void | Promise<void>;

export interface Tap {
  caBundle: string;
  url: string;
  stop(): Promise<void>;
}

export async function tapWebhooks(controlPlane: ControlPlane, observe: Observer): Promise<Tap> {
  const targets = new Map<string, { url: string; ca: Buffer }>();
  const probed = new Set<string>();
  const server = createServer(
    await makeCertificate(controlPlane.authority, ['127.0.0.1'], Date.now(), DAY),
    (request, response) =>
      void (async () => {
        const hook = new URL(request.url ?? '', 'https://tap').pathname.slice(1);
        const review = (await json(request)) as { request: { uid: string; name: string } };
        const target = targets.get(hook);
        if (review.request.name === 'release-guard-policy') probed.add(hook);
        else await observe(target ? new URL(target.url).pathname : '', review, hook);
        // A hook that a test added itself has no guard behind it.
        const body = target
          ? (await exchange(target.url, { method: 'POST', ca: target.ca }, review)).body
          : {
              apiVersion: 'admission.k8s.io/v1',
              kind: 'AdmissionReview',
              response: { uid: review.request.uid, allowed: true },
            };
        response.setHeader('content-type', 'application/json').end(JSON.stringify(body));
      })().catch(() => response.destroy()),
  );
  const url = `https://127.0.0.1:${await listen(server, 0, '127.0.0.1')}`;
  const caBundle = Buffer.from(controlPlane.authority.cert).toString('base64');
  for (const kind of BOTH_WEBHOOK_KINDS) {
    const configuration = await controlPlane.must<WebhookConfiguration>('GET', webhookPath(kind));
    for (const hook of configuration.webhooks ?? []) {
      targets.set(hook.name, {
        url: hook.clientConfig.url ?? '',
        ca: Buffer.from(hook.clientConfig.caBundle ?? '', 'base64'),
      });
      hook.clientConfig = { url: `${url}/${hook.name}`, caBundle };
    }
    await controlPlane.must('PUT', webhookPath(kind), configuration);
  }
  const probe = '/api/v1/namespaces/release-guard/configmaps/release-guard-policy?dryRun=All';
  await until('the tap to be in place', async () => {
    await controlPlane.call('DELETE', probe);
    await controlPlane.call('PATCH', probe, {
      metadata: { annotations: { 'release-guard.io/unguarded-until': 'probe' } },
    });
    return probed.size === 2;
  });
  return { url, caBundle, stop: () => close(server, 100) };
}
