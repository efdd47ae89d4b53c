import { ago } from '../../support/judge';
import { record } from '../../support/objects';
import { expectRefusal, judgeDelete, testDeletes, WAIT_CAVEAT } from '../../support/rule-cases';
import {
  holding,
  owned,
  stamp,
  surrender,
  timeAgo,
  uninstalling,
  upgrading,
} from '../../support/situations';

const REFUSED = 'refuse adopted-by-failed 404 by a';
const ALLOWED = 'allow own-delete by a';

// The revision that never deployed was made a minute ago.
const createdAt = ago(60);
const aged = (seconds) => owned('a', { creationTimestamp: timeAgo(seconds) });
const undoing = (rest) =>
  holding('a', { status: 'uninstalling', stamp: stamp(1), createdAt, ...rest });

describe('the uninstall of a failed install', () => {
  testDeletes(
    {
      'keeps an object that is older than the install': { object: aged(61), expected: REFUSED },
      'deletes one that was made in the same second': { object: aged(60), expected: ALLOWED },
      'deletes one that was made since': { object: aged(30), expected: ALLOWED },
    },
    { records: [undoing()] },
  );
});

describe('an older object', () => {
  const failedUpgrade = holding('a', {
    version: 2,
    status: 'failed',
    stamp: stamp(5, { operation: 'upgrade' }),
    createdAt,
  });
  const rollback = upgrading('a', 1, { version: 3, status: 'pending-rollback' });
  testDeletes(
    {
      'outlives the clean-up of the failed upgrade that adopted it': {
        records: [record({ name: 'a' }), failedUpgrade],
        expected: 'refuse adopted-by-failed 403 by a',
      },
      'outlives the rollback of that upgrade': {
        records: [record({ name: 'a' }), failedUpgrade, rollback],
        expected: REFUSED,
      },
      'that its owner has given up outlives the rollback, so that the move can be tried again': {
        object: owned('b'),
        records: [record({ name: 'a' }), failedUpgrade, rollback, surrender('b')],
        expected: REFUSED,
      },
      'that its owner has given up goes with an uninstall': {
        object: owned('b'),
        records: [undoing(), surrender('b')],
        expected: ALLOWED,
      },
      'goes with a revision that did deploy': {
        records: [uninstalling('a', { createdAt })],
        expected: ALLOWED,
      },
      'goes with a failed revision if the release had it before': {
        records: [holding('a'), undoing({ version: 2, createdAt: ago(9) })],
        expected: ALLOWED,
      },
    },
    { object: owned('a') },
  );
});

test('the refusal says that the object is older', async () => {
  expectRefusal(await judgeDelete({ object: owned('a'), records: [undoing()] }), {
    code: 404,
    message:
      'release prod/a may not delete ConfigMap prod/x: ' +
      'it is older than the failed revision that adopted it',
    advice: 'Mend the release and run it again',
    caveat: WAIT_CAVEAT,
  });
});
