import { marks, record } from '../../support/objects';
import { expectRefusal, judgeDelete, testDeletes } from '../../support/rule-cases';
import {
  dropping,
  holding,
  installingWithHook,
  owned,
  STALE,
  timeAgo,
  uninstalling,
  unowned,
  unreadable,
  upgrading,
  X,
} from '../../support/situations';

const failedToAdd = (name) => [
  record({ name, objects: [] }),
  upgrading(name, 5, { status: 'failed', objects: X, createdAt: timeAgo(5) }),
];

testDeletes(
  {
    "a prune of another release's object is skipped": {
      records: [...dropping('a'), holding('b')],
      expected: 'refuse foreign-owner 404 by a',
    },
    'an uninstall skips it too': {
      records: [uninstalling('a'), holding('b')],
      expected: 'refuse foreign-owner 404 by a',
    },
    'the clean-up of a failed upgrade that made it skips it, so that a rollback follows': {
      object: owned('b', { creationTimestamp: timeAgo(3) }),
      records: [...failedToAdd('a'), holding('b')],
      expected: 'refuse foreign-owner 404 by a',
    },
    'what is older than the failed upgrade is no part of its clean-up': {
      records: [...failedToAdd('a'), holding('b')],
      expected: 'refuse foreign-owner 403 by a',
    },
    'the owner need not exist': {
      records: dropping('a'),
      expected: 'refuse foreign-owner 404 by a',
    },
    'an unreadable owner is protected by its marks': {
      records: [...dropping('a'), unreadable(holding('b'))],
      expected: 'refuse foreign-owner 404 by a',
    },
    'a release of the same name in another namespace is another owner': {
      object: unowned(marks('a', 'dev')),
      records: dropping('a'),
      expected: 'refuse foreign-owner 404 by a',
    },
    'the annotations name the owner without the label': {
      object: unowned({ annotations: marks('b', 'prod').annotations }),
      records: dropping('a'),
      expected: 'refuse foreign-owner 404 by a',
    },
    'a hook fails, because Helm would wait for the object to go': {
      records: [installingWithHook('a', 'pre-install')],
      expected: 'refuse foreign-owner 403 by a',
    },
    'a stale actor fails, because it may be a person': {
      records: dropping('a', STALE),
      expected: 'refuse foreign-owner 403 by a',
    },
    'a prune fails under refusal: fail': {
      records: dropping('a'),
      policy: { refusal: 'fail' },
      expected: 'refuse foreign-owner 403 by a',
    },
    'the owner may prune it': { records: dropping('b'), expected: 'allow own-delete by b' },
    'half of the marks make no owner': {
      object: unowned({ annotations: { 'meta.helm.sh/release-name': 'b' } }),
      records: dropping('a'),
      expected: 'allow own-delete by a',
    },
  },
  { object: owned('b') },
);

test('the refusal names both releases', async () => {
  const result = await judgeDelete({
    object: owned('b'),
    records: [...dropping('a'), holding('b')],
  });
  expectRefusal(result, {
    code: 404,
    message: 'release prod/a may not delete ConfigMap prod/x: release prod/b owns it',
    advice: 'If it has moved on purpose, leave it to that release',
  });
  expect(result.entries).toMatchObject([
    { owner: 'prod/b', actor: 'prod/a', holders: ['prod/b'], user: 'alice' },
  ]);
});

test("a hook's refusal advises another name", async () => {
  const records = [installingWithHook('a', 'pre-install')];
  expectRefusal(await judgeDelete({ object: owned('b'), records }), {
    code: 403,
    message: 'release prod/a may not delete ConfigMap prod/x: release prod/b owns it',
    advice: 'Rename the hook',
  });
});
