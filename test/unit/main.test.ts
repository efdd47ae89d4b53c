/** The wiring of the whole server, in process: real ports on loopback, and a cluster in memory. */
import { request } from 'node:https';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import pino from 'pino';
import { policyFrom } from '../../src/commands/shared/policy-file';
import { DAY } from '../../src/util/time';
import { makeAuthority, makeCertificate } from '../../src/server/tls/certificates';
import { MemoryCluster } from '../support/memory-cluster';
import { review } from '../support/objects';
import { holding, owned, upgrading } from '../support/situations';

// The entry point hands its server to the command line, and that is the only way to get it.
const runCli = jest.fn();
jest.doMock('../../src/commands/program', () => ({ runCli }));
jest.requireActual('../../src/main');
const [[, runServer]] = runCli.mock.calls;

let authority;
let certificate;
beforeAll(async () => {
  authority = await makeAuthority(Date.now(), DAY);
  certificate = await makeCertificate(authority, ['127.0.0.1'], Date.now(), DAY);
});

let running;
function stop() {
  process.emit('SIGTERM');
  return running;
}
afterEach(async () => {
  await stop().catch(() => undefined);
  jest.restoreAllMocks();
});

/** Starts a replica. Returns a function that waits for the log line with a message. */
function start(api, settings = {}) {
  const lines = [];
  const write = (text) => lines.push(...text.trim().split('\n'));
  jest.spyOn(pino, 'destination').mockReturnValue({ write });
  running = runServer({
    api,
    namespace: 'release-guard',
    policy: policyFrom({}),
    policyText: '',
    logLevel: 'info',
    host: '127.0.0.1',
    port: 0,
    healthPort: 0,
    shutdownDelay: 0,
    retention: DAY,
    maxRecords: 100,
    maxRecordsPerNamespace: 100,
    certificates: async (use) => use(certificate),
    ...settings,
  });
  return async function logged(message) {
    const find = () => lines.map((line) => JSON.parse(line)).find(({ msg }) => msg === message);
    while (!find())
      await Promise.race([sleep(5), running.then(() => expect(find()).toBeDefined())]);
    return find();
  };
}

async function post(port, path, body) {
  const headers = { 'content-type': 'application/json' };
  const options = { host: '127.0.0.1', port, path, method: 'POST', headers, ca: authority.cert };
  const answer = await new Promise((resolve, reject) => {
    request({ ...options, agent: false }, resolve)
      .on('error', reject)
      .end(JSON.stringify(body));
  });
  return (await json(answer)).response;
}

const get = (port, path) => fetch(`http://127.0.0.1:${port}${path}`);

test('a refusal reaches the client, the log, the metrics and, by the end, the trail', async () => {
  const cluster = new MemoryCluster([holding('a'), holding('b')]);
  const logged = start(cluster);
  const { port, healthPort } = await logged('ready');
  expect((await get(healthPort, '/readyz')).status).toBe(200);
  expect(await (await get(healthPort, '/metrics')).text()).toMatch(/"contested"} 1\n/);

  cluster.add(upgrading('a', 0, { stamp: { user: 'alice', at: Date.now() } }));
  const response = await post(port, '/validate', review('DELETE', { oldObject: owned('b') }));
  expect(response).toMatchObject({ allowed: false, status: { code: 404 } });
  const { id } = await logged('decision');
  expect(await (await get(healthPort, '/metrics')).text()).toMatch(/"foreign-owner".*} 1\n/);

  await stop();
  expect(cluster.all('guarddecisions')).toMatchObject([{ spec: { id, rule: 'foreign-owner' } }]);
  expect(JSON.stringify(cluster.find('configmaps', 'release-guard-runs'))).toMatch(/ended\W+true/);
  await expect(get(healthPort, '/healthz')).rejects.toThrow();
});

test('it is alive but unready until the records are loaded, and can be ended then', async () => {
  const cluster = new MemoryCluster();
  cluster.fail({ method: 'LIST' }, 500, Infinity);
  const onListening = jest.fn();
  const logged = start(cluster, { onListening });
  const { healthPort } = await logged('starting');
  await logged('loaded the serving certificate');
  expect((await get(healthPort, '/healthz')).status).toBe(200);
  expect((await get(healthPort, '/readyz')).status).toBe(503);
  await stop();
  expect(onListening).not.toHaveBeenCalled();
  expect(cluster.sent({ name: 'release-guard-runs' })).toEqual([]);
});

test('a start that fails is cleaned up after, and fails the command', async () => {
  const onStopping = jest.fn();
  const onListening = () => Promise.reject(new Error('no registration'));
  start(new MemoryCluster(), { onListening, onStopping });
  await expect(running).rejects.toThrow('no registration');
  expect(onStopping).toHaveBeenCalledTimes(1);
});
