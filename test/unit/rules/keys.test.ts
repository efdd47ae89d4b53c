import { testUpdates } from '../../support/rule-cases';
import {
  ARGO_MARKS,
  disownedFrom,
  FLUX_MARKS,
  owned,
  rebuilt,
  setBy,
  timeAgo,
  unguardedUntil,
  unowned,
} from '../../support/situations';

const PASSES = { expected: 'allow nothing-lost' };
const restores = (...restored) => ({ expected: 'restore restore', restored });

const [FLUX_NAME, FLUX_NAMESPACE] = Object.keys(FLUX_MARKS.labels);
const team = unowned({ labels: { 'example.com/team': 'shop' } });
const everyKey = { restoreKeys: ['*'] };

testUpdates(
  {
    "a rebuild gets Flux's labels back": restores(FLUX_NAME, FLUX_NAMESPACE),
    "and Argo CD's annotation": {
      before: unowned(ARGO_MARKS),
      ...restores('argocd.argoproj.io/tracking-id'),
    },
    'but not a rebuild by their manager': { writer: 'kustomize-controller', ...PASSES },
    'an edit may remove them': { after: unowned(), ...PASSES },
    'a new value stays': {
      after: rebuilt(unowned({ labels: { [FLUX_NAME]: 'other' } })),
      ...restores(FLUX_NAMESPACE),
    },
    'neverRestore beats restoreKeys': {
      policy: { neverRestore: [FLUX_NAME] },
      ...restores(FLUX_NAMESPACE),
    },
    'a terminating object does not get them back': {
      before: unowned({ ...FLUX_MARKS, deletionTimestamp: timeAgo(5) }),
      ...PASSES,
    },
    'any other key may go': { before: team, ...PASSES },
    'unless restoreKeys matches it': {
      before: team,
      policy: { restoreKeys: ['example.com/*'] },
      ...restores('example.com/team'),
    },
    'the note of a disowning comes back under any policy': {
      before: unowned(disownedFrom('a')),
      policy: { restoreKeys: [] },
      ...restores('release-guard.io/disowned-from'),
    },
    'no pattern brings back an override': {
      before: unowned(unguardedUntil(timeAgo(1), 'done')),
      policy: everyKey,
      ...PASSES,
    },
    'nor the marks of an owner that has let go': {
      before: owned('a'),
      policy: everyKey,
      ...PASSES,
    },
  },
  {
    before: unowned(setBy('kustomize-controller', FLUX_MARKS)),
    after: rebuilt(unowned()),
    writer: 'kubectl-replace',
  },
);
