import { gzipSync } from 'node:zlib';
import yaml from 'js-yaml';
import { sortFailures } from '../../sandbox/soak/failures';
import { judge, WATCH_LAG } from '../../sandbox/soak/model';

const object = (name, { kind = 'ConfigMap', apiVersion = 'v1', owner, ...metadata } = {}) => ({
  apiVersion,
  kind,
  metadata: {
    name,
    uid: `uid-${name}`,
    annotations: { 'meta.helm.sh/release-name': owner },
    ...metadata,
  },
});

/** A write of one of a's records. `hook` is a hook's name, and `ranAt` the time of its last run. */
function record(version, status, names, { kind = 'Secret', hook = 'stop-a', ranAt = '' } = {}) {
  const payload = {
    manifest: names.map((name) => `---\n${yaml.dump({ metadata: { name } })}`).join(''),
    hooks: [{ name: hook, last_run: { started_at: ranAt, phase: ranAt && 'Running' } }],
  };
  const encoded = gzipSync(JSON.stringify(payload)).toString('base64');
  const labels = { owner: 'helm', name: 'a', version: String(version), status };
  const data = { release: kind === 'Secret' ? btoa(encoded) : encoded };
  return { object: { ...object('record', { kind, labels }), data } };
}

const removed = (change) => ({ ...change, isRemoval: true });
const terminating = ({ object }) => ({
  object: { ...object, metadata: { ...object.metadata, deletionTimestamp: 'now' } },
});

const RECEIVED = 10_000;
const attempt = (fields) => ({
  name: 'x',
  release: 'secret/b',
  receivedAt: RECEIVED,
  outcome: 'deleted',
  uid: 'uid-x',
  ...fields,
});

/** The earlier changes happen long before the delete is received, unless they say otherwise. */
function replay(earlier, last, attempts = [attempt()], commands = []) {
  const changes = earlier.map((change) => ({ seenAt: 0, ...change }));
  return judge([...changes, { ...last, seenAt: RECEIVED + 20 }], attempts, commands);
}

const X = { object: object('x', { owner: 'b' }) };
const DEPLOYED = record(1, 'deployed', ['x']);
const DROPPING = record(2, 'pending-upgrade', []);
const IN_HOOK = { ranAt: 'noon' };

describe('what a release surely holds', () => {
  test.each([
    ['deployed', [DEPLOYED], 1],
    ['deployed without it', [record(1, 'superseded', ['x']), record(2, 'deployed', [])], 0],
    ['upgrading and keeping it', [DEPLOYED, record(2, 'pending-upgrade', ['x'])], 1],
    ['upgrading and dropping it', [DEPLOYED, DROPPING], 0],
    ['after an upgrade that failed to drop it', [DEPLOYED, record(2, 'failed', [])], 1],
    ['installing, before it has marked it', [record(1, 'pending-install', ['x'])], 0],
    ['uninstalling', [DEPLOYED, record(1, 'uninstalling', ['x'])], 0],
    ['stopped in a pre-delete hook', [DEPLOYED, record(1, 'uninstalling', ['x'], IN_HOOK)], 1],
    [
      'in a pre-delete hook that will pass',
      [
        record(1, 'deployed', ['x'], { hook: 'pass-a' }),
        record(1, 'uninstalling', ['x'], { hook: 'pass-a', ...IN_HOOK }),
      ],
      0,
    ],
    [
      'uninstalling again with --no-hooks',
      [
        DEPLOYED,
        record(1, 'uninstalling', ['x'], IN_HOOK),
        record(1, 'uninstalling', ['x'], IN_HOOK),
      ],
      0,
    ],
    [
      'stopped in a pre-rollback hook',
      [DEPLOYED, record(2, 'pending-rollback', []), record(2, 'pending-rollback', [], IN_HOOK)],
      1,
    ],
    [
      "rolling back with a copy of a hook's earlier run",
      [DEPLOYED, record(2, 'pending-rollback', [], IN_HOOK)],
      0,
    ],
    [
      'with a kept history in which a revision still says deployed',
      [DEPLOYED, record(2, 'uninstalled', ['x']), record(2, 'superseded', ['x'])],
      0,
    ],
    [
      'rolled back from a kept history',
      [record(1, 'uninstalled', ['x']), record(2, 'deployed', ['x'])],
      1,
    ],
    ['without its record', [DEPLOYED, removed(DEPLOYED)], 0],
    ['dropping it from memory', [DEPLOYED, DROPPING, removed(DROPPING)], 0],
    ['deployed again after that', [DROPPING, removed(DROPPING), record(2, 'deployed', ['x'])], 1],
  ])('a release that is %s', (_name, records, losses) => {
    expect(replay([X, ...records], removed(X)).losses).toHaveLength(losses);
  });

  test("a failed revision holds what bears its marks, unless they may be a namesake's", () => {
    const marked = { object: object('x', { owner: 'a' }) };
    const failed = record(1, 'failed', ['x']);
    const namesake = record(1, 'deployed', [], { kind: 'ConfigMap' });
    expect(replay([marked, failed], removed(marked)).losses).toHaveLength(1);
    expect(replay([marked, failed, namesake], removed(marked)).losses).toHaveLength(0);
  });
});

describe('who deleted', () => {
  const unanswered = (release) => attempt({ release, outcome: 'unanswered', uid: undefined });

  test.each([
    ['the holder itself', [attempt({ release: 'secret/a' })], 0],
    ['its namesake under the other driver', [attempt({ release: 'configmap/a' })], 1],
    ['the holder, which exited before the answer', [unanswered('secret/a')], 0],
    ['another release, which exited before the answer', [unanswered('secret/b')], 1],
    ['either of them', [unanswered('secret/a'), unanswered('secret/b')], 0],
    ['another release, after the holder got no answer', [unanswered('secret/a'), attempt()], 1],
    ['no one in the log', [attempt({ release: 'secret/a', uid: 'an-earlier-one' })], 1],
  ])('%s', (_name, attempts, losses) => {
    expect(replay([X, DEPLOYED], removed(X), attempts).losses).toHaveLength(losses);
  });

  test('a loss names the command and the revisions on both sides', () => {
    const commands = [
      { release: 'secret/b', startedAt: 1, text: 'earlier' },
      { release: 'secret/b', startedAt: RECEIVED - 1, text: 'helm3 uninstall b' },
      { release: 'secret/b', startedAt: RECEIVED + 1, text: 'later' },
    ];
    const records = [DEPLOYED, record(1, 'uninstalling', ['x'], IN_HOOK)];
    expect(replay([X, ...records], removed(X), [attempt()], commands).losses).toMatchObject([
      {
        time: '1970-01-01T00:00:10.000Z',
        deleters: [{ release: 'secret/b', command: 'helm3 uninstall b' }],
        victims: [{ release: 'secret/a', revisions: 'v1 uninstalling in a hook (lists it)' }],
      },
    ]);
  });
});

test.each([
  ['after the delete was received', 'secret/c', RECEIVED + 5, 0],
  ["just before another release's delete", 'secret/c', RECEIVED - 5, 1],
  ["just before the owner's prune", 'secret/b', RECEIVED - 5, 0],
  ["well before the owner's prune", 'secret/b', RECEIVED - WATCH_LAG - 1, 1],
])('a hold that began %s is a loss or else a race', (_name, release, seenAt, losses) => {
  const verdict = replay([X, { ...DEPLOYED, seenAt }], removed(X), [attempt({ release })]);
  expect([verdict.losses.length, verdict.races]).toEqual([losses, 1 - losses]);
});

describe.each([
  ['Namespace', 'room', { namespace: 'room' }],
  ['CustomResourceDefinition', 'widgets.a.io', { kind: 'Widget', apiVersion: 'a.io/v1' }],
])('the delete of a %s', (kind, name, place) => {
  const container = { object: object(name, { kind }) };
  const inside = { object: object('x', place) };
  const attempts = [attempt({ name, uid: `uid-${name}` })];

  test('loses what another release holds inside it, once', () => {
    const changes = [container, inside, DEPLOYED, { ...terminating(container), seenAt: RECEIVED }];
    expect(replay(changes, removed(inside), attempts).losses).toMatchObject([
      { kind, deleters: [{ release: 'secret/b' }], victims: [{ release: 'secret/a', held: 'x' }] },
    ]);
  });

  test('does not lose what is elsewhere, or is listed and does not exist', () => {
    expect(replay([container, X, DEPLOYED], terminating(container), attempts).losses).toEqual([]);
    expect(replay([container, DEPLOYED], terminating(container), attempts).losses).toEqual([]);
  });

  test('does not lose what is deployed into it once it is terminating', () => {
    const changes = [container, terminating(container), inside, DEPLOYED];
    expect(replay(changes, removed(inside), attempts).losses).toEqual([]);
  });
});

test('a leftover counts as refused only if the refusal came in its own lifetime', () => {
  const changes = [X, { object: object('gone') }, { object: object('remade'), seenAt: 5 }];
  const attempts = [
    attempt({ outcome: 'skipped', uid: undefined }),
    attempt({ name: 'remade', outcome: 'skipped', uid: undefined, receivedAt: 1 }),
  ];
  expect(replay(changes, removed({ object: object('gone') }), attempts)).toMatchObject({
    made: 3,
    deletes: 1,
    leftovers: [
      { name: 'x', wasRefused: true },
      { name: 'remade', wasRefused: false },
    ],
  });
});

describe('whose fault a failure is', () => {
  const command = { release: 'secret/b', startedAt: RECEIVED - 1, endedAt: RECEIVED + 1 };
  const VAGUE = 'failed to delete release';
  const NOT_FOUND = 'no Widget with the name "x" found';
  const blocked = attempt({ outcome: 'blocked' });

  test.each([
    ['a webhook in the error', 'failed calling webhook', [], [1, 0, 0]],
    ['a blocked delete', VAGUE, [blocked], [1, 0, 0]],
    ['a refusal that an upgrade went past', 'timed out', [blocked], [0, 0, 1]],
    ['a 503 that Helm got past', VAGUE, [blocked, attempt()], [0, 0, 1]],
    ["the guard's 404", VAGUE, [attempt({ outcome: 'skipped' })], [0, 0, 1]],
    ["another release's refusal", VAGUE, [{ ...blocked, release: 'secret/a' }], [0, 0, 1]],
    ['an earlier refusal', VAGUE, [{ ...blocked, receivedAt: 0 }], [0, 0, 1]],
    ['a rollback onto a kept object', NOT_FOUND, [attempt({ outcome: 'skipped' })], [0, 1, 0]],
    ["a rollback onto Helm's own leftover", NOT_FOUND, [], [0, 0, 1]],
    ['no error', undefined, [blocked], [0, 0, 0]],
  ])('%s', (_name, error, attempts, counts) => {
    const sorted = sortFailures([{ ...command, error }], attempts);
    const { guardFailures, rollbacksOntoKept, otherFailures } = sorted;
    expect([guardFailures.length, rollbacksOntoKept, otherFailures]).toEqual(counts);
  });

  test("a clean-up that the guard fails is the guard's failure", () => {
    const error = 'bad chart: unable to cleanup resources: release-guard refused';
    expect(sortFailures([{ ...command, error }], [blocked]).guardFailures).toHaveLength(1);
  });

  test.each([
    [true, 0],
    [false, 1],
  ])('with records deleted under it, the latest among them: %s', (deletesLatestRecord, count) => {
    const forget = { ...command, startedAt: RECEIVED, deletesLatestRecord };
    const { guardFailures } = sortFailures([forget, { ...command, error: 'webhook' }], []);
    expect(guardFailures).toHaveLength(count);
  });

  test.each([
    ['uninstalling', true],
    ['failed', false],
  ])('a release that it leaves %s is stuck: %s', (status, isStuck) => {
    const { guardFailures } = sortFailures([{ ...command, error: VAGUE, status }], [blocked]);
    expect(guardFailures).toMatchObject([{ blocked: ['x'], isStuck }]);
  });
});
