import { record } from '../../support/objects';
import { expectRefusal, judgeDelete, testDeletes } from '../../support/rule-cases';
import { dropping, holding, owned, X } from '../../support/situations';

const withHook = (name, event, rest) => record({ name, hooks: { [event]: X }, ...rest });

testDeletes(
  {
    "another release's test hook may not take the object's place": {
      records: [holding('b'), withHook('a', 'test')],
      expected: 'refuse hook-collision 403 by a',
    },
    'nor may its pre-delete hook': {
      records: [holding('b'), withHook('a', 'pre-delete')],
      expected: 'refuse hook-collision 403 by a',
    },
    'any other hook would have written a record first': {
      records: [holding('b'), withHook('a', 'pre-upgrade')],
      expected: 'warn direct-delete',
    },
    'a hook of an earlier revision will not run': {
      records: [
        holding('b'),
        withHook('a', 'test', { status: 'superseded' }),
        record({ name: 'a', version: 2 }),
      ],
      expected: 'warn direct-delete',
    },
    "the owner's own hook is no collision": {
      records: [withHook('b', 'test', { objects: X })],
      expected: 'warn direct-delete',
    },
    'a hook may replace what its owner does not hold': {
      records: [record({ name: 'b' }), withHook('a', 'test')],
      expected: 'allow unclaimed',
    },
    'the owner may still prune the object': {
      records: [...dropping('b'), withHook('a', 'test')],
      expected: 'allow own-delete by b',
    },
  },
  { object: owned('b') },
);

test('the refusal names both releases', async () => {
  const records = [holding('b'), withHook('a', 'test')];
  expectRefusal(await judgeDelete({ object: owned('b'), records }), {
    code: 403,
    message:
      'ConfigMap prod/x belongs to release prod/b, ' +
      'and release prod/a has a test or pre-delete hook by its name',
    advice: 'Rename the hook',
  });
});
