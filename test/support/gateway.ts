import { createServer } from 'node:https';
import { close, listen } from '../../src/server/http/webhook-server';
import { makeCertificate } from '../../src/server/tls/certificates';
import { HOUR } from '../../src/util/time';
import { forward } from './forward';

/** A path under which the gateway also serves the API, as Rancher does. */
export const PREFIX = '/k8s/clusters/c-1';

/** Stands in front of the real API server, and throttles or holds chosen requests. */
export async function startGateway(plane) {
  const pair = await makeCertificate(plane.authority, ['127.0.0.1'], Date.now(), HOUR);
  const server = createServer(pair, (incoming, outgoing) => {
    const line = `${incoming.method} ${incoming.url}`;
    gateway.requests.push({ line, at: Date.now() });
    const retryAfter = gateway.throttle(line);
    if (retryAfter !== undefined) {
      outgoing.writeHead(429, { 'retry-after': retryAfter });
      outgoing.end('Too many requests, please try again later.\n');
    } else if (gateway.hold(line)) {
      gateway.held++;
      outgoing.on('close', () => gateway.held--);
    } else {
      forward(plane, incoming.url.replace(PREFIX, ''), incoming, outgoing);
    }
  });

  const gateway = {
    url: `https://127.0.0.1:${await listen(server, 0, '127.0.0.1')}`,
    requests: [],
    /** Given `METHOD URL`, it returns the seconds for a 429's Retry-After, or nothing. */
    throttle: () => undefined,
    /** Likewise, whether the request is left unanswered. */
    hold: () => false,
    /** How many held requests are still open. */
    held: 0,
    stop: () => close(server, 100),
  };
  return gateway;
}
