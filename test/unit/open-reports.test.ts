/** The reports that replicas keep, in a cluster in memory and with a clock that the test moves. */
import { Publisher } from '../../src/audit/open-reports/publisher';
import { DecisionSubject, FindingSubject } from '../../src/audit/open-reports/subjects';
import { withBatch } from '../../src/audit/stored-decision';
import { ApiError } from '../../src/kube/api';
import { ledgerFindings } from '../../src/sources/ledger-findings';
import { DAY, HOUR, MINUTE, SECOND } from '../../src/util/time';
import { entry, OBJECT } from '../support/entries';
import { elapse, settle, useFakeTime, useStopping } from '../support/fake-time';
import { knowledgeOf, NOW } from '../support/judge';
import { memoryLog } from '../support/memory-log';
import { ScriptedApi } from '../support/scripted-api';
import { holding } from '../support/situations';

useFakeTime();
const stopping = useStopping();

/** Long enough for one more look, however much the last one read. */
const A_WHILE = 30 * SECOND;
const ROLE = { group: 'rbac.authorization.k8s.io', kind: 'ClusterRole', namespace: '', name: 'r' };

let api;
let log;
beforeEach(() => {
  api = new ScriptedApi();
  log = memoryLog();
});

const inNamespace = (namespace) => ({ object: { ...OBJECT, namespace } });
const reports = () => [...api.all('reports'), ...api.all('clusterreports')];
const writes = () => api.requests.filter(({ method }) => !['GET', 'LIST'].includes(method));
/** By namespace, one field of each result. */
const shown = (pick = ({ properties }) => properties.resultID) =>
  Object.fromEntries(
    reports().map(({ metadata, results }) => [metadata.namespace ?? '', results.map(pick)]),
  );

function store(fields, time = Date.now()) {
  const recent = [{ time, requestId: 'r' }];
  const batch = { entry: entry(fields), count: 1, firstSeen: time, recent };
  const resource = withBatch(undefined, batch, 'w', 'w:1');
  resource.metadata.namespace = 'guard';
  return api.put('guarddecisions', resource);
}

async function publish(subject) {
  void new Publisher(api, subject, log).run(stopping.signal());
  await settle();
  return subject;
}

describe('decisions', () => {
  const startReplica = () => publish(new DecisionSubject(api, 'guard'));

  test("are in their object's namespace, without the user's groups", async () => {
    store({ groups: ['dev'], message: 'it is\nheld' });
    store({ id: 'role', object: { ...ROLE, version: 'v1' } });
    store({ id: 'ns', object: { ...OBJECT, kind: 'Namespace', namespace: '', name: 'test' } });
    await startReplica();
    expect(shown()).toEqual({ prod: ['rg-1'], '': ['role'], test: ['ns'] });
    const report = reports().find(({ metadata }) => metadata.namespace === 'prod');
    expect(report).toMatchObject({
      kind: 'Report',
      metadata: { name: 'release-guard-decisions' },
      summary: { pass: 0, fail: 1, warn: 0, error: 0, skip: 0 },
    });
    expect(report.results).toEqual([
      {
        source: 'release-guard',
        category: 'Decisions',
        policy: 'direct-delete',
        rule: 'refuse',
        result: 'fail',
        severity: 'medium',
        message: 'it is\\u000aheld',
        timestamp: { seconds: NOW / SECOND, nanos: 0 },
        resources: [{ apiVersion: 'v1', kind: 'ConfigMap', namespace: 'prod', name: 'x' }],
        properties: {
          resultID: 'rg-1',
          count: '1',
          operation: 'DELETE',
          mode: 'enforce',
          user: 'alice',
          owner: 'prod/a',
          firstSeen: '2026-03-01T12:00:00.000Z',
        },
      },
    ]);
  });

  test.each([
    ['foreign-owner', 'would-refuse', 'fail high'],
    ['protected', 'would-refuse', 'fail high'],
    ['protected', 'refuse', 'fail medium'],
    ['protected', 'allow', 'warn high'],
    ['restore', 'restore', 'warn low'],
    ['override', 'allow', 'skip medium'],
    ['transfer', 'allow', 'pass info'],
    ['ledger-behind', 'retry', 'error low'],
    ['new-rule', 'new-verdict', 'warn low'],
  ])('of the rule %s with the verdict %s are "%s"', async (rule, verdict, grade) => {
    store({ rule, verdict });
    await startReplica();
    expect(shown(({ result, severity }) => `${result} ${severity}`)).toEqual({ prod: [grade] });
  });

  test('are at most 100 in a report, of bounded size, and an old refusal is not crowded out', async () => {
    const long = 'x'.repeat(4000);
    const routine = { verdict: 'restore', message: long, user: long, reason: long, actor: long };
    store({ id: 'refusal' }, NOW - DAY);
    for (let age = 0; age < 120; age++) store({ id: `rg-${age}`, ...routine }, NOW - age);
    await startReplica();
    const [report] = reports();
    expect(shown().prod).toHaveLength(100);
    expect([shown().prod[0], shown().prod.at(-1)]).toEqual(['refusal', 'rg-98']);
    expect(report.metadata.annotations['release-guard.io/omitted-results']).toBe('21');
    expect(JSON.stringify(report).length).toBeLessThan(200_000);
  });

  test('leave after a week or when they are removed, and an empty report goes too', async () => {
    store({ id: 'old' }, NOW - 7 * DAY + MINUTE);
    store({ id: 'new' });
    const removed = store({ id: 'removed', ...inNamespace('test') });
    await startReplica();
    expect(shown()).toEqual({ prod: ['new', 'old'], test: ['removed'] });
    api.remove('guarddecisions', removed);
    await elapse(11 * MINUTE);
    expect(shown()).toEqual({ prod: ['new'] });
  });

  test('cost no request while nothing changes, and a change writes only its own report', async () => {
    store({});
    store({ id: 'rg-2', ...inNamespace('test') });
    const replica = await startReplica();
    api.requests = [];
    await elapse(5 * MINUTE);
    expect(api.requests).toEqual([]);
    store({ id: 'rg-3' });
    replica.noteChange();
    await elapse(A_WHILE);
    expect(writes()).toMatchObject([{ method: 'PATCH', namespace: 'prod' }]);
    expect(shown()).toEqual({ prod: ['rg-3', 'rg-1'], test: ['rg-2'] });
  });

  test('are not written again by a second replica, or at the next check', async () => {
    store({});
    await startReplica();
    await startReplica();
    await elapse(HOUR);
    expect(writes()).toHaveLength(1);
  });

  test('of a slow replica do not replace a newer report', async () => {
    store({ id: 'a' });
    const slow = await startReplica();
    store({ id: 'b' }, NOW + 1);
    slow.noteChange();
    api.before({ method: 'PATCH' }, () => {
      store({ id: 'c' }, NOW + 2);
      return startReplica();
    });
    await elapse(6 * SECOND);
    await settle();
    expect(api.sent({ method: 'PATCH' })).toHaveLength(2);
    expect(shown()).toEqual({ prod: ['c', 'b', 'a'] });
    expect(log.problems()).toEqual([]);
  });

  test.each([
    [404, { level: 'info', cause: expect.stringContaining('not serve openreports.io') }],
    [429, { level: 'info', cause: 'scripted 429' }],
    [403, { level: 'warn', cause: 'scripted 403' }],
    [503, { level: 'warn', cause: 'scripted 503' }],
  ])('wait out a %i on the list, which is logged once', async (status, line) => {
    store({});
    const recover = api.fail({ plural: 'reports' }, status, Infinity);
    await startReplica();
    await elapse(HOUR);
    expect(api.sent({ plural: 'guarddecisions' })).toEqual([]);
    recover();
    await elapse(MINUTE);
    expect(shown()).toEqual({ prod: ['rg-1'] });
    expect(log.lines).toMatchObject([line]);
  });

  test('are written again after a write that failed for a passing cause', async () => {
    store({});
    api.fail({ method: 'POST' }, 503);
    await startReplica();
    await elapse(A_WHILE);
    expect(shown()).toEqual({ prod: ['rg-1'] });
  });

  test.each([
    [404, 'namespaces "a" not found', 0],
    [403, 'unable to create new content in namespace a because it is being terminated', 0],
    [403, 'exceeded quota', 1],
  ])('of others go on while a namespace answers %i %s', async (status, message, warnings) => {
    store({ id: 'rg-0', ...inNamespace('a') });
    store({});
    const refuse = () => Promise.reject(new ApiError(status, message));
    api.before({ method: 'POST', namespace: 'a' }, refuse);
    await startReplica();
    await elapse(50 * MINUTE);
    expect(shown()).toEqual({ prod: ['rg-1'] });
    expect(log.problems()).toHaveLength(warnings);
    await elapse(25 * MINUTE);
    expect(shown()).toEqual({ prod: ['rg-1'], a: ['rg-0'] });
  });
});

describe('findings', () => {
  const stuck = {
    type: 'stuck',
    object: null,
    releases: ['test/a'],
    message: 'for 16m',
    fix: 'helm rollback',
  };
  const contested = (object) => ({ ...stuck, type: 'contested', object });

  /** The test changes what the replica knows through the object that this returns. */
  async function startReplica(findings, { silence = 0, releases = 0 } = {}) {
    const known = { findings, silence };
    const readings = { releases: () => releases, ledgerSilence: () => known.silence };
    await publish(new FindingSubject(() => known.findings, readings));
    return known;
  }
  const types = () => shown(({ policy }) => policy);

  test("of the ledger are in the object's namespace, or else the release's", async () => {
    const sources = await knowledgeOf([holding('a'), holding('b')]);
    await startReplica([...(await ledgerFindings(sources, NOW)), stuck, contested(ROLE)]);
    expect(types()).toEqual({ prod: ['contested'], test: ['stuck'], '': ['contested'] });
    expect(shown((result) => result).prod).toMatchObject([
      {
        result: 'fail',
        message: 'ConfigMap prod/x is contested by release prod/a, release prod/b',
        resources: [{ apiVersion: 'v1', kind: 'ConfigMap', namespace: 'prod', name: 'x' }],
        properties: { fix: 'release-guard explain configmap/x -n prod' },
      },
    ]);
  });

  test('keep their id while their message changes, and go when they are mended', async () => {
    const known = await startReplica([stuck]);
    const ids = shown();
    known.findings = [{ ...stuck, message: 'for 17m' }];
    await elapse(5 * SECOND);
    expect([shown(), shown(({ message }) => message)]).toEqual([ids, { test: ['for 17m'] }]);
    known.findings = [];
    await elapse(5 * SECOND);
    expect(reports()).toEqual([]);
  });

  test('are the same 100 on replicas that found them in different orders', async () => {
    const many = Array.from({ length: 150 }, (_, index) =>
      contested({ ...OBJECT, namespace: 'test', name: `x-${index}` }),
    );
    await startReplica([...many, stuck]);
    await startReplica([stuck, ...many.reverse()]);
    expect(writes()).toHaveLength(1);
    expect(types().test).toEqual(['stuck', ...Array(99).fill('contested')]);
  });

  test('are left alone by a replica that has lost its watch, until it is back', async () => {
    await startReplica([stuck]);
    const known = await startReplica([], { silence: MINUTE });
    await elapse(MINUTE);
    expect(types()).toEqual({ test: ['stuck'] });
    known.silence = 0;
    await elapse(5 * SECOND);
    expect(reports()).toEqual([]);
  });

  test('are looked for less often in a large ledger', async () => {
    const known = await startReplica([], { releases: 1000 });
    known.findings = [stuck];
    await elapse(54 * SECOND);
    expect(reports()).toEqual([]);
    await elapse(SECOND);
    expect(types()).toEqual({ test: ['stuck'] });
  });
});
