import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect } from 'node:tls';
import fc from 'fast-check';
import { exchange } from '../../sandbox/http';
import { startOfflineGuard } from '../../sandbox/offline-guard';
import { admissionApp } from '../../src/server/http/routes';
import { close, listen } from '../../src/server/http/webhook-server';
import { ago, NOW } from '../support/judge';
import { configMap, marks, record, review } from '../support/objects';

const oldObject = configMap('x', {
  namespace: 'prod',
  uid: 'u',
  finalizers: ['a/b'],
  ...marks('b', 'prod'),
  managedFields: [
    { manager: 'm', fieldsV1: { 'f:metadata': { 'f:finalizers': { 'v:"a/b"': {} } } } },
  ],
  ownerReferences: [{ uid: 'o' }],
});
const DELETE = review('DELETE', { oldObject });
const UPDATE = review('UPDATE', {
  oldObject,
  object: configMap('x', {
    managedFields: [{ manager: 'm', fieldsV1: { 'f:metadata': { 'f:finalizers': {} } } }],
  }),
  options: { fieldManager: 'helm' },
});
const STAMP = review('UPDATE', {
  oldObject: record({ name: 'a' }),
  object: record({ name: 'a', status: 'uninstalling' }),
});

let guard;
beforeAll(async () => {
  guard = await startOfflineGuard();
  await guard.know(
    [
      record({
        name: 'a',
        status: 'uninstalling',
        objects: [configMap('x')],
        stamp: { user: 'alice', at: ago(1) },
      }),
    ],
    NOW,
  );
});
afterAll(() => guard.stop());

test("a refusal is an AdmissionReview with the request's uid", async () => {
  const { status, body } = await guard.post('/validate?timeout=3s', DELETE);
  expect([status, body]).toMatchObject([
    200,
    {
      kind: 'AdmissionReview',
      response: { uid: 'request-1', allowed: false, status: { code: 404, reason: 'NotFound' } },
    },
  ]);
});

test.each([
  ['an empty body', '', 'the body is not JSON'],
  ['broken JSON', '{"password": hunter2', 'the body is not JSON'],
  ['a list', '[]', 'the body must be an object'],
  ['no request', { ...DELETE, request: undefined }, 'request must be an object'],
  [
    'an old version',
    { ...DELETE, apiVersion: 'admission.k8s.io/v1beta1' },
    'apiVersion must be "admission.k8s.io/v1"',
  ],
  ['no uid', review('DELETE', { oldObject, uid: undefined }), 'request.uid must be a string'],
  [
    'bad finalizers',
    review('DELETE', { oldObject: configMap('x', { finalizers: 'a' }) }),
    'request.oldObject.metadata.finalizers must be a list of strings',
  ],
])('%s gets a 400 that names the cause', async (_name, sent, cause) => {
  const { status, body } = await guard.post('/validate', sent);
  expect([status, body.error]).toEqual([400, expect.stringContaining(cause)]);
  expect(body.error).not.toContain('hunter2');
});

test.each([
  ['?timeout=10s', 10_000],
  ['?a=b&timeout=7s', 7000],
  ['?timeout=soon', 3000],
  ['', 3000],
])('a call with the query "%s" tells its handler of a timeout of %d ms', async (query, timeout) => {
  const validate = jest.fn(({ uid }) => ({ uid, allowed: true }));
  const parts = { isDraining: () => false, beforeAnswering() {}, observe() {} };
  const server = createServer(
    admissionApp({ handlers: { validate }, hooks: { accepts: () => true }, ...parts }),
  );
  const url = `http://127.0.0.1:${await listen(server, 0, '127.0.0.1')}/validate${query}`;
  try {
    await fetch(url, { method: 'POST', body: JSON.stringify(DELETE) });
    expect(validate).toHaveBeenCalledWith(expect.anything(), timeout);
  } finally {
    await close(server, 100);
  }
});

test('7 MiB is served and one byte more gets a 413, with or without a stated length', async () => {
  const body = JSON.stringify(DELETE).padEnd(7 * 2 ** 20);
  expect((await guard.post('/validate', body)).status).toBe(200);
  expect((await guard.post('/validate', `${body} `)).status).toBe(413);
  const socket = connect({ port: guard.port, host: '127.0.0.1', ca: guard.ca });
  const head = 'POST /validate HTTP/1.1\r\nHost: x\r\nTransfer-Encoding: chunked\r\n\r\n';
  socket.write(`${head}${(body.length + 1).toString(16)}\r\n${body} \r\n`);
  expect(String((await once(socket, 'data'))[0])).toMatch(/^HTTP\/1.1 413/);
  socket.destroy();
});

test('other routes get a 404', async () => {
  expect(
    (await exchange(`https://127.0.0.1:${guard.port}/validate`, { ca: guard.ca })).status,
  ).toBe(404);
});

test('TLS 1.2 is accepted and 1.1 is not', async () => {
  const handshake = (version) => {
    const socket = connect({
      port: guard.port,
      host: '127.0.0.1',
      ca: guard.ca,
      minVersion: version,
      maxVersion: version,
      ciphers: 'DEFAULT@SECLEVEL=0',
    });
    return once(socket, 'secureConnect')
      .then(
        () => socket.getProtocol(),
        (error) => error.code,
      )
      .finally(() => socket.destroy());
  };
  expect([await handshake('TLSv1.2'), await handshake('TLSv1.1')]).toEqual([
    'TLSv1.2',
    'ERR_SSL_TLSV1_ALERT_PROTOCOL_VERSION',
  ]);
});

test.each([
  ['/validate', DELETE],
  ['/mutate', UPDATE],
  ['/stamp', STAMP],
])('no value anywhere in a review crashes %s', async (route, valid) => {
  const pathsIn = (value) =>
    value && typeof value === 'object'
      ? Object.entries(value).flatMap(([key, inner]) => [
          [key],
          ...pathsIn(inner).map((path) => [key, ...path]),
        ])
      : [];
  const junk = fc.oneof(
    fc.constantFrom(null, undefined, '', [], {}, [null], 0, true),
    fc.jsonValue({ maxDepth: 2 }),
  );
  const statuses = new Set();
  await fc.assert(
    fc.asyncProperty(fc.constantFrom(...pathsIn(valid)), junk, async (path, value) => {
      const sent = JSON.parse(JSON.stringify(valid));
      path.slice(0, -1).reduce((parent, key) => parent[key], sent)[path.at(-1)] = value;
      statuses.add((await guard.post(route, sent)).status);
      expect(statuses).not.toContain(500);
    }),
    { seed: 5, numRuns: 600 },
  );
  expect([...statuses].sort()).toEqual([200, 400]);
});

test('calls judged together share one log write, and a waiting one holds up none', async () => {
  const events = [];
  const resume = {};
  let allArrived;
  const arrival = new Promise((resolve) => (allArrived = resolve));
  const handler = async ({ uid }) => {
    await new Promise((resolve) => {
      resume[uid] = resolve;
      if (Object.keys(resume).length === 3) allArrived();
    });
    // This call settles some promise callbacks after the first one.
    if (uid === 'second') for (let step = 0; step < 10; step++) await undefined;
    events.push(`judged ${uid}`);
    return { uid, allowed: true };
  };
  const app = admissionApp({
    handlers: { validate: handler },
    hooks: { accepts: () => true },
    isDraining: () => false,
    beforeAnswering: () => events.push('log written'),
    observe: () => events.push('answered'),
  });
  const server = createServer(app);
  const url = `http://127.0.0.1:${await listen(server, 0, '127.0.0.1')}/validate`;
  try {
    const [first, second, waiting] = ['first', 'second', 'waiting'].map((uid) =>
      fetch(url, { method: 'POST', body: JSON.stringify(review('DELETE', { oldObject, uid })) }),
    );
    await arrival;
    resume.first();
    resume.second();
    await Promise.all([first, second]);
    expect(events.splice(0)).toEqual([
      'judged first',
      'judged second',
      'log written',
      'answered',
      'answered',
    ]);
    resume.waiting();
    await waiting;
    expect(events).toEqual(['judged waiting', 'log written', 'answered']);
  } finally {
    await close(server);
  }
});
