/** The posts of notifications, against real servers on loopback. */
import { once } from 'node:events';
import { createServer } from 'node:https';
import { inspect } from 'node:util';
import { Receiver } from '../../src/audit/notify/receiver';
import { DAY } from '../../src/util/time';
import { makeAuthority, makeCertificate } from '../../src/server/tls/certificates';
import { soon } from '../support/fake-time';
import { TestReceiver, TOKEN } from '../support/receiver';

const MESSAGE = { contentType: 'application/json', body: '{"text":"größer"}' };

let server;
beforeEach(async () => {
  server = await new TestReceiver().start();
});
afterEach(() => {
  jest.useRealTimers();
  return server.stop();
});

const post = (url = server.url, signal = new AbortController().signal) =>
  new Receiver(url).post(MESSAGE, signal);

test("a post has the URL's path, query and credentials, and the whole body", async () => {
  const url = `${server.url.replace('//', '//siem:p%40ss@')}?index=k8s`;
  expect(await post(url)).toBeUndefined();
  expect(server.posts).toMatchObject([
    {
      method: 'POST',
      url: `/hooks/${TOKEN}?index=k8s`,
      headers: {
        'content-type': 'application/json',
        'content-length': '19',
        authorization: `Basic ${btoa('siem:p@ss')}`,
      },
      body: { text: 'größer' },
    },
  ]);
});

test.each([
  [404, {}, undefined],
  [429, { 'retry-after': '7' }, 7000],
  [503, { 'retry-after': 'soon' }, undefined],
  [429, { 'retry-after': 'Thu, 01 Jan 2015 00:00:00 GMT' }, 0],
  [307, { location: '/elsewhere' }, undefined],
])('of a %i with %j, only the status and the wait are told', async (status, headers, wait) => {
  server.respond = (response) => response.writeHead(status, TOKEN, headers).end(server.url);
  expect(await post()).toEqual({
    cause: `the receiver answered ${status}`,
    status,
    retryAfter: wait,
  });
  expect(server.posts).toHaveLength(1);
});

test("a refused connection is told without the address that Node's error has", async () => {
  await server.stop();
  expect(await post()).toEqual({ cause: 'cannot reach the receiver: ECONNREFUSED' });
});

test('a receiver whose certificate is not trusted gets nothing', async () => {
  const authority = await makeAuthority(Date.now(), DAY);
  const pair = await makeCertificate(authority, ['127.0.0.1'], Date.now(), DAY);
  const onRequest = jest.fn((_request, response) => response.end());
  const untrusted = createServer(pair, onRequest).listen(0, '127.0.0.1');
  await once(untrusted, 'listening');
  const failure = await post(`https://127.0.0.1:${untrusted.address().port}/${TOKEN}`);
  untrusted.close();
  expect(failure).toEqual({ cause: 'cannot reach the receiver: UNABLE_TO_VERIFY_LEAF_SIGNATURE' });
  expect(onRequest).not.toHaveBeenCalled();
});

test.each([
  ['after ten seconds', () => jest.advanceTimersByTime(10_000)],
  ['at a shutdown', (givingUp) => givingUp.abort()],
])('a receiver that hangs is left %s', async (_when, end) => {
  jest.useFakeTimers({ doNotFake: ['nextTick', 'setImmediate', 'queueMicrotask'] });
  server.respond = () => {};
  const givingUp = new AbortController();
  const posting = post(server.url, givingUp.signal);
  await soon(() => expect(server.posts).toHaveLength(1));
  end(givingUp);
  expect(await posting).toEqual({ cause: 'the receiver did not answer in time' });
});

test('a message was taken even if the body of the answer breaks off', async () => {
  server.respond = (response) => response.write('o', () => response.destroy());
  expect(await post()).toBeUndefined();
});

test('printing a receiver does not show its URL', () => {
  const receiver = new Receiver(server.url);
  expect(JSON.stringify(receiver) + inspect(receiver, { showHidden: true })).not.toContain(TOKEN);
});
