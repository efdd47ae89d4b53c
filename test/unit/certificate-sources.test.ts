import { X509Certificate } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DAY, MINUTE, SECOND } from '../../src/util/time';
import { managedCertificate } from '../../src/server/tls/managed';
import { mountedCertificate } from '../../src/server/tls/mounted';
import { rotate, writeMaterial } from '../../src/server/tls/rotation';
import { elapse, settle, soon, useFakeTime, useStopping } from '../support/fake-time';
import { NOW } from '../support/judge';
import { memoryLog } from '../support/memory-log';
import { ScriptedApi } from '../support/scripted-api';

useFakeTime();
const stopping = useStopping();

const HOST = 'release-guard.guard.svc';
const SCHEDULE = { hosts: [HOST], caLifetime: 90 * DAY, certLifetime: 90 * DAY };

// Keys are slow to make, so the tests share these.
let material;
beforeAll(async () => {
  material = await rotate(undefined, SCHEDULE, NOW, undefined);
});

/** `served` gets each pair that the source hands to the server. */
function start(source) {
  const served = [];
  const log = memoryLog();
  const ready = source((pair) => served.push(pair), log, stopping.signal());
  return { served, log, ready };
}

describe("the guard's own CA", () => {
  const VALIDATING = 'validatingwebhookconfigurations';
  const MUTATING = 'mutatingwebhookconfigurations';
  const SECRET = { metadata: { namespace: 'guard', name: 'release-guard-tls' } };
  const SECRET_WRITE = { method: 'PATCH', plural: 'secrets' };

  let api;
  const startReplica = () => start(managedCertificate(api, 'guard', SCHEDULE));
  const storeMaterial = () => api.put('secrets', { ...SECRET, data: writeMaterial(material) });
  const decoded = (base64 = '') => Buffer.from(base64, 'base64').toString();
  const stored = (key) => decoded(api.all('secrets')[0].data[key]);
  const bundlesOn = (plural) =>
    api.all(plural)[0].webhooks.map(({ clientConfig }) => decoded(clientConfig.caBundle));

  function register(plural, clientConfigs = [{ service: { namespace: 'guard' } }]) {
    const webhooks = clientConfigs.map((clientConfig, index) => ({
      name: `hook-${index}`,
      clientConfig,
    }));
    api.put(plural, { metadata: { name: 'release-guard' }, webhooks });
  }

  function isSignedBy({ cert }, authority) {
    return new X509Certificate(cert).verify(new X509Certificate(authority).publicKey);
  }

  beforeEach(() => {
    api = new ScriptedApi();
    register(VALIDATING);
    register(MUTATING);
  });

  test('is made at the first start, and both webhooks trust what is served', async () => {
    const { served, ready } = startReplica();
    await ready;
    expect(served).toEqual([{ cert: stored('tls.crt'), key: stored('tls.key') }]);
    expect(new X509Certificate(served[0].cert).checkHost(HOST)).toBe(HOST);
    expect(isSignedBy(served[0], bundlesOn(VALIDATING)[0])).toBe(true);
    expect(bundlesOn(MUTATING)).toEqual(bundlesOn(VALIDATING));
  });

  test('costs a second replica no write', async () => {
    storeMaterial();
    await startReplica().ready;
    api.requests = [];
    const { served } = startReplica();
    await elapse(3 * MINUTE);
    expect(served).toEqual([material.serving]);
    expect(api.sent({ method: 'PATCH' })).toEqual([]);
  });

  test('is taken from the replica that wrote first, without complaint', async () => {
    api.put('secrets', SECRET);
    api.before(SECRET_WRITE, storeMaterial);
    const { served, log } = startReplica();
    await soon(() => expect(api.sent(SECRET_WRITE)).toHaveLength(1));
    await elapse(SECOND);
    expect(served).toEqual([material.serving]);
    expect(stored('ca.crt')).toBe(material.authority.cert);
    expect(log.problems()).toEqual([]);
  });

  test.each([
    ['the Secret is emptied', () => api.put('secrets', SECRET)],
    ['the Secret is deleted', () => api.remove('secrets', SECRET)],
    ['the validating webhook loses its caBundle', () => register(VALIDATING)],
    ['the mutating webhook loses its caBundle', () => register(MUTATING)],
  ])('is put back at once when %s', async (_name, damage) => {
    storeMaterial();
    const { served } = startReplica();
    await settle();
    damage();
    await settle();
    const bundles = [stored('ca.crt'), ...bundlesOn(VALIDATING), ...bundlesOn(MUTATING)];
    expect(bundles).toEqual(Array(3).fill(material.authority.cert));
    expect(served).toEqual([material.serving]);
  });

  test('is not set on a webhook that calls someone else', async () => {
    storeMaterial();
    register(VALIDATING, [
      { service: { namespace: 'guard' } },
      { service: { namespace: 'other' } },
      { url: 'https://127.0.0.1' },
    ]);
    await startReplica().ready;
    expect(bundlesOn(VALIDATING)).toEqual([material.authority.cert, '', '']);
  });

  test('is set on a webhook that is registered after the start', async () => {
    storeMaterial();
    api.remove(MUTATING, { metadata: { name: 'release-guard' } });
    await startReplica().ready;
    register(MUTATING);
    await settle();
    expect(bundlesOn(MUTATING)).toEqual([material.authority.cert]);
  });

  test('is not ready while the caBundle cannot be set, and names the cause', async () => {
    storeMaterial();
    const recover = api.fail({ method: 'PATCH', plural: MUTATING }, 403, Infinity);
    const { ready, log } = startReplica();
    const onReady = jest.fn();
    ready.then(onReady);
    await elapse(5 * SECOND);
    expect(onReady).not.toHaveBeenCalled();
    expect(log.problems()[0]).toMatchObject({ level: 'error', cause: 'scripted 403' });
    recover();
    await elapse(2 * SECOND);
    expect(onReady).toHaveBeenCalled();
  });

  test('has its successor trusted for ten minutes before that signs', async () => {
    storeMaterial();
    jest.setSystemTime(NOW + 61 * DAY);
    const { served, ready } = startReplica();
    await ready;
    const [bundle] = bundlesOn(VALIDATING);
    const successor = bundle.replace(material.authority.cert, '');
    expect(bundle).toBe(material.authority.cert + successor);
    await elapse(9 * MINUTE);
    expect(served).toEqual([material.serving]);
    // A replica that had begun to make a key would have set no timer for its next round.
    expect(jest.getTimerCount()).toBe(1);
    await elapse(MINUTE);
    await soon(() => expect(served).toHaveLength(2));
    expect(isSignedBy(served[1], successor)).toBe(true);
  });
});

describe('mounted files', () => {
  const directory = mkdtempSync(join(tmpdir(), 'mounted-test-'));
  const certFile = join(directory, 'tls.crt');
  const keyFile = join(directory, 'tls.key');
  afterAll(() => rmSync(directory, { recursive: true }));

  const startMounted = () => start(mountedCertificate(certFile, keyFile));

  function mount({ cert, key }) {
    writeFileSync(certFile, cert);
    writeFileSync(keyFile, key);
  }

  /** The files have been read once the timer for the next poll is set. */
  async function poll() {
    await elapse(SECOND);
    await soon(() => expect(jest.getTimerCount()).toBe(1));
  }

  describe.each([
    ['a missing file', () => rmSync(keyFile), `cannot read ${keyFile}: no such file`],
    [
      'text for a certificate',
      () => writeFileSync(certFile, 'text'),
      `${certFile} does not hold a certificate in PEM`,
    ],
    [
      'text for a key',
      () => writeFileSync(keyFile, 'text'),
      `${keyFile} does not hold an unencrypted private key in PEM`,
    ],
    [
      'the key of another certificate',
      () => writeFileSync(keyFile, material.authority.key),
      `${keyFile} is not the key of ${certFile}`,
    ],
  ])('with %s', (_name, damage, cause) => {
    beforeEach(() => mount(material.serving));

    test('stop the start', async () => {
      damage();
      await expect(startMounted().ready).rejects.toThrow(cause);
    });

    test('do not replace a good pair, and the next good pair does', async () => {
      const { served, log, ready } = startMounted();
      await ready;
      damage();
      await poll();
      expect(log.problems()).toMatchObject([{ cause }]);
      mount(material.authority);
      await poll();
      await poll();
      expect(served).toEqual([material.serving, material.authority]);
    });
  });
});
