import { marks, record } from '../../support/objects';
import { howToOverride, judgeUpdate, testUpdates } from '../../support/rule-cases';
import {
  entryOf,
  holding,
  MARK_KEYS,
  owned,
  rebuilt,
  setBy,
  timeAgo,
  unowned,
} from '../../support/situations';

const [NAME, NAMESPACE, MANAGED_BY] = MARK_KEYS;
const RESTORED = 'restore restore';
const { annotations, labels } = marks('a', 'prod');
const shared = { before: owned('a'), after: unowned(), records: [holding('a')] };

testUpdates(
  {
    'a rebuild gets the marks back': {
      after: rebuilt(unowned()),
      expected: RESTORED,
      restored: MARK_KEYS,
    },
    'so does an edit': { expected: RESTORED, restored: MARK_KEYS },
    'even by the manager that set them': {
      before: unowned(setBy('helm', { annotations, labels })),
      writer: 'helm',
      expected: RESTORED,
      restored: MARK_KEYS,
    },
    'the label comes back alone': {
      after: unowned({ annotations }),
      expected: RESTORED,
      restored: [MANAGED_BY],
    },
    'half of a new owner is put back to the old one': {
      after: unowned({ labels, annotations: { [NAME]: 'b' } }),
      expected: RESTORED,
      restored: [NAME, NAMESPACE],
    },
    'a mark under neverRestore stays away': {
      policy: { neverRestore: [MANAGED_BY] },
      expected: RESTORED,
      restored: [NAME, NAMESPACE],
    },
    'a rebuild that keeps them needs nothing': {
      after: rebuilt(owned('a')),
      expected: 'allow nothing-lost',
    },
    'the label gets its value back': {
      after: owned('a', { labels: { [MANAGED_BY]: 'operator' } }),
      expected: RESTORED,
      restored: [MANAGED_BY],
    },
    'a label that never said Helm may change': {
      before: owned('a', { labels: { [MANAGED_BY]: 'one' } }),
      after: owned('a', { labels: { [MANAGED_BY]: 'another' } }),
      expected: 'allow nothing-lost',
    },
    'they may go once the owner has let the object go': {
      records: [record({ name: 'a' })],
      expected: 'allow nothing-lost',
    },
    'or when only another release holds it': {
      records: [holding('b')],
      expected: 'allow nothing-lost',
    },
    'or when the object is terminating': {
      before: owned('a', { deletionTimestamp: timeAgo(5) }),
      expected: 'allow nothing-lost',
    },
  },
  shared,
);

test('the client hears what was restored, and how to prevent that', async () => {
  const { entries, response } = await judgeUpdate({ ...shared, after: unowned({ annotations }) });
  expect(entries).toMatchObject([{ owner: 'prod/a', restored: [`label ${MANAGED_BY}`] }]);
  expect(response.warnings).toEqual([
    'release-guard restored it: a write to ConfigMap prod/x ' +
      `dropped label ${MANAGED_BY}. [${entries[0].id}]`,
    howToOverride(),
  ]);
});

describe("a write to an object's status", () => {
  const before = owned('a', setBy('operator', { finalizers: ['example.com/keep'] }));
  testUpdates(
    {
      'gets back what a fresh object lacks': {
        after: rebuilt(unowned()),
        expected: RESTORED,
        restored: [...MARK_KEYS, 'example.com/keep'],
      },
      'passes if the object was read first': { after: before, expected: 'allow nothing-lost' },
    },
    { ...shared, before, writer: 'other', subResource: 'status' },
  );
});

describe('a server-side apply under the manager that all releases share', () => {
  const ENFORCE = 'pod-security.kubernetes.io/enforce';
  const applied = {
    labels: { ...labels, [ENFORCE]: 'restricted' },
    annotations: { ...annotations, team: 'shop' },
    finalizers: ['example.com/keep'],
  };
  const managedBy = (operation) =>
    unowned({ ...applied, managedFields: [entryOf('helm', applied, { operation })] });
  const withFinalizer = unowned({ finalizers: applied.finalizers });
  testUpdates(
    {
      "a stranger's gets back all that it removed": {
        expected: RESTORED,
        restored: [...MARK_KEYS, ENFORCE, 'team', 'example.com/keep'],
      },
      'but nothing under neverRestore': {
        after: withFinalizer,
        policy: { neverRestore: ['team'] },
        expected: RESTORED,
        restored: [...MARK_KEYS, ENFORCE],
      },
      "the owner's own may drop labels": {
        after: owned('a', { finalizers: applied.finalizers }),
        expected: 'allow nothing-lost',
      },
      'another manager gets only the marks back': {
        after: withFinalizer,
        writer: 'kubectl-edit',
        expected: RESTORED,
        restored: MARK_KEYS,
      },
      'so does Helm if the owner never applied server-side': {
        before: managedBy('Update'),
        after: withFinalizer,
        expected: RESTORED,
        restored: MARK_KEYS,
      },
      'nothing comes back once the owner has let the object go': {
        after: withFinalizer,
        records: [record({ name: 'a' })],
        expected: 'allow nothing-lost',
      },
    },
    { ...shared, before: managedBy('Apply'), writer: 'helm' },
  );
});
