import { createServer } from 'node:https';
import { close, listen } from '../../src/server/http/webhook-server';
import { makeCertificate } from '../../src/server/tls/certificates';
import { forward } from './forward';

/**
 * Stands between a replica and the real API server, and spoils its watches on Helm's records on
 * demand.
 */
export async function startFaultyProxy(plane) {
  const watches = new Set();
  let rewinds = 0;
  const server = createServer(
    await makeCertificate(plane.authority, ['127.0.0.1'], Date.now(), 3_600_000),
    async (incoming, outgoing) => {
      await proxy.delayFor(incoming.url);
      const isRecordWatch = /labelSelector=owner.*watch=true/.test(incoming.url);
      proxy.requests.push(`${incoming.method} ${incoming.url} ${incoming.headers.accept}`);
      // The API server itself answers 410 to a version that it has forgotten.
      const path =
        isRecordWatch && rewinds-- > 0
          ? incoming.url.replace(/resourceVersion=\d+/, 'resourceVersion=1')
          : incoming.url;
      forward(plane, path, incoming, outgoing, (answer) => {
        if (isRecordWatch && proxy.isStalling) return;
        answer.pipe(outgoing);
        const watch = { answer, outgoing };
        if (isRecordWatch) watches.add(watch);
        outgoing.on('close', () => watches.delete(watch));
      });
    },
  );
  const proxy = {
    url: `https://127.0.0.1:${await listen(server, 0, '127.0.0.1')}`,
    requests: [],
    /** A request waits for the promise that this returns. */
    delayFor: () => undefined,
    /** While true, new watches stall too. */
    isStalling: false,
    stallWatches: () => watches.forEach(({ answer }) => answer.unpipe()),
    expireWatches() {
      rewinds = watches.size;
      watches.forEach(({ outgoing }) => outgoing.destroy());
    },
    stop: () => close(server, 100),
  };
  return proxy;
}
