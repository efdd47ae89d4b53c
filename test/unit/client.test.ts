import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import timers from 'node:timers/promises';
import { UserError } from '../../src/util/errors';
import { DAY, MINUTE, SECOND } from '../../src/util/time';
import { ApiError } from '../../src/kube/api';
import { connect } from '../../src/kube/client';
import { getIfExists, listAll } from '../../src/kube/requests';
import { makeAuthority, makeCertificate } from '../../src/server/tls/certificates';
import { elapse, soon, useFakeTime } from '../support/fake-time';
import { NOW } from '../support/judge';

const PODS = '/api/v1/pods';
const directory = mkdtempSync(join(tmpdir(), 'client-test-'));
let authority;
let server;
let answer;
let received;

useFakeTime();

// With a proxy in the developer's shell, kubectl would log in.
delete process.env.HTTPS_PROXY;
delete process.env.https_proxy;

beforeAll(async () => {
  authority = await makeAuthority(Date.now(), DAY);
  const pair = await makeCertificate(authority, ['127.0.0.1'], Date.now(), DAY);
  const options = { ...pair, requestCert: true, rejectUnauthorized: false };
  server = createServer(options, async (request, response) => {
    const { method, url, headers, socket } = request;
    const body = (await request.toArray()).join('');
    const peer = socket.getPeerCertificate()?.subject?.CN;
    received.push({ method, url, headers, body, peer, port: socket.remotePort });
    answer(response, received.length);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
});
beforeEach(() => {
  received = [];
  answer = (response) => response.end('{}');
});
afterEach(() => server.closeAllConnections());
afterAll(() => {
  server.close();
  rmSync(directory, { recursive: true });
});

function file(name, text) {
  const path = join(directory, name);
  writeFileSync(path, text);
  return path;
}

/** A kubeconfig whose cluster, user and context all have one name. */
function kubeconfig(name, { cluster, user = { token: name }, namespace, current = name } = {}) {
  const own = {
    server: `https://127.0.0.1:${server.address().port}/`,
    'certificate-authority-data': Buffer.from(authority.cert).toString('base64'),
  };
  const config = {
    clusters: [{ name, cluster: { ...own, ...cluster } }],
    users: [{ name, user }],
    contexts: [{ name, context: { cluster: name, user: name, namespace } }],
    'current-context': current,
  };
  return file(name, JSON.stringify(config));
}

const client = (settings) => connect({ kubeconfig: kubeconfig('test', settings) }).api;
const failureOf = (promise) => promise.then(() => 'no failure').catch((error) => error);
const queryOf = ({ url }) => Object.fromEntries(new URLSearchParams(url.split('?')[1]));

describe('finding the cluster', () => {
  const { env } = process;
  beforeEach(() => {
    // Neither the developer's own kubeconfig nor a Pod's service account may be found.
    process.env = { ...env, KUBECONFIG: join(directory, 'absent'), KUBERNETES_SERVICE_HOST: '' };
  });
  afterEach(() => {
    process.env = env;
  });

  test.each([
    ['the first file that names a context', () => ({}), 'staging', 'shop'],
    ['--context', () => ({ context: 'production' }), 'production', 'default'],
    ['--kubeconfig', () => ({ kubeconfig: kubeconfig('flag') }), 'flag', 'default'],
  ])('%s decides', async (_name, options, context, defaultNamespace) => {
    process.env.KUBECONFIG = [
      join(directory, 'absent'),
      kubeconfig('unset', { current: '' }),
      kubeconfig('staging', { namespace: 'shop' }),
      kubeconfig('production'),
    ].join(delimiter);
    const connection = connect(options());
    await connection.api.call('GET', PODS);
    expect(connection).toMatchObject({ context, defaultNamespace });
    expect(received[0].headers.authorization).toBe(`Bearer ${context}`);
  });

  test.each([
    ['no file anywhere', () => ({}), /^no kubeconfig at .*absent; pass --kubeconfig/],
    [
      'a missing file',
      () => ({ kubeconfig: join(directory, 'absent') }),
      /^cannot read the kubeconfig .*absent: ENOENT/,
    ],
    [
      'no current context',
      () => ({ kubeconfig: kubeconfig('unset', { current: '' }) }),
      'the kubeconfig has no current context. Pass --context.',
    ],
    [
      'a misspelt context',
      () => ({ kubeconfig: kubeconfig('staging'), context: 'stagin' }),
      /no usable context "stagin".*staging/,
    ],
  ])('%s is named as the cause', (_name, options, message) => {
    expect(() => connect(options())).toThrow(UserError);
    expect(() => connect(options())).toThrow(message);
  });

  test('a syntax error does not quote the credentials beside it', () => {
    const options = { kubeconfig: file('broken', 'token: hunter2\n  users: [\n') };
    expect(() => connect(options)).toThrow('cannot read the kubeconfig');
    expect(() => connect(options)).not.toThrow('hunter2');
  });
});

describe('a call', () => {
  test.each([
    ['a plain read', 'GET', {}, { url: PODS, body: '', headers: { accept: 'application/json' } }],
    [
      'a query',
      'GET',
      { query: { labelSelector: 'a=b&c', limit: 0, continue: undefined } },
      { url: `${PODS}?labelSelector=a%3Db%26c&limit=0` },
    ],
    [
      'metadata alone',
      'GET',
      { metadataOnly: 'list' },
      { headers: { accept: expect.stringContaining('as=PartialObjectMetadataList;') } },
    ],
    [
      'a body, measured in bytes',
      'POST',
      { body: 'é' },
      { body: '"é"', headers: { 'content-type': 'application/json', 'content-length': '4' } },
    ],
    [
      'a patch',
      'PATCH',
      { body: {}, contentType: 'application/merge-patch+json' },
      { headers: { 'content-type': 'application/merge-patch+json' } },
    ],
  ])('sends %s', async (_name, method, options, expected) => {
    answer = (response) => response.end('{"kind":"Pod"}');
    expect(await client().call(method, PODS, options)).toEqual({ kind: 'Pod' });
    expect(received).toMatchObject([{ method, ...expected }]);
  });

  test.each([
    [403, '{"message":"pods is forbidden"}', 'pods is forbidden'],
    [502, '<html>Bad Gateway</html>', 'the API server answered 502'],
    [302, '', 'the API server answered 302'],
  ])('fails with the status %i', async (status, body, message) => {
    answer = (response) => response.writeHead(status).end(body);
    const error = await failureOf(client().call('GET', PODS));
    expect(error).toBeInstanceOf(ApiError);
    expect(error).toMatchObject({ status, message });
    expect(received).toHaveLength(1);
  });

  test.each([
    ['the answer is not JSON', (response) => response.end('<html>'), 'its answer is not JSON'],
    ['a new connection is cut', (response) => response.destroy(), 'socket hang up'],
  ])('names the server when %s', async (_name, script, cause) => {
    answer = script;
    const error = await failureOf(client().call('GET', PODS));
    const address = `https://127.0.0.1:${server.address().port}`;
    expect(error).toBeInstanceOf(UserError);
    expect(error.message).toBe(`cannot reach the API server at ${address}: ${cause}`);
    expect(received).toHaveLength(1);
  });

  test('sends nothing to a server that the kubeconfig does not trust', async () => {
    const stranger = await makeAuthority(jest.getRealSystemTime(), DAY);
    const api = client({ cluster: { 'certificate-authority-data': btoa(stranger.cert) } });
    await expect(api.call('GET', PODS)).rejects.toThrow('certificate');
    expect(received).toEqual([]);
  });

  test.each([
    ['no answer', () => {}, { timeout: 500 }, 500],
    ['half an answer', (response) => response.write('{"kind"'), { timeout: 500 }, 500],
    ['no answer, by default', () => {}, {}, 30 * SECOND],
  ])('gives up on %s', async (_name, script, options, limit) => {
    answer = script;
    const failure = failureOf(client().call('GET', PODS, options));
    await soon(() => expect(received).toHaveLength(1));
    await elapse(limit);
    expect((await failure).message).toContain(`no answer in ${limit} ms`);
  });

  test.each([200, 403])('hands over the warnings of a %i', async (status) => {
    const warning = ['299 - "one, two"', '299 - "say \\"no\\""'];
    answer = (response) => response.writeHead(status, { warning }).end('{}');
    const warnings = [];
    await failureOf(client().call('GET', PODS, { onWarning: (text) => warnings.push(text) }));
    expect(warnings).toEqual(['one, two', 'say "no"']);
  });

  describe('on a connection that the server drops', () => {
    async function secondCall(method, body) {
      answer = (response, count) => (count === 2 ? response.destroy() : response.end(`${count}`));
      const api = client();
      await api.call('GET', PODS);
      return api.call(method, PODS, { body });
    }

    test.each([
      ['GET', undefined],
      ['PATCH', { metadata: { labels: { a: 'b' } } }],
    ])('is sent again if it is a %s of %j', async (method, body) => {
      expect(await secondCall(method, body)).toBe(3);
      const [first, dropped, repeated] = received;
      expect(dropped.port).toBe(first.port);
      expect(repeated).toMatchObject({ method, body: dropped.body });
    });

    test.each([
      ['POST', {}],
      ['PUT', { metadata: { resourceVersion: '7' } }],
      ['PATCH', { metadata: { resourceVersion: '7' } }],
      ['DELETE', undefined],
    ])('fails if it is a %s of %j, which may have been carried out', async (method, body) => {
      await expect(secondCall(method, body)).rejects.toThrow('socket hang up');
      expect(received).toHaveLength(2);
    });
  });

  test('for an object that may be absent hides a 404, and no other status', async () => {
    answer = (response, count) => response.writeHead(count === 1 ? 404 : 403).end();
    const api = client();
    expect(await getIfExists(api, PODS)).toBeUndefined();
    await expect(getIfExists(api, PODS)).rejects.toMatchObject({ status: 403 });
  });
});

test('a new client certificate gets a new connection', async () => {
  const api = client({ user: { 'client-certificate': 'me.crt', 'client-key': 'me.key' } });
  for (const name of ['first', 'second']) {
    const pair = await makeCertificate(authority, [name], jest.getRealSystemTime(), DAY);
    file('me.crt', pair.cert);
    file('me.key', pair.key);
    await api.call('GET', PODS);
    await api.call('GET', PODS);
  }
  expect(received.map(({ peer }) => peer)).toEqual(['first', 'first', 'second', 'second']);
  expect(new Set(received.map(({ port }) => port)).size).toBe(2);
});

describe('a throttled call', () => {
  const refusal = (status, retryAfter) => (response) =>
    response.writeHead(status, retryAfter === undefined ? {} : { 'retry-after': retryAfter }).end();
  /** A wait for a retry is the only sleep in the client. */
  const untilWaiting = (count) =>
    soon(() => expect(timers.setTimeout).toHaveBeenCalledTimes(count));

  test.each([
    [429, '4', 4 * SECOND],
    [429, new Date(NOW + 8 * SECOND).toUTCString(), 8 * SECOND],
    [429, undefined, SECOND],
    [429, '-1', SECOND],
    [503, '2', 2 * SECOND],
  ])('is sent again after a %i with Retry-After %s', async (status, retryAfter, wait) => {
    answer = refusal(status, retryAfter);
    const result = client().call('POST', PODS, { body: 'same' });
    await untilWaiting(1);
    const [[waited]] = timers.setTimeout.mock.calls;
    expect(waited).toBeGreaterThanOrEqual(wait);
    expect(waited).toBeLessThanOrEqual(1.25 * wait);
    answer = (response) => response.end('"done"');
    await elapse(1.25 * wait);
    expect(await result).toBe('done');
    expect(received.map(({ body }) => body)).toEqual(['"same"', '"same"']);
  });

  test('may wait for longer than one attempt may take', async () => {
    answer = refusal(429, '32');
    const result = client().call('GET', PODS);
    await untilWaiting(1);
    answer = (response) => response.end('"done"');
    await elapse(40 * SECOND);
    expect(await result).toBe('done');
  });

  test.each([
    ['a 503 that names no wait', 503, undefined, {}],
    ['a 504, after which a write may have happened', 504, '1', {}],
    ['a wait past its timeout', 429, '1', { timeout: SECOND }],
    ['a wait of an hour', 429, '3600', {}],
  ])('fails at once on %s', async (_name, status, retryAfter, options) => {
    answer = refusal(status, retryAfter);
    await expect(client().call('GET', PODS, options)).rejects.toMatchObject({ status });
    expect(received).toHaveLength(1);
  });

  test.each([
    ['ten retries', {}, 10],
    ['as many as fit its timeout', { timeout: 3 * SECOND }, 2],
  ])('fails after %s', async (_name, options, retries) => {
    answer = refusal(429, '1');
    const failure = failureOf(client().call('GET', PODS, options));
    for (let retry = 1; retry <= retries; retry++) {
      await untilWaiting(retry);
      await elapse(1.25 * SECOND);
    }
    expect(await failure).toMatchObject({ status: 429, retryAfter: SECOND });
    expect(received).toHaveLength(retries + 1);
  });

  test('stops waiting when it is aborted', async () => {
    answer = refusal(429, '30');
    const stopping = new AbortController();
    const failure = failureOf(client().call('GET', PODS, { signal: stopping.signal }));
    await untilWaiting(1);
    stopping.abort();
    expect(await failure).toBe(stopping.signal.reason);
    expect([received.length, jest.getTimerCount()]).toEqual([1, 0]);
  });

  test('that is a watch fails, so that its caller knows of the gap', async () => {
    answer = refusal(429, '1');
    const events = client().watch(PODS, {}, new AbortController().signal);
    await expect(events.next()).rejects.toMatchObject({ status: 429, retryAfter: SECOND });
  });
});

describe('forty requests that hang', () => {
  const SLOW = '/slow';
  const pressed = (api, path) => api.call('GET', path, { timeout: 3 * SECOND });
  const patient = (api, path) => api.call('GET', path);
  const watch = (api, path) => api.watch(path, {}, new AbortController().signal).next();

  async function pileUp(send) {
    answer = (response) => {
      if (!response.req.url.startsWith(SLOW)) response.end('{"type":"ADDED","object":{}}\n');
    };
    for (let count = 0; count < 40; count++) void failureOf(send());
    await soon(() => expect(received.length).toBeGreaterThanOrEqual(32));
  }

  afterEach(() => elapse(MINUTE));

  test.each([
    [
      'pressed, in the background',
      (api) => pressed(api.background, SLOW),
      [pressed, patient, watch],
    ],
    [
      'patient, in the background',
      (api) => patient(api.background, SLOW),
      [pressed, patient, watch],
    ],
    ['patient', (api) => patient(api, SLOW), [pressed, watch]],
    ['watches', (api) => watch(api, SLOW), [pressed, patient, watch]],
  ])('and are %s hold up no other kind', async (_name, send, others) => {
    const api = client();
    await pileUp(() => send(api));
    for (const other of others) expect(await other(api, PODS)).toBeDefined();
  });

  test('do not keep one that waits for a connection past its timeout', async () => {
    const api = client();
    await pileUp(() => pressed(api, SLOW));
    const failure = failureOf(api.call('GET', PODS, { timeout: 500 }));
    await elapse(500);
    expect((await failure).message).toContain('no answer in 500 ms');
  });
});

describe('a list', () => {
  const page = (items, next) => JSON.stringify({ metadata: { continue: next }, items });

  test('follows its pages, past an empty one, with the same selector', async () => {
    const pages = [page([1, 2], 'second'), page(null, 'third'), page([3])];
    answer = (response, count) => response.end(pages[count - 1]);
    expect(await listAll(client(), PODS, { query: { labelSelector: 'a' } })).toEqual([1, 2, 3]);
    const query = { labelSelector: 'a', limit: '500' };
    expect(received.map(queryOf)).toEqual([
      query,
      { ...query, continue: 'second' },
      { ...query, continue: 'third' },
    ]);
  });

  test('fails whole when a later page does', async () => {
    answer = (response, count) =>
      count === 1 ? response.end(page([1], 'second')) : response.writeHead(410).end();
    await expect(listAll(client(), PODS)).rejects.toMatchObject({ status: 410 });
  });

  const START = '{"metadata":{"resourceVersion":"7"},"items":[{"n":1},{"n"';

  test('from the cache hands over an item before the rest has arrived', async () => {
    let open;
    answer = (response) => {
      open = response;
      response.write(START);
    };
    const items = [];
    const version = client().listCached(PODS, {}, async (item) => items.push(item));
    await soon(() => expect(items).toEqual([{ n: 1 }]));
    open.end(':2}]}');
    expect(await version).toBe('7');
    expect(items).toEqual([{ n: 1 }, { n: 2 }]);
    expect(queryOf(received[0])).toEqual({ resourceVersion: '0' });
  });

  test('from the cache fails when it is cut short', async () => {
    answer = (response) => response.end(START);
    await expect(client().listCached(PODS, {}, async () => {})).rejects.toThrow(UserError);
  });
});

describe('a watch', () => {
  const added = (name) => ({ type: 'ADDED', object: { metadata: { name } } });
  const line = (event) => `${JSON.stringify(event)}\n`;

  /** Returns once the first event has been read. The test writes the rest of the response. */
  async function openWatch(start = line(added('first'))) {
    const watch = { stopping: new AbortController() };
    answer = (response) => {
      watch.response = response;
      response.write(start);
    };
    watch.events = client().watch(PODS, { resourceVersion: '7' }, watch.stopping.signal);
    expect((await watch.events.next()).value).toEqual(added('first'));
    return watch;
  }

  test('yields one event a line, wherever the packets end', async () => {
    const bytes = Buffer.from(['first', 'é', 'last'].map(added).map(line).join(''));
    const insideLetter = bytes.indexOf('é') + 1;
    const { response, events } = await openWatch(bytes.subarray(0, insideLetter));
    response.end(bytes.subarray(insideLetter));
    const rest = [];
    for await (const event of events) rest.push(event);
    expect(rest).toEqual([added('é'), added('last')]);
    expect(queryOf(received[0])).toEqual({
      resourceVersion: '7',
      watch: 'true',
      allowWatchBookmarks: 'true',
      timeoutSeconds: '8',
    });
  });

  test.each([
    [
      'an error event',
      line({ type: 'ERROR', object: { code: 410, message: 'too old' } }),
      { status: 410, message: 'too old' },
    ],
    ['text', 'hello\n', { message: 'the watch sent something other than an event' }],
    [
      'no object',
      '{"type":"ADDED"}\n',
      { message: 'the watch sent something other than an event' },
    ],
  ])('fails on %s', async (_name, text, error) => {
    const { response, events } = await openWatch();
    response.end(text);
    await expect(events.next()).rejects.toMatchObject(error);
  });

  test('fails when it is silent for longer than the server would keep it open', async () => {
    const { events } = await openWatch();
    const failure = failureOf(events.next());
    await elapse(11 * SECOND);
    expect((await failure).message).toBe('the watch stalled: silent for 11 s');
  });

  test('counts neither a slow reader nor a shorter silence as a stall', async () => {
    const { response, events } = await openWatch();
    await elapse(60 * SECOND);
    const next = events.next();
    await elapse(10 * SECOND);
    response.write(line(added('late')));
    expect((await next).value).toEqual(added('late'));
  });

  test('closes its connection when it is stopped, and reports no stall', async () => {
    const { response, events, stopping } = await openWatch();
    const failure = failureOf(events.next());
    stopping.abort();
    await once(response, 'close');
    expect((await failure).message).toMatch(/aborted/);
  });
});
