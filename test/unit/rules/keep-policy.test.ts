import { testDeletes } from '../../support/rule-cases';
import {
  dropping,
  failedDrop,
  holding,
  installingWithHook,
  KEPT,
  owned,
  timeAhead,
  unguardedUntil,
  uninstalling,
  withMetadata,
  X,
} from '../../support/situations';

const REFUSED = 'refuse keep-policy 404 by a';
const ALLOWED = 'allow own-delete by a';
const withPolicy = (value) => owned('a', { annotations: { 'helm.sh/resource-policy': value } });

testDeletes(
  {
    'an uninstall may not delete what says keep': { expected: REFUSED },
    'nor may a prune': { records: dropping('a'), expected: REFUSED },
    'a failed upgrade may, or its rollback would stop': {
      records: failedDrop('a', 1),
      expected: ALLOWED,
    },
    'the case of the word does not matter': { object: withPolicy(' Keep '), expected: REFUSED },
    'another value keeps nothing': { object: withPolicy('delete'), expected: ALLOWED },
    'a hook may replace it': {
      records: [installingWithHook('a', 'pre-install')],
      expected: ALLOWED,
    },
    'an override lifts it': {
      object: withMetadata(owned('a', KEPT), unguardedUntil(timeAhead(60), 'teardown')),
      expected: 'allow override by a',
    },
    'a person may delete the leftover': { records: [], expected: 'allow unclaimed' },
    'or a held one': { records: [holding('a')], expected: 'warn direct-delete' },
    'even just after a failed upgrade that kept it': {
      records: dropping('a', 1, { status: 'failed', objects: X }),
      expected: 'warn direct-delete',
    },
  },
  { object: owned('a', KEPT), records: [uninstalling('a')], noted: [] },
);
