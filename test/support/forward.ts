import { request } from 'node:https';

/**
 * Sends a request on to the real API server, at `path`. `passBody` gets the answer once its headers
 * have gone back.
 */
export function forward(
  plane,
  path,
  incoming,
  outgoing,
  passBody = (answer) => answer.pipe(outgoing),
) {
  const { method, headers } = incoming;
  const options = { method, headers, ca: plane.authority.cert };
  const upstream = request(plane.url + path, options, (answer) => {
    outgoing.writeHead(answer.statusCode, answer.headers).flushHeaders();
    answer.on('error', () => outgoing.destroy());
    passBody(answer);
  });
  upstream.on('error', () => outgoing.destroy());
  outgoing.on('close', () => upstream.destroy());
  incoming.pipe(upstream);
}
