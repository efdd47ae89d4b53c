import { ago } from '../../support/judge';
import { record } from '../../support/objects';
import { judgeDelete, testDeletes } from '../../support/rule-cases';
import { ARGO_MARKS, FLUX_MARKS, holding, owned } from '../../support/situations';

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
    'any other account makes a direct delete': { user: TENANT, expected: 'warn direct-delete' },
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
  expect(response.status.message).toContain(advice);
});
