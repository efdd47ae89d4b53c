import { namespaceObject } from '../../support/objects';
import { judgeDelete, judgeUpdate, testDeletes, testUpdates } from '../../support/rule-cases';
import { dropping, holding, MARK_KEYS, owned, unowned } from '../../support/situations';

const prune = { object: owned('b'), records: dropping('a') };
const strip = { before: owned('a'), after: unowned(), records: [holding('a')] };
const WOULD_REFUSE = 'would-refuse foreign-owner by a';

describe("a prune of another release's object", () => {
  testDeletes(
    {
      'is refused under enforce': {
        policy: { mode: 'enforce' },
        expected: 'refuse foreign-owner 404 by a',
      },
      'passes under warn': { policy: { mode: 'warn' }, expected: WOULD_REFUSE },
      'passes under audit': { policy: { mode: 'audit' }, expected: WOULD_REFUSE },
      'is refused where only its namespace enforces': {
        policy: { mode: 'audit', namespaceModes: { prod: 'enforce' } },
        expected: 'refuse foreign-owner 404 by a',
      },
      'gets the real verdict in a dry run': {
        dryRun: true,
        expected: 'refuse foreign-owner 404 by a',
      },
    },
    prune,
  );
});

describe('a direct delete', () => {
  const denyBut = (namespaceModes) => ({ directDeletes: 'deny', namespaceModes });
  testDeletes(
    {
      'gets its warning under warn': { policy: { mode: 'warn' }, expected: 'warn direct-delete' },
      'gets none under audit': { policy: { mode: 'audit' }, expected: 'allow direct-delete' },
      "follows its namespace's mode over the cluster's": {
        policy: denyBut({ prod: 'audit' }),
        expected: 'would-refuse direct-delete',
      },
      'of the Namespace itself follows that mode too': {
        object: namespaceObject('prod'),
        policy: denyBut({ prod: 'audit' }),
        expected: 'would-refuse direct-delete',
      },
      "does not follow another namespace's mode": {
        object: namespaceObject('prod'),
        policy: denyBut({ dev: 'audit' }),
        expected: 'refuse direct-delete 403',
      },
    },
    { object: owned('a'), records: [holding('a')] },
  );
});

describe('a write', () => {
  testUpdates(
    {
      'is patched under enforce': {
        policy: { mode: 'enforce' },
        expected: 'restore restore',
        restored: MARK_KEYS,
      },
      'is not patched under warn': { policy: { mode: 'warn' }, expected: 'would-restore restore' },
      'is not patched under audit': {
        policy: { mode: 'audit' },
        expected: 'would-restore restore',
      },
      'is not refused under warn': {
        after: owned('b'),
        policy: { mode: 'warn', transfers: 'deny' },
        expected: 'would-refuse transfer by b',
      },
    },
    strip,
  );
});

test('warn tells the client what enforce would do, and offers no override', async () => {
  const policy = { mode: 'warn' };
  const pruned = await judgeDelete({ ...prune, policy });
  expect(pruned.response.warnings).toEqual([
    expect.stringMatching(/^release-guard would refuse: release prod\/a may not delete/),
    'To see what you can do: release-guard explain configmap/x -n prod',
  ]);
  const stripped = await judgeUpdate({ ...strip, policy });
  expect(stripped.response.warnings).toEqual([
    expect.stringMatching(/^release-guard would restore it: a write to ConfigMap prod\/x/),
  ]);
});

test('audit tells only the trail', async () => {
  const { entries, response } = await judgeDelete({ ...prune, policy: { mode: 'audit' } });
  expect(entries).toMatchObject([{ id: expect.any(String), mode: 'audit' }]);
  expect(response.warnings).toBeUndefined();
});

test('a dry run stays off the trail', async () => {
  const { entries } = await judgeDelete({ ...prune, dryRun: true });
  expect(entries[0].id).toBeUndefined();
});
