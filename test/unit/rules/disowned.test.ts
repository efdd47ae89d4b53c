import { record } from '../../support/objects';
import { expectRefusal, judgeDelete, testDeletes } from '../../support/rule-cases';
import { disownedFrom, dropping, ownedBy, uninstalling, unowned } from '../../support/situations';

const object = unowned(disownedFrom('a'));

testDeletes(
  {
    'the release that it was taken from may not prune it': {
      records: dropping('a'),
      expected: 'refuse disowned 404 by a',
    },
    'nor uninstall it': { records: [uninstalling('a')], expected: 'refuse disowned 404 by a' },
    'a release that has since adopted it may prune it': {
      object: ownedBy('b', object),
      records: dropping('b'),
      expected: 'allow own-delete by b',
    },
    'a person may delete it': { records: [record({ name: 'a' })], expected: 'allow unclaimed' },
    'an object that only lacks its marks is pruned': {
      object: unowned(),
      records: dropping('a'),
      expected: 'allow own-delete by a',
    },
  },
  { object },
);

test('the refusal says that the object left Helm', async () => {
  expectRefusal(await judgeDelete({ object, records: dropping('a') }), {
    code: 404,
    message: 'release prod/a may not delete ConfigMap prod/x: it was handed out of Helm',
    advice: 'Delete it with kubectl if it is not needed',
  });
});
