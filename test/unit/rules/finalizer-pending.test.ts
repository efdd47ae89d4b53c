import { keyOf, writeNote } from '../../../src/sources/notes';
import { configMap } from '../../support/objects';
import { expectRefusal, judgeDelete, judgeUpdate, testDeletes } from '../../support/rule-cases';
import {
  blockedRemoval,
  holding,
  owned,
  setBy,
  timeAhead,
  unguardedUntil,
  uninstalling,
  withMetadata,
} from '../../support/situations';

const CLEANUP = 'example.com/cleanup';
const REFUSED = 'refuse finalizer-pending 403';
const DIRECT = 'warn direct-delete';
const object = owned('a', setBy('operator', { finalizers: [CLEANUP] }));
const blocked = (...rest) => [holding('a'), blockedRemoval([CLEANUP], ...rest)];

testDeletes(
  {
    'the user whose removal was blocked may not delete the object': { expected: REFUSED },
    'another user may': { user: 'bob', expected: DIRECT },
    'the block lasts five minutes': { records: blocked(299), expected: REFUSED },
    'and no longer': { records: blocked(300), expected: DIRECT },
    'it ends when the removal goes through': { object: owned('a'), expected: DIRECT },
    'whatever other finalizers stay': {
      object: owned('a', { finalizers: ['example.com/other'] }),
      expected: DIRECT,
    },
    'it does not pass to a new object of that name': {
      records: blocked(1, 'earlier'),
      expected: DIRECT,
    },
    'an override lifts it': {
      object: withMetadata(object, unguardedUntil(timeAhead(60), 'teardown')),
      expected: 'allow override',
    },
    "the user's uninstall skips the object": {
      records: [uninstalling('a'), blockedRemoval([CLEANUP])],
      expected: 'refuse finalizer-pending 404',
    },
  },
  { object, records: blocked() },
);

test.each(['deny', 'restore'])('under %s, the note of a patch stops the delete', async (word) => {
  const policy = { finalizerRemoval: word };
  const write = { before: object, after: owned('a'), writer: 'kubectl-patch' };
  const { notes } = await judgeUpdate({ ...write, records: [holding('a')], policy });
  const data = Object.fromEntries(notes.map((note) => [keyOf(note), writeNote(note)]));
  const page = configMap('release-guard-surrenders', { namespace: 'release-guard' }, data);
  expectRefusal(await judgeDelete({ object, records: [holding('a'), page], policy }), {
    code: 403,
    message:
      `deleting ConfigMap prod/x would run finalizer ${CLEANUP}, ` +
      'which you have just tried to remove',
    advice: 'Remove it under an override first, or wait five minutes to let it run',
  });
});
