import { createServer } from 'node:https';
import { text } from 'node:stream/consumers';
import { close, listen } from '../../src/server/http/webhook-server';

/** An OpenID provider whose refresh tokens, `refresh-0` and so on, are each good for one use. */
export async function startIssuer(pair, idToken) {
  const server = createServer(pair, async (request, response) => {
    response.setHeader('content-type', 'application/json');
    if (request.method === 'GET') {
      return response.end(JSON.stringify({ token_endpoint: `${issuer.url}/token` }));
    }
    const spent = new URLSearchParams(await text(request)).get('refresh_token');
    if (spent !== `refresh-${issuer.renewals}`) {
      return response.writeHead(400).end('{"error":"invalid_grant"}');
    }
    const next = `refresh-${++issuer.renewals}`;
    response.end(JSON.stringify({ access_token: 'a', id_token: idToken, refresh_token: next }));
  });
  const issuer = {
    url: `https://localhost:${await listen(server, 0, '127.0.0.1')}`,
    renewals: 0,
    stop: () => close(server, 100),
  };
  return issuer;
}
