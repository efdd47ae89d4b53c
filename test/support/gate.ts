import { createServer } from 'node:https';
import { json } from 'node:stream/consumers';
import { until } from '../../sandbox/processes';
import { close, listen } from '../../src/server/http/webhook-server';
import { makeCertificate } from '../../src/server/tls/certificates';

/** A second webhook that holds chosen requests in one namespace, to stop Helm at an exact step. */
export async function openGate(plane, namespace) {
  const holds = [];
  const seen = [];
  const refused = [];
  const server = createServer(
    await makeCertificate(plane.authority, ['127.0.0.1'], Date.now(), 3_600_000),
    async (incoming, outgoing) => {
      // The API server drops a call when its own client has gone.
      const { request } = await json(incoming).catch(() => ({}));
      if (!request) return;
      // A volume is in no namespace, so those of every stage come here.
      if (request.namespace) seen.push(request);
      const hold = holds.find((candidate) => !candidate.reached && candidate.matches(request));
      if (hold) {
        hold.reached = true;
        await hold.released;
      }
      outgoing.setHeader('content-type', 'application/json').end(
        JSON.stringify({
          apiVersion: 'admission.k8s.io/v1',
          kind: 'AdmissionReview',
          response: {
            uid: request.uid,
            allowed: !refused.includes(`${request.operation} ${request.name}`),
          },
        }),
      );
    },
  );
  const collection = '/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations';
  await plane.must('POST', collection, {
    metadata: { name: `gate-${namespace}` },
    webhooks: [
      {
        name: 'gate.example.com',
        admissionReviewVersions: ['v1'],
        sideEffects: 'None',
        failurePolicy: 'Ignore',
        timeoutSeconds: 30,
        clientConfig: {
          url: `https://127.0.0.1:${await listen(server, 0, '127.0.0.1')}`,
          caBundle: Buffer.from(plane.authority.cert).toString('base64'),
        },
        namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': namespace } },
        rules: [
          {
            apiGroups: [''],
            apiVersions: ['v1'],
            resources: ['configmaps', 'secrets', 'persistentvolumeclaims', 'persistentvolumes'],
            operations: ['*'],
          },
        ],
      },
    ],
  });
  await until('the gate', async () => {
    await plane.must('POST', `/api/v1/namespaces/${namespace}/configmaps?dryRun=All`, {
      metadata: { name: 'knock' },
    });
    return seen.length;
  });
  return {
    seen,
    refuse: (operation, name) => refused.push(`${operation} ${name}`),
    hold(operation, name) {
      const hold = {
        matches: (request) => request.operation === operation && request.name === name,
        reached: false,
      };
      hold.released = new Promise((resolve) => (hold.release = resolve));
      holds.push(hold);
      return {
        reached: () => until(`${operation} ${name}`, () => hold.reached),
        release: hold.release,
      };
    },
    async close() {
      holds.forEach((hold) => hold.release());
      await plane.must('DELETE', `${collection}/gate-${namespace}`);
      await close(server, 100);
    },
  };
}
