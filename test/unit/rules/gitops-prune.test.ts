import { ago } from '../../support/judge';
import { record } from '../../support/objects';
import { judgeDelete, testDeletes } from '../../support/rule-cases';
import { pruning, trackedBy } from '../../support/gitops-parties';
import {
  ARGO_MARKS,
  dropping,
  FLUX_MARKS,
  holding,
  owned,
  STALE,
  stamp,
  unowned,
  unreadable,
} from '../../support/situations';

const ARGO = 'system:serviceaccount:argocd:argocd-application-controller';
const FLUX = 'system:serviceaccount:flux-system:kustomize-controller';
const TENANT = 'system:serviceaccount:tenant:reconciler';
/** The release is younger than the object, so it adopted it. */
const records = [holding('a', { createdAt: ago(60) })];

testDeletes(
  {
    'Argo CD may not prune what a release holds': {
      object: owned('a', ARGO_MARKS),
      user: ARGO,
      expected: 'refuse gitops-prune 403 by argocd:shop',
    },
    'nor may Flux': { user: FLUX, expected: 'refuse gitops-prune 403 by flux:flux-system/apps' },
    'nor without tracking marks': {
      object: owned('a'),
      user: FLUX,
      expected: 'refuse gitops-prune 403',
    },
    'nor where direct deletes are allowed': {
      user: FLUX,
      policy: { directDeletes: 'allow' },
      expected: 'refuse gitops-prune 403 by flux:flux-system/apps',
    },
    'nor may an account that gitOpsUsers matches': {
      user: TENANT,
      policy: { gitOpsUsers: ['system:serviceaccount:*:reconciler'] },
      expected: 'refuse gitops-prune 403 by flux:flux-system/apps',
    },
    'any other account is an unknown sender': {
      user: TENANT,
      expected: 'refuse unknown-sender 403',
    },
    "and so is a project's account that Argo CD syncs as": {
      object: trackedBy('shop', owned('a')),
      records: [...records, pruning('shop')],
      user: TENANT,
      expected: 'refuse unknown-sender 403',
    },
    'Flux may prune what the release has let go': {
      user: FLUX,
      records: [record({ name: 'a' })],
      expected: 'allow own-delete by flux:flux-system/apps',
    },
  },
  { object: owned('a', FLUX_MARKS), records },
);

test.each([
  ['Argo CD Application shop', ARGO_MARKS, 'remove its tracking marks and sync again'],
  ['a GitOps controller', {}, 'If a hook has its name, rename the hook'],
])('the refusal names %s', async (described, tracking, advice) => {
  const object = owned('a', tracking);
  const { entries, response } = await judgeDelete({ object, records, user: ARGO });
  const message = `${described} may not prune ConfigMap prod/x: it is held by release prod/a`;
  expect(entries).toMatchObject([{ code: 403, message }]);
  expect(entries[0].advice).toContain(advice);
  expect(response.warnings).toHaveLength(2);
});

describe('Helm under an account in gitOpsUsers', () => {
  const unstamped = (secondsAgo = 1, rest = {}) =>
    dropping('a', secondsAgo, { stamp: undefined, createdAt: ago(secondsAgo), ...rest });
  const stampedBy = (user) => dropping('a', 1, { stamp: stamp(1, { user }) });
  const prunedByShop = { object: trackedBy('shop', unowned()) };

  testDeletes(
    {
      "may not prune another release's object with its stamp": {
        records: stampedBy(ARGO),
        expected: 'refuse foreign-owner 404 by a',
      },
      'nor with no stamp': { records: unstamped(), expected: 'refuse foreign-owner 404 by a' },
      'nor when its record cannot be read': {
        records: unstamped().map(unreadable),
        expected: 'refuse foreign-owner 404 by a',
      },
      'nor when another account wrote its record': {
        records: stampedBy('system:serviceaccount:ops:operator'),
        expected: 'refuse foreign-owner 404 by a',
      },
      'nor what has tracking marks that its chart wrote': {
        object: trackedBy('shop', owned('b')),
        records: unstamped(),
        expected: 'refuse foreign-owner 404 by a',
      },
      'may prune its own object with no stamp': {
        object: owned('a'),
        records: unstamped(),
        expected: 'allow own-delete by a',
      },
      'a stuck release with no stamp does not stop a pruner': {
        ...prunedByShop,
        records: [...unstamped(STALE), pruning('shop')],
        expected: 'allow own-delete by argocd:shop',
      },
      "nor does another user's release": {
        ...prunedByShop,
        records: [...stampedBy('alice'), pruning('shop')],
        expected: 'allow own-delete by argocd:shop',
      },
    },
    { object: owned('b'), user: ARGO },
  );
});
