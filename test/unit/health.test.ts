import { healthServer } from '../../src/server/http/health';
import { close, listen } from '../../src/server/http/webhook-server';

const METRICS = { contentType: 'text/plain; version=0.0.4', metrics: async () => 'up 1\n' };

let server;
let port;
let cause;

beforeAll(async () => {
  server = healthServer({ unreadyBecause: () => cause, metrics: METRICS });
  port = await listen(server, 0, '127.0.0.1');
});
afterAll(() => close(server));

const get = (path) => fetch(`http://127.0.0.1:${port}${path}`);

test.each([
  ['/healthz', undefined, 200, 'ok\n'],
  ['/healthz', 'loading', 200, 'ok\n'],
  ['/readyz', undefined, 200, 'ok\n'],
  ['/readyz', 'loading', 503, 'loading\n'],
  ['/metrics', 'loading', 200, 'up 1\n'],
])('%s, with %s as the cause of being unready, answers %i', async (path, given, status, body) => {
  cause = given;
  const response = await get(path);
  expect([response.status, await response.text()]).toEqual([status, body]);
  expect(response.headers.get('content-type')).toMatch(/^text\/plain/);
});

test('the port without TLS takes no reviews', async () => {
  const response = await fetch(`http://127.0.0.1:${port}/validate`, { method: 'POST' });
  expect(response.status).toBe(404);
});

test('a port that is taken is named', async () => {
  const second = healthServer({ unreadyBecause: () => undefined, metrics: METRICS });
  await expect(listen(second, port, '127.0.0.1')).rejects.toThrow(
    `cannot listen on port ${port}: it is in use`,
  );
});
