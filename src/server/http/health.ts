import { createServer, type Server } from 'node:http';
import express from 'express';

const PLAIN_TEXT = 'text/plain; charset=utf-8';

export interface HealthParts {
  /** Why the replica should get no traffic; undefined when it is ready. */
  unreadyBecause(): string | undefined;
  metrics: { contentType: string; metrics(): Promise<string> };
}

export function healthServer(parts: HealthParts): Server {
  const app = express().disable('x-powered-by');
  app.get('/healthz', (_request, response) => {
    response.set('content-type', PLAIN_TEXT).send('ok\n');
  });
  app.get('/readyz', (_request, response) => {
    const cause = parts.unreadyBecause();
    response
      .status(cause ? 503 : 200)
      .set('content-type', PLAIN_TEXT)
      .send(`${cause ?? 'ok'}\n`);
  });
  app.get('/metrics', async (_request, response) => {
    const text = await parts.metrics.metrics();
    response.set('content-type', parts.metrics.contentType).end(text);
  });
  return createServer(app);
}
