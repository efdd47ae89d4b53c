import { testUpdates } from '../../support/rule-cases';
import {
  ownerReference,
  rebuilt,
  setBy,
  timeAgo,
  unowned,
  withMetadata,
} from '../../support/situations';

const RESTORED = { expected: 'restore restore', restored: ['parent'] };
const PASSES = { expected: 'allow nothing-lost' };

const controller = (uid) => ownerReference(uid, { controller: true });
const childOf = (reference) => unowned(setBy('operator', { ownerReferences: [reference] }));
const rebuiltWith = (...ownerReferences) => rebuilt(unowned({ ownerReferences }));
const before = childOf(controller('parent'));

testUpdates(
  {
    'a rebuild gets the reference back': RESTORED,
    'so does one by an unknown writer': { writer: undefined, ...RESTORED },
    'but not one by its manager': { writer: 'operator', ...PASSES },
    'an edit may remove it': { after: unowned(), ...PASSES },
    'a rebuild that keeps it needs nothing': {
      after: rebuiltWith(controller('parent')),
      ...PASSES,
    },
    'it comes back beside a new owner that is no controller': {
      after: rebuiltWith(ownerReference('new')),
      ...RESTORED,
    },
    'but not beside a new controller': { after: rebuiltWith(controller('new')), ...PASSES },
    'unless it is no controller itself': {
      before: childOf(ownerReference('parent')),
      after: rebuiltWith(controller('new')),
      ...RESTORED,
    },
    'neverRestore does not apply to it': { policy: { neverRestore: ['*'] }, ...RESTORED },
    'a terminating object does not get it back': {
      before: withMetadata(before, { deletionTimestamp: timeAgo(5) }),
      ...PASSES,
    },
  },
  { before, after: rebuilt(unowned()), writer: 'kubectl-replace' },
);
